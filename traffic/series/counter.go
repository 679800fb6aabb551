package series

import "math"

// A track is what a Cursor knows of one port.
type track struct {
	Counter bool    `json:"counter,omitempty"`
	Read    bool    `json:"read,omitempty"`
	Last    float64 `json:"last,omitempty"` // with Rest, the last reading
	Rest    float64 `json:"rest,omitempty"`
	Age     float64 `json:"age,omitempty"`     // the steps since
	Fastest float64 `json:"fastest,omitempty"` // the largest increase in a step
}

// increase returns by how much a counter rose in a step, or NaN if that is not
// known, and whether it wrapped or was reset.
func (t *track) increase(value, rest, elapsed float64) (perStep float64, event Kind) {
	if t.Age += elapsed; math.IsNaN(value) {
		return value, ""
	}
	before := *t
	t.Read, t.Last, t.Rest, t.Age = true, value, rest, 0
	if !before.Read {
		return math.NaN(), ""
	}
	rise := value - before.Last + (rest - before.Rest)
	if rise < 0 {
		rise = wrapped(before.Last, value) + (rest - before.Rest)
		if event = wrapNote; !plausible(rise, t.Fastest*max(1, before.Age)) {
			return math.NaN(), Reset
		}
	}
	perStep = min(rise/before.Age, MaxValue)
	t.Fastest = max(t.Fastest, perStep)
	return perStep, event
}

// wrapped returns the rise that a fall stands for, in a counter of 32 bits or else of 64.
func wrapped(from, to float64) float64 {
	if from < 1<<32 {
		return 1<<32 - from + to
	}
	return 1<<64 - from + to
}

// plausible tells a wrap from a reset, which would imply a burst like none before.
func plausible(rise, fastest float64) bool { return rise >= 0 && rise <= 4*fastest }

// changes calls visit with each two successive values of a port.
func changes(readings []reading, port int, visit func(from, to float64)) {
	last := math.NaN()
	for _, r := range readings {
		if value := r.values[port]; !math.IsNaN(value) {
			if !math.IsNaN(last) {
				visit(last, value)
			}
			last = value
		}
	}
}

func largestRise(readings []reading, port int) (largest float64) {
	changes(readings, port, func(from, to float64) { largest = max(largest, to-from) })
	return largest
}

func risesEvenly(readings []reading, port int) bool {
	rise := largestRise(readings, port)
	even := rise > 0 && len(readings) > leastRises
	changes(readings, port, func(from, to float64) { even = even && to-from > (1-1e-3)*rise })
	return even
}

// counters returns the cumulative ports. One that is too quiet to tell, but
// never falls, is taken for a counter where no port is plainly anything else.
func counters(readings []reading) []int {
	var plain, quiet []int
	for port := range readings[0].values {
		falls := false
		changes(readings, port, func(from, to float64) { falls = falls || to < from })
		if looksCumulative(readings, port) {
			plain = append(plain, port)
		} else if !falls {
			quiet = append(quiet, port)
		}
	}
	if len(plain) > 0 && len(plain)+len(quiet) == len(readings[0].values) {
		return append(plain, quiet...)
	}
	return plain
}

const leastRises, mostResets = 12, 2

// looksCumulative reports whether a port has whole numbers that rise often and
// by different amounts, and hardly ever fall but to wrap.
func looksCumulative(readings []reading, port int) bool {
	largest := largestRise(readings, port)
	rises, resets, wraps, counts, varied := 0, 0, 0, true, false
	lastRise, unrest := 0.0, 0.0
	changes(readings, port, func(from, to float64) {
		rise := math.Mod(wrapped(from, to), 1<<32)
		lastRise, unrest = rise, unrest+math.Abs(rise-lastRise)
		counts = counts && to >= 0 && to == math.Trunc(to)
		switch {
		case to >= from:
			if varied = varied || to-from != largest; to > from {
				rises++
			}
		case plausible(wrapped(from, to), largest):
			wraps++
		default:
			resets++
		}
	})
	// Noise of some 2^32 falls as often as it rises, and every fall could be a wrap. But one
	// of its rises differs from the next by a third of that or more, and a counter's by much less.
	steady := unrest < float64(rises+wraps)*(1<<32)/6
	return counts && varied && resets <= mostResets && rises >= leastRises*(1+resets) && (rises >= 3*wraps || steady)
}
