package telemetry

import (
	"maps"
	"math"
	"slices"
)

// FewestFlows is the least that a mix needs for its shares to say anything.
const FewestFlows = 30

// Mix is the verdicts of some time, by class name, since devices number classes differently.
type Mix struct {
	Verdicts map[string]uint64
	Flows    uint64 // that began in that time
}

// Since returns what a device decided after an earlier sample. It is not ok if
// the model changed in between, or the counters began again.
func (s *Sample) Since(earlier *Sample) (mix Mix, ok bool) {
	live := s.State.Live
	if live != earlier.State.Live || s.State.Headers[live.Bank] != earlier.State.Headers[live.Bank] ||
		s.Counters.FlowsStarted < earlier.Counters.FlowsStarted {
		return Mix{}, false
	}
	mix = Mix{map[string]uint64{}, s.Counters.FlowsStarted - earlier.Counters.FlowsStarted}
	for id, class := range s.Counters.Classes {
		before := earlier.Counters.Classes[id].Verdicts
		if class.Verdicts < before {
			return Mix{}, false
		}
		mix.Verdicts[s.State.ClassName(id)] += class.Verdicts - before
	}
	return mix, true
}

// Plus returns the sum of two mixes.
func (m Mix) Plus(other Mix) Mix {
	sum := Mix{map[string]uint64{}, m.Flows + other.Flows}
	maps.Copy(sum.Verdicts, m.Verdicts)
	for name, n := range other.Verdicts {
		sum.Verdicts[name] += n
	}
	return sum
}

// Total counts the verdicts.
func (m Mix) Total() (sum uint64) {
	for _, n := range m.Verdicts {
		sum += n
	}
	return sum
}

// Share returns a class's part of the verdicts, from 0 to 1.
func (m Mix) Share(class string) float64 {
	return float64(m.Verdicts[class]) / float64(max(m.Total(), 1))
}

// Shift is a class's share of the verdicts at two times.
type Shift struct {
	Class    string
	From, To float64
}

// Shifts returns the classes whose share differs in a later mix by more than
// limit, by name. With allowForChance the limit grows by three standard errors.
// Those go by flows, since the verdicts of one flow are alike.
func (m Mix) Shifts(later Mix, limit float64, allowForChance bool) (shifts []Shift) {
	if m.Total() == 0 || later.Total() == 0 {
		return nil
	}
	both := m.Plus(later)
	for _, name := range slices.Sorted(maps.Keys(both.Verdicts)) {
		allowed := limit
		if p := both.Share(name); allowForChance {
			allowed += 3 * math.Sqrt(p*(1-p)*(1/float64(max(m.Flows, 1))+1/float64(max(later.Flows, 1))))
		}
		if from, to := m.Share(name), later.Share(name); math.Abs(to-from) > allowed {
			shifts = append(shifts, Shift{name, from, to})
		}
	}
	return shifts
}
