package native

import (
	"cmp"
	"math"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// busyLink returns a scan's lone SYNs, and then a minute of flows, each in the Number of its records. Half are a
// UDP request and its answer. Half are connections, whose durations have a heavy tail.
func busyLink(perSecond, scan int) (records []traffic.Record) {
	random := rand.New(rand.NewPCG(1, 1))
	add := func(flow int, seconds float64, protocol traffic.Protocol, flags uint8, reply bool) {
		client := netip.AddrFrom4([4]byte{10, byte(flow >> 16), byte(flow >> 8), byte(flow)})
		f := synth.Frame{
			Source:      netip.AddrPortFrom(client, 40000),
			Destination: netip.MustParseAddrPort("192.0.2.1:443"), Protocol: protocol, Flags: flags,
		}
		if reply {
			f.Source, f.Destination = f.Destination, f.Source
		}
		data := f.Bytes()
		at := time.Duration(seconds * float64(time.Second))
		records = append(records,
			traffic.Record{Number: flow, Time: at, Link: traffic.Ethernet, Data: data, WireLength: len(data)})
	}
	for i := range scan {
		add(-1-i, 2*float64(i)/float64(scan), traffic.TCP, traffic.SYN, false)
	}
	for flow := range 60 * perSecond {
		start := 2 + 60*random.Float64()
		if flow%2 == 0 {
			add(flow, start, traffic.UDP, 0, false)
			add(flow, start+0.02, traffic.UDP, 0, true)
			continue
		}
		end := start + min(0.1/math.Pow(1-random.Float64(), 1/1.1), 50)
		for i, flags := range []uint8{traffic.SYN, traffic.SYN | traffic.ACK, traffic.ACK} {
			add(flow, start+0.01*float64(i), traffic.TCP, flags, i == 1)
		}
		for i, flags := range []uint8{traffic.FIN | traffic.ACK, traffic.FIN | traffic.ACK, traffic.ACK} {
			add(flow, end+0.01*float64(i), traffic.TCP, flags, i == 1)
		}
	}
	slices.SortFunc(records, func(a, b traffic.Record) int { return cmp.Compare(a.Time, b.Time) })
	return records
}

// The table and the traffic are both a sixteenth of what the default size is meant for. Every
// target has this table, since each equals the reference.
func TestTheFlowTableHoldsABusyLink(t *testing.T) {
	const scale = 16
	b := build(t, modeltest.Paper(1), bundle.Frame{Slots: bundle.DefaultSlots / scale})
	for _, c := range []struct {
		perSecond, scan int
		least           float64
	}{{1000, 0, 0.999}, {10_000, 0, 0.99}, {1000, 200_000, 0.99}} {
		records := busyLink(c.perSecond/scale, c.scan/scale)
		packets, broken := map[int]uint16{}, map[int]bool{}
		for i, r := range mustEngine(t, b).Classify(nil, records) {
			if flow := records[i].Number; flow >= 0 {
				if packets[flow]++; r.Packets != packets[flow] {
					broken[flow] = true
				}
			}
		}
		if whole := 1 - float64(len(broken))/float64(len(packets)); whole < c.least {
			t.Errorf("at %d flows a second after %d SYNs, %.4f of the flows are whole, want %v",
				c.perSecond, c.scan, whole, c.least)
		}
	}
}
