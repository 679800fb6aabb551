// Package series reads the traffic of ports over time: a table, the export of
// a monitoring tool, or the router samples of the CODES simulator. It turns their
// rows into even steps of traffic, and notes what that took.
package series

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wiresum/wiresum/internal/csvin"
)

// Limits of a series.
const (
	MaxPorts = 1 << 14
	MaxValue = 1e30
)

// Options say what a file cannot. The zero Options suit most.
type Options struct {
	// TimeColumn names the column of times, or is None. By default it is found.
	TimeColumn string
	// Ignore names columns that are neither times nor ports.
	Ignore []string
	// DateOrder is "dmy" or "mdy", for dates such as 01/02/2024.
	DateOrder string
	// Counters names the cumulative columns, or is All or None. By default they are found.
	Counters []string
	// Rows, if positive, is how many rows to read.
	Rows int
	// Survey is how many steps at the start decide the length of a step and which
	// columns are counters. No later value changes an earlier step. The default is 200.
	Survey int
	// Growing says that Read's cursor will be kept, and the file may be read again
	// when it is longer. Nothing is then settled on a part of a row or of the survey.
	Growing bool
}

// Words that stand for columns in Options.
const (
	All  = "all"
	None = "none"
)

// Step is the traffic of each port in one interval. NaN is a missing value.
type Step struct {
	Time    string // spelt one way whatever the file's; empty without a time column
	Values  []float64
	Skipped int // the steps before it, in a gap too long to get steps of its own
}

// Series is a file that has been read.
type Series struct {
	Name       string
	TimeColumn string // or empty
	Ports      []string
	Steps      []Step
	Notes      []Note
}

// Column returns the values of one port.
func (s *Series) Column(port int) []float64 {
	values := make([]float64, len(s.Steps))
	for t, step := range s.Steps {
		values[t] = step.Values[port]
	}
	return values
}

// Range returns the distance from a port's least value to its greatest.
func (s *Series) Range(port int) float64 {
	values := slices.DeleteFunc(s.Column(port), math.IsNaN)
	if len(values) == 0 {
		return 0
	}
	return slices.Max(values) - slices.Min(values)
}

// Choose returns the indices of the named ports, or of all if none is named.
// Letter case counts only where it tells two ports apart.
func Choose(ports, names []string) ([]int, error) {
	exact, alike := map[string]int{}, map[string][]int{}
	var chosen []int
	for i, port := range ports {
		exact[port], alike[strings.ToLower(port)] = i, append(alike[strings.ToLower(port)], i)
		if len(names) == 0 {
			chosen = append(chosen, i)
		}
	}
	taken := map[int]bool{}
	for _, name := range names {
		i, ok := exact[name]
		if found := alike[strings.ToLower(strings.TrimSpace(name))]; !ok && len(found) == 1 {
			i, ok = found[0], true
		}
		if !ok {
			return nil, fmt.Errorf("there is no port %.60q among %.40q%s", name, ports[:min(6, len(ports))], andMore(len(ports)-6))
		}
		if !taken[i] {
			chosen, taken[i] = append(chosen, i), true
		}
	}
	return chosen, nil
}

func andMore(count int) string {
	if count <= 0 {
		return ""
	}
	return fmt.Sprintf(" and %d more", count)
}

// ReadFile is Read for the file at path.
func ReadFile(path string, options Options, cursor *Cursor) (*Series, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return Read(file, path, options, cursor)
}

// Read reads a whole series. It moves the cursor to the end; if that has been
// somewhere before, the rows up to its time are passed over.
func Read(source io.Reader, name string, options Options, cursor *Cursor) (*Series, error) {
	t, readings, err := readWhole(source, name, options)
	if err != nil {
		return nil, err
	}
	if err := t.begin(cursor); err != nil {
		return nil, err
	}
	findCounters := len(options.Counters) == 0 && !t.resumed
	if cursor.Interval == 0 {
		cursor.survey(readings, t.options.Survey, findCounters)
	}
	if t.resumed && t.timeName == "" {
		for _, r := range readings {
			t.notes.add(untimedNote, r.line, noPort)
		}
	}
	s := &Series{Name: name, TimeColumn: t.timeName, Ports: t.ports}
	for _, r := range readings {
		steps, err := t.advance(cursor, r)
		if err != nil {
			return nil, err
		}
		s.Steps = append(s.Steps, steps...)
	}
	if options.Growing && findCounters && len(s.Steps) < t.options.Survey {
		return nil, fmt.Errorf("%s: %d steps cannot show which columns are counters; wait for %d, or give --counters with names, all or none", name, len(s.Steps), t.options.Survey)
	}
	for port := range s.Ports {
		if cursor.Ports[port].Counter {
			t.notes.add(counterNote, 0, port)
		} else {
			t.suspect(readings, port)
		}
		if len(s.Steps) > 1 && s.Range(port) == 0 {
			t.notes.add(constantNote, 0, port)
		}
	}
	s.Notes = t.notes.list(t.ports)
	return s, nil
}

func readWhole(source io.Reader, name string, options Options) (*table, []reading, error) {
	data, err := io.ReadAll(transform.NewReader(source, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	text, err := asTable(name, string(data))
	if err != nil {
		return nil, nil, err
	}
	rows, err := csvin.New(strings.NewReader(text), name)
	if err != nil {
		return nil, nil, err
	}
	if isCODES(rows) {
		return readCODES(rows, name, options)
	}
	t, err := newTable(rows, name, options)
	if err != nil {
		return nil, nil, err
	}
	if len(t.labels) > 0 {
		t.options.Rows = 0 // it counts times, and there may be a row for each port
	}
	readings, err := t.readAll()
	if err != nil {
		return nil, nil, err
	}
	ended := strings.HasSuffix(text, "\n") || strings.HasSuffix(text, "\r")
	if last := len(readings) - 1; options.Growing && !ended && t.count != options.Rows {
		t.notes.add(unfinishedNote, readings[last].line, noPort)
		readings = readings[:last]
	}
	readings, err = t.arrange(readings)
	return t, readings[:min(len(readings), cmp.Or(options.Rows, len(readings)))], err
}

// Stream reads a table as it is written, and never waits for more than a row.
// So it can only note the columns that look like counters, and finds gaps only
// after its survey.
type Stream struct {
	table    *table
	cursor   *Cursor
	surveyed []reading
}

// NewStream reads the header and the first row. The cursor is that of Read.
func NewStream(source io.Reader, name string, options Options, cursor *Cursor) (*Stream, error) {
	rows, err := csvin.NewLive(source, name)
	if err != nil {
		return nil, err
	}
	if isCODES(rows) {
		return nil, fmt.Errorf("%s: CODES writes one router after another, which cannot be read as a stream", name)
	}
	t, err := newTable(rows, name, options)
	if err != nil {
		return nil, err
	}
	return &Stream{table: t, cursor: cursor}, t.begin(cursor)
}

// Ports returns the names of the ports.
func (s *Stream) Ports() []string { return s.table.ports }

// Notes returns those of the rows so far.
func (s *Stream) Notes() []Note { return s.table.notes.list(s.table.ports) }

// Next returns the steps that the next row makes: its own, after any that are
// missing before it, or none if the cursor has had it. At the end it returns io.EOF.
func (s *Stream) Next() ([]Step, error) {
	t := s.table
	r, err := t.read()
	if err == nil {
		err = t.date(&r)
	}
	if err != nil {
		return nil, err
	}
	if !s.cursor.Surveyed {
		if s.surveyed = append(s.surveyed, r); len(s.surveyed) >= t.options.Survey {
			for port := range t.ports {
				t.suspect(s.surveyed, port)
			}
			s.cursor.survey(s.surveyed, t.options.Survey, false)
			s.surveyed = nil
		}
	}
	return t.advance(s.cursor, r)
}

// suspect notes a port that may be something else, unless the options have said what it is.
func (t *table) suspect(readings []reading, port int) {
	switch {
	case t.timeName == "" && t.options.TimeColumn == "" && risesEvenly(readings, port):
		t.notes.add(clockNote, 0, port)
	case len(t.options.Counters) == 0 && looksCumulative(readings, port):
		t.notes.add(risingNote, 0, port)
	}
}

func (t *table) readAll() (readings []reading, err error) {
	for {
		r, err := t.read()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		t.calendar.learn(r.time.text)
		readings = append(readings, r)
	}
	for i := range readings {
		if err := t.date(&readings[i]); err != nil {
			return nil, err
		}
	}
	return readings, nil
}
