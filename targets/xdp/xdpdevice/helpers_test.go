//go:build linux

package xdpdevice_test

import (
	"context"
	"net/netip"
	"strings"
	"testing"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/netns"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

func build(t *testing.T, m *model.Model, frame bundle.Frame) *bundle.Bundle {
	t.Helper()
	compiled, err := compiler.Compile(m, compiler.Options{})
	must.Do(t, err)
	b, err := bundle.New(context.Background(), xdp.Target{}, compiled, frame)
	must.Do(t, err)
	return b
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, want %q", err, text)
	}
}

// rig is a device, whose calls it makes from within its namespace.
type rig struct {
	t *testing.T
	*xdpdevice.Device
	namespace *netns.Namespace
}

func newRig(t *testing.T, n *netns.Namespace, pins string, interfaces ...string) rig {
	d, err := xdpdevice.Open(xdpdevice.Options{Interfaces: interfaces, PinDirectory: pins})
	must.Do(t, err)
	return rig{t, d, n}
}

func deployed(t *testing.T, b *bundle.Bundle) (rig, xdptest.Island) {
	island := xdptest.NewIsland(t)
	r := newRig(t, island.Namespace, island.Pins, xdptest.Interface)
	must.Do(t, r.deploy(b, rollout.Options{}))
	return r, island
}

func (r rig) deploy(b *bundle.Bundle, options rollout.Options) error {
	return r.namespace.Do(func() error {
		_, err := rollout.Deploy(r.t.Context(), r.Device, b, options)
		return err
	})
}

func (r rig) undeploy() error {
	return r.namespace.Do(func() error { return r.Undeploy(r.t.Context()) })
}

func (r rig) state() (state *device.State, err error) {
	err = r.namespace.Do(func() error { state, err = r.State(r.t.Context()); return err })
	return state, err
}

func (r rig) counters() (counters *device.Counters) {
	must.Do(r.t, r.namespace.Do(func() (err error) { counters, err = r.Counters(r.t.Context()); return err }))
	return counters
}

func total(c *device.Counters) (sum device.ClassCounters) {
	for _, class := range c.Classes {
		sum = device.ClassCounters{
			Packets: sum.Packets + class.Packets, Bytes: sum.Bytes + class.Bytes,
			Verdicts: sum.Verdicts + class.Verdicts,
		}
	}
	return sum
}

// watch returns the digests from now on, and the error that ends them.
func (r rig) watch(island xdptest.Island) (digests chan device.Digest, ended chan error) {
	digests, ended = make(chan device.Digest, 1<<16), make(chan error, 1)
	go func() {
		ended <- r.namespace.Do(func() error {
			return r.Watch(r.t.Context(), func(a device.Digest) { digests <- a })
		})
	}()
	island.AwaitWatcher(r.t)
	return digests, ended
}

// send runs a frame through a program as real traffic.
func send(t *testing.T, program *ebpf.Program, frame []byte) (action int32, out []byte) {
	t.Helper()
	result, out, err := program.Test(frame)
	must.Do(t, err)
	return int32(result), out
}

func datagram(port uint16) synth.Frame {
	return synth.Frame{
		Source:      netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), port),
		Destination: netip.MustParseAddrPort("192.0.2.2:5683"),
		Protocol:    traffic.UDP, Payload: 10,
	}
}

func decode(frame []byte) *traffic.Packet {
	var p traffic.Packet
	p.Decode(traffic.Ethernet, frame, len(frame))
	return &p
}

var trafficPrograms = []string{xdpabi.IngressProgram, xdpabi.EgressProgram}
