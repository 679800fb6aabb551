package rwndlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/rwndloop"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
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
	var devices []io.Closer
	defer func() {
		finish()
		err = cmp.Or(group.Wait(), err)
		for _, d := range slices.Backward(devices) {
			err = errors.Join(err, d.Close())
		}
	}()
	for _, host := range e.scenario.Receivers() {
		// The firmware goes on the switch port by which the host's acknowledgements enter.
		if err := n.nodes[n.edges[host]].Do(func() error {
			port := interfaceTo(host)
			pinned, err := xdpdevice.Open(xdpdevice.Options{Interfaces: []string{port}})
			if err != nil {
				return err
			}
			d := pinned.Temporary()
			if devices = append(devices, d); a.loop == nil {
				return deploy(ctx, d, a.table, map[string]rwnd.Port{port: rwnd.PortOf(e.scenario.Rate, a.rtt)})
			}
			limiter, err := rwndloop.Open(ctx, d, a.loop, map[string]float64{port: e.scenario.Rate})
			if err == nil {
				devices = append(devices, limiter)
				group.Go(func() error { return runLoop(running, limiter, a, host) })
			}
			return err
		}); err != nil {
			return none, err
		}
	}
	return n.transferAll(ctx, transfers, a.algorithm)
}

func deploy(ctx context.Context, d device.Device, p *rwnd.Policy, ports map[string]rwnd.Port) error {
	b, err := bundle.OfPolicy(ctx, xdp.Target{}, p)
	if err == nil {
		_, err = rollout.Deploy(ctx, d, b, rollout.Options{Config: &device.Config{Ports: ports}})
	}
	return err
}

func runLoop(ctx context.Context, d *rwndloop.Device, a arm, host int) error {
	loop := rwndloop.Loop{
		Device: d, Controller: &rwndtrain.Controller{Policy: a.loop, Rates: d.Rates, RTT: a.rtt},
		Interval: a.interval, Lease: max(rwndloop.DefaultLease, 2*a.interval),
	}
	if a.recording == "" {
		return loop.Run(ctx)
	}
	return loop.Record(ctx, fmt.Sprintf("%s-host%d.csv", a.recording, host))
}
