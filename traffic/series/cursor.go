package series

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

const (
	// maxFill is the longest gap that gets steps of its own. Repeating a value for
	// longer would teach a model more than skipping the gap does.
	maxFill = 64
	// evenness is the share of a step by which a row may be early or late.
	evenness = 0.1
)

// Cursor is where a series stands, so that another file or poll can continue it.
// The zero Cursor is at the start. Its fields are exported only to be stored.
type Cursor struct {
	Source   string   `json:"source,omitempty"` // what is polled, if anything
	Surveyed bool     `json:"surveyed"`
	Interval float64  `json:"interval"` // between two steps, in the unit of Time, or 0 if unknown
	Kind     timeKind `json:"kind"`
	Time     float64  `json:"time"` // of the last row; for dates, in seconds
	Ports    []track  `json:"ports"`

	last reading
}

// IsCounter reports whether a port is read as a cumulative counter.
func (c *Cursor) IsCounter(port int) bool { return port < len(c.Ports) && c.Ports[port].Counter }

// Day returns the steps in a day, or 0 if the times do not tell. A number is
// taken for Unix time, in seconds or a thousandth part, if that lies in 1990 to 2100.
func (c *Cursor) Day() float64 {
	const day, earliest, latest = 24 * 60 * 60, 631e6, 4102e6
	for _, unit := range []float64{1, 1e3, 1e6, 1e9} {
		if c.Interval > 0 && (c.Kind != number || c.Time >= earliest*unit && c.Time < latest*unit) {
			seconds := c.Interval / unit
			for _, round := range []float64{60, 1} { // the usual step is a median of times that may jitter
				if even := round * math.Round(seconds/round); math.Abs(even/seconds-1) < 0.02 {
					return day / even
				}
			}
			return day / seconds
		}
	}
	return 0
}

// After spells the time that lies some steps after the last row's, or without times that number.
func (c *Cursor) After(steps int) string {
	if c.Kind == untimed || c.Interval == 0 {
		return strconv.Itoa(steps)
	}
	return instant{kind: c.Kind}.spell(c.Time + float64(steps)*c.Interval)
}

// survey finds the usual step, and with findCounters the cumulative columns, in the first steps.
func (c *Cursor) survey(readings []reading, steps int, findCounters bool) {
	readings = readings[:min(steps, len(readings))]
	var intervals []float64
	for i := 1; i < len(readings); i++ {
		if interval := readings[i].time.at - readings[i-1].time.at; interval > 0 {
			intervals = append(intervals, interval)
		}
	}
	if slices.Sort(intervals); len(intervals) > 0 {
		c.Interval = intervals[(len(intervals)-1)/2]
		// With gaps, fewer rows make those steps.
		for i, step := 1, 0; i < len(readings); i++ {
			if step += 1 + missingSteps((readings[i].time.at-readings[i-1].time.at)/c.Interval); step >= steps {
				readings = readings[:i]
			}
		}
	}
	if findCounters {
		for _, port := range counters(readings) {
			c.Ports[port].Counter = true
		}
	}
	for port := range c.Ports {
		if track := &c.Ports[port]; track.Counter {
			track.Fastest = max(track.Fastest, largestRise(readings, port))
		}
	}
	c.Surveyed = true
}

// Count returns the steps up to a reading of counters, as Stream.Next does, and
// what there is to note of them. Readings are meant to be an interval apart.
func (c *Cursor) Count(at time.Time, interval time.Duration, ports []string, counts []uint64) ([]Step, []Note, error) {
	if len(c.Ports) == 0 {
		c.Surveyed, c.Interval, c.Ports = true, interval.Seconds(), slices.Repeat([]track{{Counter: true}}, len(ports))
	}
	switch {
	case len(counts) != len(c.Ports) || len(ports) != len(c.Ports):
		return nil, nil, fmt.Errorf("there are %d counters, and were %d", len(counts), len(c.Ports))
	case c.Interval != interval.Seconds():
		return nil, nil, fmt.Errorf("the interval is %v, and that of the saved state is %gs", interval, c.Interval)
	}
	r := reading{time: dateOf(at.UTC(), zoned), values: make([]float64, len(counts))}
	for port, count := range counts {
		r.setCount(port, count)
	}
	if r.time.at <= c.Time { // the clock was set back
		c.Time = r.time.at - c.Interval
	}
	var found notes
	steps, err := c.advance(r, &found)
	return steps, found.list(ports), err
}

func (c *Cursor) advance(r reading, found *notes) (steps []Step, err error) {
	elapsed, timed := 1.0, r.time.kind != untimed && c.Kind != untimed // in steps
	switch {
	case !timed:
	case r.time.kind != c.Kind:
		return nil, fmt.Errorf("%s is a %s, and the time before it a %s", r.time.text, r.time.kind, c.Kind)
	case r.time.at < c.Time:
		return nil, fmt.Errorf("%s is before the row above; sort the rows oldest first, with a time zone if the clocks changed, or choose another --time-column", r.time.text)
	case r.time.at == c.Time && slices.EqualFunc(r.values, c.last.values, same):
		found.add(repeatedNote, r.line, noPort)
		return nil, nil
	case r.time.at == c.Time:
		return nil, fmt.Errorf("%s is also the time of the row above; each time needs one row, with a column for each port", r.time.text)
	case c.Interval > 0:
		elapsed, steps = c.span(r, found)
	}
	step := Step{Time: r.time.text, Values: slices.Clone(r.values)}
	if missing := math.Round(elapsed) - 1; missing > maxFill {
		step.Skipped = int(min(missing, math.MaxInt32))
	}
	for port, value := range r.values {
		if math.IsNaN(value) {
			found.add(missingNote, r.line, port)
		}
		if track := &c.Ports[port]; track.Counter {
			var event Kind
			if step.Values[port], event = track.increase(value, r.rest(port), elapsed); event != "" {
				found.add(event, r.line, port)
			}
		}
	}
	c.Kind, c.Time, c.last = r.time.kind, r.time.at, r
	return append(steps, step), nil
}

func same(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }

// missingSteps returns how many steps are put between two rows that are this many apart.
func missingSteps(elapsed float64) int {
	if missing := math.Round(elapsed) - 1; missing > 0 && missing <= maxFill {
		return int(missing)
	}
	return 0
}

// span returns how many steps have passed, and those that are missing. They
// stay empty even for a counter, since its next reading lies in their future.
func (c *Cursor) span(r reading, found *notes) (elapsed float64, steps []Step) {
	elapsed = (r.time.at - c.Time) / c.Interval
	whole := max(1, math.Round(elapsed))
	switch off := math.Abs(elapsed - whole); {
	case whole-1 > maxFill:
		found.add(longGapNote, r.line, noPort)
	case off > evenness:
		found.add(Uneven, r.line, noPort)
	case off < 1e-4: // only the times were rounded
		elapsed = whole
	}
	for i := range missingSteps(elapsed) {
		found.add(gapNote, r.line, noPort)
		at := c.Time + (r.time.at-c.Time)*float64(i+1)/whole
		steps = append(steps, Step{Time: r.time.spell(at), Values: slices.Repeat([]float64{math.NaN()}, len(r.values))})
	}
	return elapsed, steps
}
