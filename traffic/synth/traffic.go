package synth

import (
	"math/rand/v2"
	"net/netip"
	"time"

	"github.com/wiresum/wiresum/traffic"
)

// Traffic returns seeded Ethernet records of interleaved flows: TCP and UDP, both IP versions, tags and options,
// payload bytes, flows met mid-stream, FINs, restarts, and pauses of minutes. Every parser takes all of them.
func Traffic(seed uint64, flows, packets int) []traffic.Record {
	return generate(seed, flows, packets, func(_ int, f Frame, _ *time.Duration) (data []byte, missing int) {
		return f.Bytes(), f.missing()
	})
}

// Mixed is Traffic that tries parsers and flow tables harder. Half the flows are in tunnels, some of them nested or
// too long for a device, and others behind MPLS or PPPoE. Connections are reset, payloads are cut short, and
// pauses lie on both sides of traffic.Brief.
func Mixed(seed uint64, flows, packets int) []traffic.Record {
	random, shift := rand.New(rand.NewPCG(seed, 6)), time.Duration(0)
	return generate(seed, flows, packets, func(flow int, f Frame, at *time.Duration) (data []byte, missing int) {
		if random.IntN(40) == 0 {
			shift += traffic.Brief - time.Duration(random.Int64N(int64(30*time.Millisecond)))
		}
		*at += shift
		if f.Flags&traffic.SYN == 0 && random.IntN(40) == 0 {
			f.Flags |= traffic.RST
		}
		if random.IntN(8) == 0 {
			f.Data = f.Data[:1+random.IntN(len(f.Data))]
		}
		f.Payload = min(f.Payload, 64000) // leaves room for the tunnels
		return wrapAtRandom(rand.New(rand.NewPCG(seed, uint64(7+flow))), f.Bytes(), f.missing()), f.missing()
	})
}

// missing is how much of the payload Bytes leaves out, for a frame with Data.
func (f Frame) missing() int { return max(0, f.Payload-len(f.Data)) }

// A builder makes the bytes of a flow's frame, and may put its time off.
type builder func(flow int, f Frame, at *time.Duration) (data []byte, missing int)

func generate(seed uint64, flows, packets int, build builder) []traffic.Record {
	random, contents := rand.New(rand.NewPCG(seed, 2)), rand.New(rand.NewPCG(seed, 5))
	frames, started := make([]Frame, flows), make([]bool, flows)
	for i := range frames {
		ipv6 := random.IntN(3) == 0
		frames[i] = Frame{
			Source: randomEnd(random, ipv6), Destination: randomEnd(random, ipv6),
			Protocol: []traffic.Protocol{traffic.TCP, traffic.UDP}[random.IntN(2)],
			VLANs:    random.IntN(4) / 2 * random.IntN(3), OptionWords: random.IntN(4) / 3 * random.IntN(4),
		}
	}
	records, at := make([]traffic.Record, packets), 1_700_000_000*time.Second
	for i := range records {
		flow := random.IntN(flows)
		f := frames[flow]
		if random.IntN(2) == 0 {
			f.Source, f.Destination = f.Destination, f.Source
		}
		f.Flags, f.Payload = traffic.ACK, random.IntN([]int{1, 20, 200, 1500, 65000}[random.IntN(5)])
		if !started[flow] && flow%4 != 0 || random.IntN(150) == 0 {
			f.Flags, f.Payload = traffic.SYN, 0
		}
		started[flow], f.TTL, f.Data = true, uint8(255-f.Payload%200), randomHead(contents, f.Payload)
		f.Flags |= uint8(f.Payload) & (traffic.PSH | traffic.FIN)
		f.TCPOptionWords = contents.IntN(4) / 3 * contents.IntN(11)
		if at += time.Duration(random.Int64N(int64(time.Millisecond))); random.IntN(100) == 0 {
			at += 2 * time.Minute
		}
		r := traffic.Record{Number: i + 1, Time: at, Link: traffic.Ethernet}
		data, missing := build(flow, f, &r.Time)
		r.Data, r.WireLength = data, len(data)+missing
		records[i] = r
	}
	return records
}

// randomHead draws a little more than a model reads. Some bytes look like length fields, or lie at a byte's limits.
func randomHead(random *rand.Rand, payload int) string {
	head := make([]byte, traffic.HeadSize+2)
	for i := range head {
		choices := []int{random.IntN(256), random.IntN(256), payload - random.IntN(28), -random.IntN(2)}
		head[i] = byte(choices[random.IntN(len(choices))])
	}
	return string(head)
}

// randomEnd draws from few documentation addresses, so that ends often tie.
func randomEnd(random *rand.Rand, ipv6 bool) netip.AddrPort {
	address := netip.AddrFrom4([4]byte{192, 0, 2, byte(random.IntN(4))})
	if ipv6 {
		address = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 7: byte(random.IntN(2)), 15: byte(random.IntN(2))})
	}
	return netip.AddrPortFrom(address, uint16(random.Uint32()))
}
