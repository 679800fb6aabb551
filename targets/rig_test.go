//go:build linux

package targets_test

import (
	"context"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/runtime/telemetry"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// A rig is a live device of any kind, and a way to send real traffic through it.
type rig struct {
	*testing.T
	device.Device
	target bundle.Target
	// pass returns the frames that leave the device, in order, of those that enter port 0.
	pass func(frames ...[]byte) []dataplane.Packet
}

// eachDevice runs a test on an empty device of each kind.
func eachDevice(t *testing.T, test func(rig)) {
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) { test(onServer(t, sw, bundle.BMv2)) })
	t.Run("np5", func(t *testing.T) {
		server := must.Get(np5.Start(t.Context(), device.ServerOptions{}))(t)
		defer server.Close()
		test(onServer(t, server, bundle.NP5))
	})
	t.Run("xdp", func(t *testing.T) { test(inKernel(t)) })
}

func onServer(t *testing.T, server device.Server, target bundle.Target) rig {
	ports := sync.OnceValues(func() (*dataplane.Client, error) {
		return dataplane.Dial(t.Context(), server.DataplaneAddr(), 0)
	})
	return rig{t, livetest.Dial(t, server.Addr(), p4rt.Options{}), target, func(frames ...[]byte) []dataplane.Packet {
		packets := make([]dataplane.Packet, len(frames))
		for i, data := range frames {
			packets[i].Data = data
		}
		return must.Be(must.Be(ports()).Exchange(packets))
	}}
}

func inKernel(t *testing.T) rig {
	island := xdptest.NewIsland(t)
	options := xdpdevice.Options{Interfaces: []string{xdptest.Interface}, PinDirectory: island.Pins}
	d := must.Get(xdpdevice.Open(options))(t)
	xdptest.Enter(t, island.Namespace)
	return rig{t, watchable{d, island.Namespace}, bundle.XDP, func(frames ...[]byte) (out []dataplane.Packet) {
		for _, data := range island.Receive(t, frames...) {
			out = append(out, dataplane.Packet{Port: 1, Data: data})
		}
		return out
	}}
}

// watchable lets a watcher's goroutines call a device whose interfaces are in a namespace.
type watchable struct {
	*xdpdevice.Device
	namespace *netns.Namespace
}

func (w watchable) State(ctx context.Context) (state *device.State, err error) {
	err = w.namespace.Do(func() error { state, err = w.Device.State(ctx); return err })
	return state, err
}

func (w watchable) Counters(ctx context.Context) (counters *device.Counters, err error) {
	err = w.namespace.Do(func() error { counters, err = w.Device.Counters(ctx); return err })
	return counters, err
}

func (w watchable) Watch(ctx context.Context, deliver func(device.Digest)) error {
	return w.namespace.Do(func() error { return w.Device.Watch(ctx, deliver) })
}

// within returns the rig for a subtest.
func (r rig) within(t *testing.T) rig {
	if d, inKernel := r.Device.(watchable); inKernel {
		xdptest.Enter(t, d.namespace)
	}
	r.T = t
	return r
}

func (r rig) build(m *model.Model, slots int) *bundle.Bundle {
	target := must.Get(targets.Find(r.target, targets.Tools{}))(r)
	compiled := must.Get(compiler.Compile(m, compiler.Options{}))(r)
	return must.Get(bundle.New(r.Context(), target, compiled, bundle.Frame{Slots: slots}))(r)
}

func (r rig) deploy(b *bundle.Bundle, config device.Config) {
	r.Helper()
	must.Get(rollout.Deploy(r.Context(), r.Device, b, rollout.Options{Config: &config}))(r)
}

// counted returns a class's counters.
func (r rig) counted(class string) device.ClassCounters {
	id, _ := must.Get(r.State(r.Context()))(r).ClassID(class)
	return must.Get(r.Counters(r.Context()))(r).Classes[id]
}

// flows returns what `flows` lists, by the port that began each.
func (r rig) flows() map[uint16]rollout.Flow {
	flows := map[uint16]rollout.Flow{}
	for _, f := range must.Get(rollout.ListFlows(r.Context(), r.Device))(r).Flows {
		flows[f.Source.Port()] = f
	}
	return flows
}

// watch returns the last that `watch` says of each flow of some traffic, by the port that began it.
func (r rig) watch(send func()) map[uint16]telemetry.Verdict {
	ctx, stop := context.WithTimeout(r.Context(), time.Minute)
	events, verdicts := make(chan telemetry.Event, 1<<12), map[uint16]telemetry.Verdict{}
	watcher := must.Get(telemetry.NewWatcher([]device.Device{r.Device}, telemetry.Options{Interval: time.Hour}))(r)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { watcher.Run(ctx, func(e telemetry.Event) { events <- e }) })
	catchUp := func(port uint16) {
		for verdicts[port].Packets == 0 {
			select {
			case e := <-events:
				if e.Verdict != nil {
					verdicts[e.Source.Port()] = *e.Verdict
				}
			case <-time.After(20 * time.Millisecond):
				r.pass(segment(port, traffic.SYN, ""))
			case <-ctx.Done():
				r.Fatal("watch says nothing")
			}
		}
	}
	catchUp(9998)
	send()
	catchUp(9999)
	return verdicts
}

var client, server = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddrPort("198.51.100.1:7000")

func from(port uint16, protocol traffic.Protocol, data string) synth.Frame {
	return synth.Frame{
		Source: netip.AddrPortFrom(client, port), Destination: server, Protocol: protocol,
		Payload: len(data), Data: data,
	}
}

func datagram(port uint16, data string) []byte { return from(port, traffic.UDP, data).Bytes() }

func segment(port uint16, flags uint8, data string) []byte {
	f := from(port, traffic.TCP, data)
	f.Flags = flags
	return f.Bytes()
}
