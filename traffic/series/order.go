package series

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// keyName fits a column that says whose values a row has.
var keyName = regexp.MustCompile(
	`(?i)^_?(series|metric|field|name|port|link|interface|iface|if|device|host|instance|switch|router)` +
		`[\W_]?(name|id|index|descr|no)?$`)

// arrange returns a row for each time, oldest first.
func (t *table) arrange(readings []reading) ([]reading, error) {
	if t.timeName == "" || len(readings) < 2 {
		return readings, nil
	}
	byTime := func(a, b reading) int { return cmp.Compare(a.time.at, b.time.at) }
	times := map[float64]bool{}
	for _, r := range readings {
		times[r.time.at] = true
	}
	if shared := 4*len(times) <= 3*len(readings); t.findKeys(readings, shared) {
		if sorted := slices.SortedStableFunc(slices.Values(readings), byTime); shared || takeTurns(sorted) {
			return t.pivot(sorted, readings)
		}
	}
	if byTime(readings[0], readings[len(readings)-1]) > 0 &&
		slices.IsSortedFunc(readings, func(a, b reading) int { return byTime(b, a) }) {
		slices.Reverse(readings)
		t.notes.add(reversedNote, 0, noPort)
	}
	return readings, nil
}

// takeTurns tells ports that are polled in turn from one port whose name changes now and then.
func takeTurns(sorted []reading) bool {
	turns, keys := 0, map[string]bool{}
	for i, r := range sorted {
		if keys[r.key()] = true; i > 0 && r.key() != sorted[i-1].key() {
			turns++
		}
	}
	return turns == 0 || turns >= max(len(keys), len(sorted)/4)
}

// findKeys reports whether a row has the values of one port, and then leaves in its words only what names that port.
// Any word may do so where rows share their times, and otherwise only one under a name such as "interface".
func (t *table) findKeys(readings []reading, timesShared bool) bool {
	var names []string
	for _, l := range t.labels {
		names = append(names, t.rows.Columns[l.column])
	}
	for port := len(t.ports) - 1; port >= 0 && timesShared; port-- {
		if len(t.ports) > 1 && keyName.MatchString(t.ports[port]) { // such as ifIndex
			for i := range readings {
				r := &readings[i]
				r.words, r.values = append(r.words, strconv.FormatFloat(r.values[port], 'f', -1, 64)),
					without(r.values, port)
				r.rests = without(r.rests, port)
			}
			names, t.ports = append(names, t.ports[port]), without(t.ports, port)
		}
	}
	named := slices.ContainsFunc(names, keyName.MatchString)
	var keys, varying []int
	for i, name := range names {
		if keyName.MatchString(name) || timesShared && !named {
			keys = append(keys, i)
		}
		varies := slices.ContainsFunc(readings, func(r reading) bool { return r.words[i] != readings[0].words[i] })
		if varies && slices.Contains(keys, i) {
			varying = append(varying, i)
		}
	}
	if varying == nil && len(keys) == 1 && len(t.ports) == 1 && strings.EqualFold(t.ports[0], "value") {
		varying = keys // one series, which is still called by its name
	}
	for i := range readings {
		var words []string
		for _, key := range varying {
			words = append(words, readings[i].words[key])
		}
		readings[i].words = words
	}
	return varying != nil
}

func without[T any](list []T, i int) []T {
	if list == nil {
		return nil
	}
	return slices.Delete(list, i, i+1)
}

// pivot joins the rows of all ports that are within half a step of each other, since a poller asks them in turn.
func (t *table) pivot(sorted, asWritten []reading) ([]reading, error) {
	places, columns := map[string]int{}, t.ports
	t.ports = nil
	for _, r := range asWritten {
		if _, known := places[r.key()]; known {
			continue
		}
		places[r.key()] = len(t.ports)
		for _, column := range columns {
			if len(columns) == 1 {
				t.ports = append(t.ports, r.key())
			} else {
				t.ports = append(t.ports, r.key()+"/"+column)
			}
		}
	}
	if len(t.ports) > MaxPorts {
		return nil, fmt.Errorf("%s: the rows name %d ports, over the limit of %d", t.name, len(t.ports), MaxPorts)
	}
	t.notes.drop(textNote)
	t.notes.add(longNote, 0, noPort)
	var joined []reading
	step, last := usualStep(sorted), map[string]reading{}
	for _, r := range sorted {
		before, seen := last[r.key()]
		if last[r.key()] = r; seen && before.time.at == r.time.at {
			if !slices.EqualFunc(before.values, r.values, same) {
				return nil, fmt.Errorf("%s:%d: %.60q has other values for %s on line %d",
					t.name, r.line, r.key(), r.time.text, before.line)
			}
			t.notes.add(repeatedNote, r.line, noPort)
			continue
		}
		if n := len(joined); n == 0 || r.time.at > joined[n-1].time.at+step/2 || seen &&
			before.time.at >= joined[n-1].time.at {
			if n*len(t.ports) > 1<<16+20*len(sorted)*len(columns) {
				return nil, fmt.Errorf("%s: most ports lack most times; were they polled at different times?", t.name)
			}
			joined = append(joined, reading{line: r.line, time: r.time,
				values: slices.Repeat([]float64{math.NaN()}, len(t.ports))})
		}
		row := &joined[len(joined)-1]
		if copy(row.values[places[r.key()]:], r.values); r.rests != nil {
			row.rests = append(row.rests, make([]float64, len(row.values)-len(row.rests))...)
			copy(row.rests[places[r.key()]:], r.rests)
		}
	}
	return joined, nil
}

func (r *reading) key() string { return strings.Join(r.words, "/") }

// usualStep returns the median time between two rows of one port.
func usualStep(sorted []reading) float64 {
	steps, last := []float64{}, map[string]float64{}
	for _, r := range sorted {
		if at, seen := last[r.key()]; seen && r.time.at > at {
			steps = append(steps, r.time.at-at)
		}
		last[r.key()] = r.time.at
	}
	slices.Sort(steps)
	return append(steps, 0)[len(steps)/2]
}
