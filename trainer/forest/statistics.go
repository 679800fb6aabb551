package forest

import (
	"math"
	"math/bits"

	"github.com/wiresum/wiresum/traffic"
)

// summarizer is Statistics.Observe with the conditions tested beforehand. They
// would take most of the training time.
type summarizer struct {
	statistics traffic.Statistics
	initial    []uint32
	filters    []filter
}

// filter holds, for each value of a field, a bit for each statistic that it rules out.
type filter struct {
	field    traffic.Field
	rulesOut []uint64
}

func newSummarizer(statistics traffic.Statistics) *summarizer {
	s := &summarizer{statistics: statistics, initial: statistics.Initial()}
	tables := map[traffic.Field][]uint64{}
	for i, statistic := range statistics {
		for _, c := range statistic.When {
			if tables[c.Field] == nil {
				tables[c.Field] = make([]uint64, 1<<c.Field.Width())
				s.filters = append(s.filters, filter{c.Field, tables[c.Field]})
			}
			rulesOut := tables[c.Field]
			for value := range rulesOut {
				if !c.Holds(uint16(value)) {
					rulesOut[value] |= 1 << i
				}
			}
		}
	}
	return s
}

// row returns the statistics of some packets.
func (s *summarizer) row(packets []traffic.Observation) []float64 {
	var values [traffic.MaxStatistics]uint32
	copy(values[:], s.initial)
	for i := range packets {
		o, applying := &packets[i], uint64(math.MaxUint64)>>(64-len(s.statistics))
		for _, f := range s.filters {
			applying &^= f.rulesOut[o.Get(f.field)]
		}
		for ; applying != 0; applying &= applying - 1 {
			at := bits.TrailingZeros64(applying)
			statistic := &s.statistics[at]
			values[at] = statistic.Op.Apply(values[at], uint32(o.Get(statistic.Field)))
		}
	}
	return asRow(values[:len(s.statistics)])
}
