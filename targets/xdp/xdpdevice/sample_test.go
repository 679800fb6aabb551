//go:build linux

package xdpdevice_test

import (
	"testing"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/protocols"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

func TestSamplingShowsEveryPacketUntilTheVerdictSettles(t *testing.T) {
	xdptest.Require(t)
	m := must.Be(protocols.Model())
	m.Window, m.Decision.Settle = 6, 0
	r, island := deployed(t, build(t, m, bundle.Frame{Slots: 64}))
	sightings, digests := make(chan device.Sighting, 64), make(chan device.Digest, 64)
	go r.namespace.Do(func() error { //nolint:errcheck // it ends with the test
		return r.WatchPackets(t.Context(), func(a device.Digest) { digests <- a },
			func(s device.Sighting) bool { sightings <- s; return true })
	})
	island.AwaitWatcher(t)
	for i, name := range trafficPrograms {
		f := datagram(uint16(1000 + i))
		f.Data = "0123456789"
		for range m.Window + 2 {
			send(t, island.Program(t, name), f.Bytes())
		}
		want := decode(f.Bytes())
		for number := 1; number <= m.Window; number++ {
			select {
			case s := <-sightings:
				if p := s.Packet; p.Key != want.Key || p.Head != want.Head || p.Length != want.Length ||
					p.TTL != want.TTL || int(s.Packets) != number || s.Settled != (number == m.Window) {
					t.Fatalf("%s: packet %d is shown as %+v", name, number, s)
				}
			case <-time.After(time.Minute):
				t.Fatalf("%s: packet %d is not shown", name, number)
			}
		}
	}
	// Samples are not verdicts, and their packets still count once.
	counters := r.counters()
	for i := range counters.Digests {
		if a := <-digests; uint64(a.Sequence) != i {
			t.Errorf("digest %d has the number %d", i, a.Sequence)
		}
	}
	if packets := total(counters).Packets; len(digests)+len(sightings) > 0 || int(packets) != 2*(m.Window+2) {
		t.Errorf("%d digests and %d sightings too many, of %d packets",
			len(digests), len(sightings), packets)
	}
}
