// Package seasonal forecasts a port any number of steps ahead, from what it did
// at that time on earlier days and weeks, and from how today differs from them.
// It works on fourth roots of the values: busy hours are noisier than quiet ones, and
// a root keeps the median, which is what a mean absolute error asks for.
package seasonal

import (
	"math"
	"slices"

	"github.com/wiresum/wiresum/trainer/forecast/internal/numbers"
)

const (
	// MaxDay is the most steps in a day: one every 15 s.
	MaxDay = 5760
	// Week is in days.
	Week = 7

	weeks = 4 // that a forecast reads
	// leastKept is enough to find a day of 1,440 steps.
	leastKept = 3072
)

func root(x float64) float64   { return math.Copysign(math.Sqrt(math.Sqrt(math.Abs(x))), x) }
func unroot(x float64) float64 { return math.Copysign(x*x*x*x, x) }

// History is a port's past. Its exported fields are all its state.
type History struct {
	Day   float64        `json:"day"`   // in steps, or 0 for no season
	Roots numbers.Packed `json:"roots"` // oldest first

	sums []float64 // of the first so many roots
}

// Add appends a value. In place of NaN it repeats last week's, yesterday's or the last.
func (h *History) Add(value float64) {
	value = root(value)
	for _, lag := range []int{h.Days(Week), h.Days(1), 1} {
		if math.IsNaN(value) && lag > 0 && lag <= len(h.Roots) {
			value = h.Roots[len(h.Roots)-lag]
		}
	}
	if kept := max(leastKept, h.Days((weeks+1)*Week)); len(h.Roots) >= kept+kept/3 {
		h.Roots, h.sums = slices.Clone(h.Roots[len(h.Roots)-kept:]), nil
	}
	h.Roots = append(h.Roots, value)
}

// Days returns the steps in so many days.
func (h *History) Days(count int) int { return int(math.Round(float64(count) * h.Day)) }

// Lag returns the steps in the fewest whole periods of some days that reach back as far as steps. It needs a Day.
func (h *History) Lag(days, steps int) int {
	return h.Days(days * int(math.Ceil((float64(steps)-0.5)/h.Day/float64(days))))
}

// Ago returns the value of some steps ago, where 1 is the newest, or NaN.
func (h *History) Ago(steps int) float64 {
	if steps > len(h.Roots) {
		return math.NaN()
	}
	return unroot(h.Roots[len(h.Roots)-steps])
}

// mean is that of the roots at two places and all between.
func (h *History) mean(first, last int) float64 {
	if len(h.sums) == 0 {
		h.sums = []float64{0}
	}
	for i := len(h.sums) - 1; i <= last; i++ {
		h.sums = append(h.sums, h.sums[i]+h.Roots[i])
	}
	return (h.sums[last+1] - h.sums[first]) / float64(last+1-first)
}

// FindDay returns the usual length of a day that the values repeat with, or 0. It is for series that tell no time.
func (h *History) FindDay() (day float64) {
	best := 0.75
	for _, steps := range []int{24, 48, 96, 144, 288, 720, 1440} {
		if 3*steps/2 > len(h.Roots) {
			break
		}
		// Means over an hour let the season show through the noise.
		hour := steps / 24
		apart := func(lag int) (sum float64) {
			for t := steps; t+hour <= len(h.Roots); t += hour {
				sum += math.Abs(h.mean(t, t+hour-1) - h.mean(t-lag, t-lag+hour-1))
			}
			return sum
		}
		if ratio := apart(steps) / min(apart(steps/2), apart(steps/3), apart(3*steps/4)); ratio < best {
			day, best = float64(steps), ratio
		}
	}
	return day
}
