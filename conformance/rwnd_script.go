package conformance

import (
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"time"

	"github.com/wiresum/wiresum/model/rwnd"
)

// step is segments that arrive at one time, after some writes of a controller.
type step struct {
	after    time.Duration // the step before
	port     *rwnd.Port
	limits   map[rwnd.Flow]uint32
	segments []rwnd.Segment
}

// scriptRate is the capacity of the port in the scripts, in Mbit/s.
const scriptRate = 100

// flowNumber returns a flow between addresses that are reserved for documentation.
func flowNumber(n int, ipv6 bool) rwnd.Flow {
	a, b := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("198.51.100.1")
	if ipv6 {
		a, b = netip.MustParseAddr("2001:db8::1"), netip.MustParseAddr("2001:db8:1::1")
	}
	return rwnd.Flow{Sender: netip.AddrPortFrom(a, uint16(40000+n)), Receiver: netip.AddrPortFrom(b, 5001)}
}

// tour takes a flow into every state, at the lowest and the highest values of its bins.
func tour(table rwnd.Table) (steps []step) {
	port, sentEdges, flowEdges := rwnd.PortOf(scriptRate, 0), rwnd.SentEdges(), rwnd.FlowEdges()
	sent := slices.Concat([]uint64{1}, sentEdges[:], []uint64{1 << 30})
	counts := slices.Concat([]uint64{1}, flowEdges[:], []uint64{13})
	load := []uint64{0, uint64(port.Medium), uint64(port.High), 1 << 30}
	var first uint32
	open := func(flow int, scale uint8, acknowledged uint64) []rwnd.Segment {
		first++
		syn := rwnd.Segment{
			Flow: flowNumber(flow, first%2 == 0), Sequence: first, Flags: rwnd.SYN | rwnd.ACK,
			Options: []byte{rwnd.OptionMSS, 4, 0, 1, rwnd.OptionNOP, rwnd.OptionScale, 3, scale},
		}
		if acknowledged == 0 {
			return []rwnd.Segment{syn}
		}
		return []rwnd.Segment{syn, {Flow: syn.Flow, Acknowledged: uint32(acknowledged), Flags: rwnd.ACK, Window: 0xffff}}
	}
	for row, window := range table {
		var scale uint8 // the finest in which the window shows
		for scale < rwnd.MaxScale && window>>scale >= 0xffff {
			scale++
		}
		s := rwnd.StateAt(row)
		for top := range uint64(2) {
			within := func(edges []uint64, bin uint8) uint64 { return edges[uint64(bin)+top] - top }
			bytes, flows := within(load, uint8(s.Load)), int(within(counts, s.Flows))
			if s.Stage == rwnd.Leading {
				steps = append(steps, leader(open, scale, bytes, flows)...)
				continue
			}
			before := open(0, 0, bytes)
			for flow := range flows - 1 {
				before = append(before, open(1+flow, 0, 0)...)
			}
			steps = append(steps, step{after: 2 * rwnd.Epoch, segments: before}, step{after: rwnd.Epoch, segments: open(0, scale, within(sent, s.Stage))})
		}
	}
	return steps
}

// leader makes flows that are only just old, lets them load the port for an epoch
// with so many bytes, and then has the first, which is ahead, and the last go on.
func leader(open func(flow int, scale uint8, acknowledged uint64) []rwnd.Segment, scale uint8, bytes uint64, flows int) []step {
	aging, loading, going := step{after: 2 * rwnd.Epoch}, step{after: 2 * rwnd.Epoch}, step{after: rwnd.Epoch}
	for flow := range flows {
		segments := open(flow, scale, rwnd.YoungBytes-1)
		segments[1].Window = 0 // so that nothing is promised
		ack := segments[1]
		if ack.Acknowledged++; flow == 0 {
			ack.Acknowledged += uint32(max(bytes, uint64(flows))) - uint32(flows)
		}
		aging.segments, loading.segments = append(aging.segments, segments...), append(loading.segments, ack)
		if ack.Acknowledged, ack.Window = ack.Acknowledged+1, 0xffff; flow == 0 || flow == flows-1 {
			going.segments = append(going.segments, ack)
		}
	}
	return []step{aging, loading, going}
}

// wander draws connections of every kind, under a controller that comes and goes.
func wander(random *rand.Rand, connections int) (steps []step) {
	for n := range connections {
		flow := flowNumber(100+n%4, random.IntN(2) == 0)
		opening := step{after: time.Duration(random.IntN(50_000)) * time.Microsecond}
		if random.IntN(3) == 0 {
			port := rwnd.PortOf(scriptRate, rwnd.DefaultRTT<<(random.IntN(2)*random.IntN(12)))
			port.Beat, port.Lease, port.Newcomer = random.Uint32(), random.Uint32N(100_000), anySize(random)
			opening.port, opening.limits = &port, map[rwnd.Flow]uint32{flow: 1 + anySize(random)}
		}
		segments := connection(random, flow)
		cut := random.IntN(len(segments))
		opening.segments = segments[:cut]
		steps = append(steps, opening, step{after: time.Duration(random.IntN(50_000)) * time.Microsecond, segments: segments[cut:]})
	}
	return steps
}

// anySize draws up to 16 MiB, as likely in one octave as in another.
func anySize(random *rand.Rand) uint32 { return random.Uint32N(1 << random.IntN(25)) }

// connection draws both directions: a handshake that may be incomplete or
// repeated, acknowledgements that may be old or duplicates, and resets.
func connection(random *rand.Rand, flow rwnd.Flow) (segments []rwnd.Segment) {
	flows := [2]rwnd.Flow{flow, {Sender: flow.Receiver, Receiver: flow.Sender}}
	if random.IntN(2) == 0 {
		slices.Reverse(flows[:])
	}
	firsts := [2]uint32{random.Uint32(), -anySize(random)} // the second is about to wrap
	acked := [2]uint32{firsts[1] + 1, firsts[0] + 1}
	vlans, ipOptions := random.IntN(3), random.IntN(4) == 0
	add := func(end int, flags uint8, acknowledged uint32, options []byte) {
		segments = append(segments, rwnd.Segment{
			Flow: flows[end], Sequence: firsts[end], Acknowledged: acknowledged, Flags: flags, Options: options, VLANs: vlans, IPOptions: ipOptions,
			Window: uint16(random.Uint32() >> (16 + random.IntN(3)/2*random.IntN(17))), Payload: slices.Repeat([]byte{0xa5}, random.IntN(4)),
		})
	}
	for end, flags := range []uint8{rwnd.SYN, rwnd.SYN | rwnd.ACK} {
		options := synOptions(random)
		for range []int{0, 1, 1, 1, 1, 1, 1, 2}[random.IntN(8)] {
			add(end, flags, uint32(end)*acked[end], options)
		}
	}
	for range 4 + random.IntN(20) {
		end := random.IntN(2)
		acked[end] += anySize(random) >> (6 * random.IntN(2))
		late := uint32(random.IntN(8)/7) * anySize(random)
		add(end, rwnd.ACK|uint8(random.IntN(16)/15)*rwnd.FIN, acked[end]-late, slices.Repeat([]byte{rwnd.OptionNOP}, 4*random.IntN(11)))
	}
	add(0, rwnd.RST, 0, nil)
	add(1, rwnd.RST|rwnd.ACK, acked[1], nil)
	return segments
}

func synOptions(random *rand.Rand) (options []byte) {
	pool := [][]byte{
		binary.BigEndian.AppendUint16([]byte{rwnd.OptionMSS, 4}, uint16(random.IntN(9000))),
		{rwnd.OptionScale, 3, byte(random.IntN(17))},
		{rwnd.OptionNOP}, {rwnd.OptionNOP}, {4, 2}, {8, 10, 3, 3, 9, 2, 4, 0, 0, 0},
	}
	if random.IntN(5) == 0 {
		pool = append(pool, [][]byte{
			append([]byte{rwnd.OptionMD5, 18}, make([]byte, 16)...), {rwnd.OptionAuthentication, 4, 1, 1},
			{rwnd.OptionEnd}, {30, 0}, {30, 1}, {30, 41}, {rwnd.OptionScale, 4, 7, 7}, {rwnd.OptionMSS, 2},
		}[random.IntN(8)])
	}
	for _, i := range random.Perm(len(pool)) {
		if random.IntN(6) > 0 {
			options = append(options, pool[i]...)
		}
	}
	return append(options, make([]byte, -len(options)&3)...)
}
