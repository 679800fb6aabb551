package traffic

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"
)

const (
	day = 24 * time.Hour

	zoneStep = 15 * time.Minute
	maxZone  = 14 * time.Hour
	maxSkew  = time.Minute // between the clock of the table and that of the capture, beyond the zone
	slack    = time.Second // that remains between a row's time and its flow's once the clocks agree

	// The clock is found from so many flows of each capture, and so many rows of each.
	clockFlows = 2000
	clockRows  = 256
)

// labelClock turns the times of a table into those of the captures.
type labelClock struct {
	monthFirst bool
	afternoon  bool          // hours before 8 are after noon, as in CICIDS2017
	offset     time.Duration // by which the table is ahead
}

func (c *labelClock) begins(t *rowTime) time.Duration {
	at := t.start[bit(c.monthFirst)]
	if c.afternoon && at%day < 8*time.Hour {
		at += day / 2
	}
	return at - c.offset
}

// lead returns how much later than a moment a row begins. Within the row's precision that is 0.
func (c *labelClock) lead(t *rowTime, at time.Duration) time.Duration {
	begins := c.begins(t)
	return max(0, begins-at) + min(0, begins+t.precision-1-at)
}

// distance returns how far apart a row and a flow begin, and whether they overlap. A row without a
// time matches, but less well than any other. With no clock, all match alike.
func (c *labelClock) distance(t *rowTime, flow *Flow) (time.Duration, bool) {
	if c == nil || t.precision == 0 {
		return math.MaxInt64, true
	}
	lead := c.lead(t, flow.Start)
	return lead.Abs(), lead >= -t.length-slack && lead <= max(slack, flow.End-flow.Start)
}

// flowStart is when a flow that the table has rows for began.
type flowStart struct {
	at   time.Duration
	rows []labelRow
}

// setLabelClock finds how to read the table's times, so that the most flows begin when their rows say.
func (c *Corpus) setLabelClock(l *labels, twelveHours bool) error {
	starts, err := c.sampleStarts()
	if l.clock = (&labelClock{}); err != nil || len(starts) == 0 {
		return err
	}
	readings := []labelClock{{}, {monthFirst: true}}
	if twelveHours {
		readings = append(readings, labelClock{afternoon: true}, labelClock{monthFirst: true, afternoon: true})
	}
	clock, found := findZone(readings, starts)
	if *l.clock = clock; found {
		if clock.offset.Abs() > slack {
			c.warnf("%s: its times are %s the captures'; allowing for that", c.labelFile, describeOffset(clock.offset))
		}
		if clock.afternoon {
			c.warnf("%s: its clock has 12 hours; taking 1:00 to 7:59 for the afternoon", c.labelFile)
		}
		return nil
	}
	// Flows that the capture met in their course begin later than their rows.
	if slices.ContainsFunc(starts, func(s flowStart) bool {
		return slices.ContainsFunc(s.rows, func(row labelRow) bool {
			_, overlaps := clock.distance(&row.rowTime, &Flow{Start: s.at, End: s.at})
			return overlaps && row.precision > 0
		})
	}) {
		return nil
	}
	problem := fmt.Sprintf("%s: its times are %s those of the same 5-tuples in the captures, which is no time zone",
		c.labelFile, describeOffset(usualOffset(readings, starts)))
	if disputed, _ := l.disputes(nil); disputed > 0 || l.rest != "" {
		return fmt.Errorf("%s; correct them, or remove their column", problem)
	}
	c.warnf("%s; rows match at any time", problem)
	l.clock = nil
	return nil
}

// sampleStarts reads the beginning of each capture that can be read twice.
func (c *Corpus) sampleStarts() (starts []flowStart, err error) {
	enough := errors.New("enough flows")
	isPipe := func(c Capture) bool { return !c.rereadable() }
	quiet := Corpus{Captures: slices.DeleteFunc(slices.Clone(c.Captures), isPipe)}
	err = quiet.Each(func(capture Capture, r *Reader) error {
		seen, limit := map[Key]bool{}, len(starts)+clockFlows
		err := r.Each(func(record *Record, p *Packet) error {
			if p.Skip != NotSkipped || seen[p.Key] && !p.Opens() {
				return nil
			}
			if rows := capture.rowsOf(p.Key); len(rows) > 0 {
				seen[p.Key], starts = true, append(starts, flowStart{record.Time, rows[:min(len(rows), clockRows)]})
			}
			if len(starts) == limit {
				return enough
			}
			return nil
		})
		if errors.Is(err, enough) {
			return nil
		}
		return err
	})
	return starts, err
}

// findZone has each flow vote for the readings and zones under which one of its rows begins with it.
func findZone(readings []labelClock, starts []flowStart) (best labelClock, found bool) {
	var bestSkews []time.Duration
	var bestScore float64
	for _, reading := range readings {
		skews := map[time.Duration][]time.Duration{} // by zone, one for each flow
		nearest := map[time.Duration]time.Duration{}
		for _, start := range starts {
			clear(nearest)
			for _, row := range start.rows {
				clock := reading
				clock.offset = clock.lead(&row.rowTime, start.at).Round(zoneStep)
				skew := clock.lead(&row.rowTime, start.at)
				if before, seen := nearest[clock.offset]; row.precision > 0 && clock.offset.Abs() <= maxZone &&
					skew.Abs() <= maxSkew && (!seen || skew.Abs() < before.Abs()) {
					nearest[clock.offset] = skew
				}
			}
			for zone, skew := range nearest {
				skews[zone] = append(skews[zone], skew)
			}
		}
		for _, zone := range slices.Sorted(maps.Keys(skews)) {
			// Of zones with equal votes the nearest wins, and of readings the first.
			if score := float64(len(skews[zone])) - zone.Abs().Hours()/100; score > bestScore {
				best, bestSkews, bestScore = reading, skews[zone], score
				best.offset = zone
			}
		}
	}
	if bestSkews == nil {
		return best, false
	}
	// One flow alone cannot tell a clock that is wrong from another use of its 5-tuple.
	const enough = 3
	slices.Sort(bestSkews)
	skew := bestSkews[len(bestSkews)/2]
	agree := slices.DeleteFunc(bestSkews, func(s time.Duration) bool { return (s - skew).Abs() > slack })
	if skew.Abs() > slack && len(agree) < enough {
		return labelClock{}, false
	} else if len(agree) >= enough {
		best.offset += skew
	}
	return best, true
}

// usualOffset is the median distance from a flow to its nearest row.
func usualOffset(readings []labelClock, starts []flowStart) time.Duration {
	bySize := func(a, b time.Duration) int { return cmp.Compare(a.Abs(), b.Abs()) }
	var offsets []time.Duration
	for _, start := range starts {
		var leads []time.Duration
		for _, row := range start.rows {
			for _, reading := range readings[:2] {
				leads = append(leads, reading.lead(&row.rowTime, start.at))
			}
		}
		offsets = append(offsets, slices.MinFunc(leads, bySize))
	}
	slices.Sort(offsets)
	return offsets[len(offsets)/2]
}

func describeOffset(offset time.Duration) string {
	if offset < 0 {
		return fmt.Sprint(offset.Abs().Round(time.Second), " behind")
	}
	return fmt.Sprint(offset.Round(time.Second), " ahead of")
}
