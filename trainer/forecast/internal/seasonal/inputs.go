package seasonal

import (
	"math"
	"slices"
)

// Inputs is how many corrections a Regression weighs.
const Inputs = 16

// sharpInputs, the last, are what single steps of earlier days add to their surroundings, as a nightly job does.
const sharpInputs = 3

// example is a first guess at a root, and the corrections to it.
type example struct {
	guess  float64
	inputs [Inputs]float64
	reach  Reach
}

// Reach is how far back a forecast finds the time that it is for.
type Reach int

// A forecast has no earlier day to go by, or only other days of the week, or also its own.
const (
	NoDay Reach = iota
	SomeDay
	SameWeekday
)

// The spans over which the recent past is averaged. Without a season they are 1, 4, 16 and 64 steps.
const (
	lastStep = iota
	lastHour
	lastSixHours
	lastDay
	spanCount
)

func (h *History) spans() [spanCount]int {
	if h.Day == 0 {
		return [...]int{1, 4, 16, 64}
	}
	return [...]int{1, max(2, h.Days(1)/24), max(3, h.Days(1)/4), max(4, h.Days(1))}
}

// likeness is what some earlier days say, as weighted means.
type likeness struct {
	weight        float64
	smooth, exact float64            // their value at the time that is forecast
	ahead         [spanCount]float64 // by how much today has been above them
}

func (l *likeness) add(other likeness, weight float64) {
	l.weight += weight
	share := weight / l.weight
	l.smooth += share * (other.smooth - l.smooth)
	l.exact += share * (other.exact - l.exact)
	for i := range l.ahead {
		l.ahead[i] += share * (other.ahead[i] - l.ahead[i])
	}
}

// view is a history as it stood at now, for a forecast of the place then. It reads nothing after now.
type view struct {
	*History
	now, then int
}

// around is the mean within a part of a day of a place.
func (v view) around(place, parts int) float64 {
	reach := v.Days(1) / parts
	return v.mean(max(0, place-reach), min(v.now, place+reach))
}

func (v view) recent(span int) float64 { return v.mean(max(0, v.now-span+1), v.now) }

func (v view) earlier(lag int) likeness {
	const twentyMinutes = 72
	l, then := likeness{smooth: v.around(v.then-lag, twentyMinutes), exact: v.Roots[v.then-lag]}, v.now-lag
	for i, span := range v.spans() {
		if span = min(span, then+1); span > 0 {
			l.ahead[i] = v.recent(span) - v.mean(then-span+1, then)
		}
	}
	if then >= 0 { // or the noise of that one step would count as today's news
		reach := min(v.Days(1)/twentyMinutes, then, lag)
		l.ahead[lastStep] = v.Roots[v.now] - v.mean(then-reach, then+reach)
	}
	return l
}

// past is earlier days, in the groups that a forecast weighs.
type past struct {
	yesterday, daily, alike, lastWeek, weekly likeness
	sameDays                                  []float64 // the value in each of the weeks
}

func (v view) past() (p past) {
	const (
		fading    = 0.8  // in two days, and among whole weeks in one week
		tolerance = 0.02 // of a root: days that differ by this count half
		fourHours = 6
	)
	// Days are alike if they were as busy around that time as its weekday last was. That finds any weekend.
	weekday := math.NaN()
	if lag := v.Lag(Week, v.then-v.now); lag <= v.then {
		weekday = v.around(v.then-lag, fourHours)
	}
	age, weekAge := 1.0, 1.0
	for day, seen := 1, 0; seen < weeks*Week && v.Days(day) <= v.then; day++ {
		lag := v.Days(day)
		if v.then-lag > v.now {
			continue
		}
		if seen, age = seen+1, age*math.Sqrt(fading); seen > 2*Week && day%Week != 0 {
			continue
		}
		l, weight := v.earlier(lag), age
		if seen == 1 {
			p.yesterday.add(l, 1)
		}
		if seen <= Week {
			p.daily.add(l, 1)
		}
		if unlike := (v.around(v.then-lag, fourHours)/weekday - 1) / tolerance; !math.IsNaN(unlike) {
			weight /= 1 + min(unlike*unlike, 1e6)
		}
		if p.alike.add(l, weight); day%Week == 0 {
			p.weekly.add(l, weekAge)
			if p.sameDays, weekAge = append(p.sameDays, l.smooth), weekAge*fading; seen <= Week {
				p.lastWeek = l
			}
		}
	}
	if p.sameDays == nil {
		p.weekly, p.lastWeek, p.sameDays = p.alike, p.alike, []float64{p.alike.smooth}
	}
	return p
}

func (h *History) example(now, steps int) example {
	v := view{h, now, now + steps}
	if h.Day == 0 || h.Lag(1, steps) > v.then {
		return v.plain()
	}
	p, spans := v.past(), h.spans()
	both := p.alike
	both.weight = 1
	both.add(p.weekly, 1)
	slices.Sort(p.sameDays)
	median := (p.sameDays[len(p.sameDays)/2] + p.sameDays[(len(p.sameDays)-1)/2]) / 2 // which a holiday does not move
	var grown float64                                                                 // in a week, at that time of day
	if day, twoHours := v.then-h.Lag(1, steps), 12; day >= h.Days(Week) {
		grown = v.around(day, twoHours) - v.around(day-h.Days(Week), twoHours)
	}
	g, reach := both.smooth, SomeDay
	if h.Lag(Week, steps) <= v.then {
		reach = SameWeekday
	}
	return example{g, [Inputs]float64{
		both.ahead[lastStep], both.ahead[lastHour], both.ahead[lastSixHours], both.ahead[lastDay],
		p.alike.smooth - p.weekly.smooth, p.yesterday.smooth - g, p.daily.smooth - g, p.lastWeek.smooth - g,
		p.yesterday.ahead[lastHour] - both.ahead[lastHour], median - p.weekly.smooth, grown,
		v.recent(spans[lastHour]) - g, v.recent(spans[lastDay]) - g,
		p.weekly.exact - p.weekly.smooth, p.alike.exact - p.alike.smooth, p.yesterday.exact - p.yesterday.smooth,
	}, reach}
}

// plain is the example of a time that no earlier day has had.
func (v view) plain() example {
	e := example{guess: v.Roots[v.now]}
	if left := v.Day - float64(v.now); left > 0 { // the first day will end as it began
		e.guess += (v.Roots[0] - e.guess) * min(1, float64(v.then-v.now)/left)
		return e
	}
	for i, span := range []int{2, 4, 16, 64, 256, 1024} {
		e.inputs[i] = v.recent(span) - e.guess
	}
	return e
}
