package modeltest

import (
	"math/rand/v2"
	"net/netip"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// DamagedTraffic returns seeded records that try a parser: each has a few
// header bytes changed to telling values, or is cut short, or both.
func DamagedTraffic(seed uint64, packets int) []traffic.Record {
	telling := []byte{0, 0, 1, 2, 4, 6, 15, 16, 17, 41, 43, 44, 47, 60, 0x40, 0x44, 0x46, 0x4f, 0x60, 0x81, 0xff}
	random, records := rand.New(rand.NewPCG(seed, 3)), synth.Mixed(seed, 16+packets/4, packets)
	for i := range records {
		r := &records[i]
		if i%8 == 0 { // around the most extension headers that a device reads
			r.Data = synth.Frame{
				Source: netip.MustParseAddrPort("[2001:db8::1]:1"), Destination: netip.MustParseAddrPort("[2001:db8::2]:2"),
				Protocol: traffic.UDP, VLANs: random.IntN(4), OptionWords: 14 + random.IntN(5),
			}.Bytes()
			r.WireLength = len(r.Data)
		}
		for range random.IntN(4) {
			at := 12 + random.IntN([]int{12, len(r.Data) - 12}[random.IntN(2)])
			r.Data[at] = telling[random.IntN(len(telling))]
		}
		if random.IntN(4) == 0 {
			r.Data = r.Data[:random.IntN(len(r.Data))]
		}
	}
	return records
}
