package rwndlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/rwndloop"
	"github.com/wiresum/wiresum/targets/window"
	"github.com/wiresum/wiresum/targets/xdp/rwndxdp"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

// linuxAlgorithms returns the congestion controls that the kernel can run in a
// scenario. It tries each, since a module may load only when it is asked for.
func linuxAlgorithms(s *rwndtrain.Scenario) ([]string, error) {
	probe, err := netns.New()
	if err != nil {
		return nil, fmt.Errorf("%w; --engine builtin needs no root", err)
	}
	defer probe.Close()
	queues := func(kind string) bool {
		return batch(probe, "tc", []string{"qdisc replace dev lo root " + kind}) == nil
	}
	if s.Delay > 0 && !queues("netem") {
		return nil, errors.New("the scenario's delay needs tc and a kernel with netem; --engine builtin needs neither")
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(socket)
	return slices.DeleteFunc([]string{cubic, "bbr", dctcp}, func(name string) bool {
		return unix.SetsockoptString(socket, unix.IPPROTO_TCP, unix.TCP_CONGESTION, name) != nil || name == dctcp && !queues(marker(s.Rate, int(1000*s.Buffer)))
	}), nil
}

// linuxEngine keeps its network from one run to the next, since making one takes longer than some runs.
type linuxEngine struct {
	scenario *rwndtrain.Scenario
	networks map[bool]*network // by whether the switches mark packets
}

func newLinuxEngine(s *rwndtrain.Scenario) engine { return &linuxEngine{s, map[bool]*network{}} }

func (e *linuxEngine) close() (err error) {
	for _, n := range e.networks {
		err = errors.Join(err, n.close())
	}
	return err
}

func (e *linuxEngine) run(ctx context.Context, a arm, transfers []rwndtrain.Transfer) (none timing, err error) {
	marking := a.algorithm == dctcp
	n := e.networks[marking]
	if n == nil {
		if n, err = newNetwork(e.scenario, marking); err != nil {
			return none, err
		}
		e.networks[marking] = n
	}
	if a.table == nil && a.loop == nil {
		return n.transferAll(ctx, transfers, a.algorithm)
	}
	group, ctx := errgroup.WithContext(ctx)
	running, finish := context.WithCancel(ctx)
	var devices []*rwndxdp.Device
	defer func() {
		finish()
		err = cmp.Or(group.Wait(), err)
		for _, d := range devices {
			err = errors.Join(err, d.Close())
		}
	}()
	for _, host := range e.scenario.Receivers() {
		d, err := n.attach(host)
		if err != nil {
			return none, err
		}
		devices = append(devices, d)
		rates, err := rwnd.Rates(d, map[string]float64{interfaceTo(host): e.scenario.Rate})
		if err != nil {
			return none, err
		}
		if a.loop != nil {
			group.Go(func() error { return runLoop(running, d, a, rates, host) })
		} else if _, _, err := rwnd.Update(ctx, d, *a.table, rates, a.rtt); err != nil {
			return none, err
		}
	}
	return n.transferAll(ctx, transfers, a.algorithm)
}

func runLoop(ctx context.Context, d rwnd.Device, a arm, rates map[uint32]float64, host int) error {
	controller := &rwndtrain.Controller{Policy: a.loop, Rates: rates, RTT: a.rtt}
	loop := rwndloop.Loop{Device: d, Controller: controller, Interval: a.interval, Lease: max(rwndloop.DefaultLease, 2*a.interval)}
	if a.recording == "" {
		return loop.Run(ctx)
	}
	return loop.Record(ctx, fmt.Sprintf("%s-host%d.csv", a.recording, host))
}

// attach puts the firmware on the switch port by which a host's acknowledgements enter.
func (n *network) attach(host int) (d *rwndxdp.Device, err error) {
	object, err := window.XDP()
	if err != nil {
		return nil, err
	}
	err = n.nodes[n.edges[host]].Do(func() (err error) {
		d, err = rwndxdp.Load(object, interfaceTo(host))
		return err
	})
	return d, err
}
