package telemetry

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

var (
	datagram  = traffic.Step{Length: 128, Payload: 100, TTL: 9, Head: head}
	head      = traffic.Head{Bytes: [24]byte{7, 23: 8}, Length: 24}
	handshake = []traffic.Step{
		{Length: 80, TTL: 64, Flags: traffic.SYN},
		{Length: 80, TTL: 60, Flags: traffic.SYN | traffic.ACK, FromHigh: true},
	}
)

func keyOf(protocol traffic.Protocol, port uint16) traffic.Key {
	return traffic.Key{
		Low: traffic.Address{Lower: 1}, High: traffic.Address{Lower: 2}, LowPort: port, HighPort: 7,
		Protocol: protocol, IPv6: protocol == traffic.TCP,
	}
}

// show passes a flow to a sampler. Its last packet has the verdict and the class, and the others are unknown.
func show(s *Sampler, at time.Time, key traffic.Key, class string, last device.Verdict, steps ...traffic.Step) {
	for i, step := range steps {
		verdict, name := device.Verdict{}, "unknown"
		if i == len(steps)-1 {
			verdict, name = last, class
		}
		verdict.Packets += uint16(i + 1)
		s.see(device.Sighting{Verdict: verdict, Packet: traffic.Packet{
			Key: key, FromHigh: step.FromHigh, Flags: step.Flags, TTL: step.TTL,
			Length: step.Length, Payload: step.Payload, Head: step.Head,
		}}, name, at)
	}
}

func newSampler(t *testing.T, rate int, limit int64) (s *Sampler, saved func() []traffic.Flow) {
	path := filepath.Join(t.TempDir(), "sample.pcap")
	s = must.Get(NewSampler(path, "unknown", rate, limit))(t)
	t.Cleanup(func() { s.file.Close() })
	return s, func() []traffic.Flow {
		r := must.Get(traffic.Open(path))(t)
		defer r.Close()
		flows, summary, err := r.ReadFlows(32)
		if info := must.Be(os.Stat(path)); err != nil || summary.Repairs != (traffic.Repairs{}) ||
			info.Mode().Perm() != 0o600 || info.Size() > limit {
			t.Fatalf("a file of %d bytes with mode %v: %v, %+v", info.Size(), info.Mode(), err, summary.Repairs)
		}
		return flows
	}
}

func TestASampleReadsAsTheDeviceSawIt(t *testing.T) {
	s, saved := newSampler(t, 100, 1e6)
	now, settled := time.Now(), device.Verdict{Settled: true}
	jumbo := traffic.Step{Length: 8072, Payload: 8000, TTL: 64, Flags: traffic.ACK, Head: head}
	connection, burst := append(slices.Clone(handshake), jumbo, jumbo), []traffic.Step{datagram, datagram, datagram}
	show(s, now, keyOf(traffic.UDP, 1), "unknown", settled, burst...)
	show(s, now, keyOf(traffic.TCP, 2), "unknown", device.Verdict{}, connection...)
	show(s, now, keyOf(traffic.TCP, 3), "http", settled, connection...)
	show(s, now, keyOf(traffic.TCP, 4), "unknown", device.Verdict{}, handshake...)
	show(s, now, keyOf(traffic.TCP, 5), "unknown", device.Verdict{Midstream: true}, jumbo)
	show(s, now, keyOf(traffic.UDP, 6), "unknown", device.Verdict{Packets: 1, Settled: true}, burst...) // after a loss
	s.sweep(now, patience)
	if flows := saved(); len(flows) != 1 {
		t.Fatalf("%d flows are saved at once, want the settled one", len(flows))
	}
	s.sweep(now.Add(patience), patience)
	flows := saved()
	if len(flows) != 2 || flows[1].Key != keyOf(traffic.TCP, 2) || s.held != 0 ||
		!slices.Equal(flows[0].Steps, burst) || !slices.Equal(flows[1].Steps, connection) {
		t.Errorf("saved %+v, and holds %d packets", flows, s.held)
	}
}

func TestSamplingIsBoundedAndFair(t *testing.T) {
	flood := func(s *Sampler, flows int, apart time.Duration) { // of which those from odd ports never settle
		for i, start := 0, time.Now(); i < flows; i++ {
			key := keyOf(traffic.UDP, uint16(i))
			key.High.Lower += uint64(i)
			show(s, start.Add(time.Duration(i)*apart), key, "unknown", device.Verdict{Settled: i%2 == 0}, datagram)
		}
	}
	s, saved := newSampler(t, 10, 1e6)
	flood(s, 6001, 10*time.Millisecond)
	flows, short := saved(), 0
	for _, flow := range flows {
		short += int(flow.Key.LowPort % 2)
	}
	if len(flows) != 640 || short < 200 {
		t.Errorf("saved %d flows in a minute, %d of them short; want 10 a second after a burst", len(flows), short)
	}
	s, saved = newSampler(t, 1000, 1000)
	if flood(s, mostHeld+100, 0); s.held != mostHeld {
		t.Errorf("it holds %d packets", s.held)
	}
	poll := &Sample{State: &device.State{}}
	if reason := s.tick(poll); len(saved()) != 11 || !strings.Contains(reason, "limit") || s.tick(poll) != "" ||
		s.offer(device.Sighting{}) {
		t.Errorf("at its limit, it has %d flows and says %q", len(saved()), reason)
	}
	if _, err := NewSampler(s.file.Name(), "unknown", 1, 1000); !errors.Is(err, fs.ErrExist) {
		t.Errorf("over an earlier sample: %v", err)
	}
}
