package rwndtrain

import (
	"math"

	"github.com/wiresum/wiresum/model/rwnd"
)

// Observation is a port over one interval: the thesis's Table 2, with every
// counter as its rise.
type Observation struct {
	Seconds float64 // the interval's length
	Rate    float64 // the port's capacity, in Mbit/s
	rwnd.PortCounters
	// ByteDiff and PacketDiff add up the bytes acknowledged, and the
	// acknowledgements, of the flows that were active.
	ByteDiff, PacketDiff, Flows uint64
	Oldest, Youngest            uint64  // the most and the fewest bytes that one of them has sent
	RelativeDiff                float64 // of RxBytes from the interval before, from -1 to 1
}

// capacity returns the bytes that the port could have sent.
func (o *Observation) capacity() float64 { return o.Rate * 1e6 / 8 * o.Seconds }

// Rule returns the load that the thesis's thresholds give.
func (o *Observation) Rule() rwnd.Load {
	lost := o.RxDropped|o.TxDropped|o.RxErrors|o.TxErrors|o.Collisions != 0
	return rwnd.LoadOf(float64(o.TxBytes)/o.capacity(), lost)
}

// Inputs returns what classifiers read. Traffic is a share of the capacity, so
// one forest serves any rate and interval.
func (o *Observation) Inputs() [rwnd.Inputs]float64 {
	const frame = 1514
	perByte := 1 / o.capacity()
	bytes := func(n uint64) float64 { return float64(n) * perByte }
	packets := func(n uint64) float64 { return float64(n) * frame * perByte }
	return [...]float64{
		bytes(o.ByteDiff), packets(o.PacketDiff), packets(o.RxPackets), packets(o.TxPackets), bytes(o.RxBytes), bytes(o.TxBytes),
		float64(o.RxDropped), float64(o.TxDropped), float64(o.RxErrors), float64(o.TxErrors), float64(o.Collisions),
		o.RelativeDiff, float64(o.Flows), bytes(o.Oldest), bytes(o.Youngest),
	}
}

// rise returns by how much a counter has grown. One that fell has wrapped if
// it went from the top quarter of 32 or 64 bits to the bottom one, and was
// otherwise reset.
func rise(last, now uint64) uint64 {
	switch {
	case now >= last, last >= 3<<62 && now < 1<<62:
		return now - last
	case last >= 3<<30 && last <= math.MaxUint32 && now < 1<<30:
		return now + 1<<32 - last
	}
	return now
}

// columns lists a port's counters in the order of Table 2.
func columns(c *rwnd.PortCounters) [9]*uint64 {
	return [...]*uint64{&c.RxPackets, &c.TxPackets, &c.RxBytes, &c.TxBytes, &c.RxDropped, &c.TxDropped, &c.RxErrors, &c.TxErrors, &c.Collisions}
}

func rises(last, now rwnd.PortCounters) rwnd.PortCounters {
	before := columns(&last)
	for i, counter := range columns(&now) {
		*counter = rise(*before[i], *counter)
	}
	return now
}
