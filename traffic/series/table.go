package series

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wiresum/wiresum/internal/csvin"
)

// A table is a file with a row for each reading.
type table struct {
	rows    *csvin.Reader
	name    string
	options Options

	timeName    string
	timeColumns []int // none, one, or a date and a time of day
	calendar    calendar
	ports       []string
	columns     []int // of the ports
	labels      []label
	units       []*string // by column

	count   int  // the rows read
	resumed bool // no row has yet been newer than the cursor
	notes   notes
}

// A label is a column that has a word in its first row, and so is no port.
type label struct {
	column, line int
	word         string
}

func isWord(cell string) bool {
	first, _ := utf8.DecodeRuneInString(cell)
	return unicode.IsLetter(first) && !isMissing(cell)
}

// A reading is a row as it stands in the file.
type reading struct {
	line   int
	time   instant
	words  []string // of the labels
	values []float64
	rests  []float64 // what float64 drops of counts above 2^53, if there are any
}

func (r *reading) setCount(port int, count uint64) {
	if r.values[port] = float64(count); count > 1<<53 {
		if r.rests == nil {
			r.rests = make([]float64, len(r.values))
		}
		const low = 1<<11 - 1
		r.values[port], r.rests[port] = float64(count&^low), float64(count&low)
	}
}

func (r *reading) rest(port int) float64 {
	if r.rests == nil {
		return 0
	}
	return r.rests[port]
}

func emptyTable(rows *csvin.Reader, name string, options Options) (*table, error) {
	if options.DateOrder != "" && options.DateOrder != dayFirst && options.DateOrder != monthFirst {
		return nil, fmt.Errorf("there is no date order %.40q; choose %s or %s", options.DateOrder, dayFirst, monthFirst)
	}
	if options.Rows < 0 || options.Survey < 0 {
		return nil, fmt.Errorf("cannot read %d rows", min(options.Rows, options.Survey))
	}
	options.Survey = cmp.Or(options.Survey, 200)
	t := &table{rows: rows, name: name, options: options, units: make([]*string, len(rows.Columns))}
	t.calendar.order = options.DateOrder
	if !rows.Next() {
		return nil, cmp.Or(rows.Err(), fmt.Errorf("%s: there are no rows below the header", name))
	}
	return t, nil
}

// newTable moves to the first row, which helps to tell the columns apart.
func newTable(rows *csvin.Reader, name string, options Options) (*table, error) {
	t, err := emptyTable(rows, name, options)
	if err != nil {
		return nil, err
	}
	skipped := make([]bool, len(rows.Columns))
	for _, name := range options.Ignore {
		column, err := rows.Column(name)
		if err != nil {
			return nil, err
		}
		skipped[column] = true
	}
	if err := t.findTime(skipped); err != nil {
		return nil, err
	}
	for column, name := range rows.Columns {
		switch {
		case skipped[column] || slices.Contains(t.timeColumns, column):
		case isWord(rows.Text(column)) || t.isKey(column):
			t.labels = append(t.labels, label{column, rows.Line(), strings.Clone(rows.Text(column))})
			t.notes.add(textNote, rows.Line(), noPort)
		case name == "" && column > 0 && rows.Text(column) != "":
			return nil, rows.Errorf("column %d has a value, but no name in the header", column+1)
		case name != "": // the first column, without one, numbers the rows
			if name, err = rows.ColumnName(column); err != nil {
				return nil, err
			}
			t.ports, t.columns = append(t.ports, name), append(t.columns, column)
		}
	}
	if n := len(t.labels); len(t.ports) == 0 && n > 0 {
		return nil, rows.CellError(t.labels[n-1].column, "is not a number, which leaves 0 columns of ports")
	}
	if len(t.ports) == 0 || len(t.ports) > MaxPorts {
		return nil, fmt.Errorf("%s: there are %d columns of ports, and must be 1 to %d", name, len(t.ports), MaxPorts)
	}
	return t, nil
}

var (
	// timeName fits a column of times wherever it stands, and firstName the first column.
	timeName  = regexp.MustCompile(`(?i)^_?(time|time.?stamp|date|date.?time|window.?(start|end))([\W_]+(utc|s|sec|seconds|ms|us|ns)\W*)?$`)
	firstName = regexp.MustCompile(`(?i)^t$|^t[\W_]+[mun]?s\W*$|(^|[\W_])(time|timestamp|timestep|unixtime|date|datetime|ts|epoch|step|tick|window|windowid|interval|index|sample|seconds?|minute|hour|day)($|[\W_])`)
)

func (t *table) findTime(skipped []bool) (err error) {
	rows, column := t.rows, -1
	switch wanted := t.options.TimeColumn; wanted {
	case None:
	case "":
		for i, name := range slices.Backward(rows.Columns) {
			// A column of dates outranks one that only has the name.
			named := timeName.MatchString(name) || i == 0 && firstName.MatchString(name)
			if !skipped[i] && (t.isDate(i) || named && (column < 0 || !t.isDate(column))) {
				column = i
			}
		}
	default:
		column, err = rows.Column(wanted)
	}
	if err != nil || column < 0 {
		return err
	}
	if _, isDate := splitDate(rows.Columns[column]); isDate && t.isDate(column) {
		return fmt.Errorf("%s: the first row has the date %.40q; add a header above it that names the columns", t.name, rows.Columns[column])
	}
	t.timeName, t.timeColumns = cmp.Or(rows.Columns[column], "time"), []int{column}
	if next := column + 1; next < len(skipped) && !skipped[next] && t.isDate(column) && !strings.Contains(rows.Text(column), ":") && t.isDate(next) {
		t.timeColumns = append(t.timeColumns, next)
	}
	return nil
}

// isKey reports whether a column names ports as 1/0/1 or 10.0.0.1 does, or is the one that names a series.
func (t *table) isKey(column int) bool {
	name, cell := t.rows.Columns[column], t.rows.Text(column)
	if !keyName.MatchString(name) || len(t.rows.Columns) < 3 || isMissing(cell) {
		return false
	}
	_, err := t.rows.Number(column)
	return strings.EqualFold(name, "series") || err != nil && !withUnit.MatchString(cell)
}

func (t *table) isDate(column int) bool {
	_, err := t.rows.Number(column)
	_, ok := splitDate(t.rows.Text(column))
	return err != nil && ok
}

// missing are the ways in which tools spell that there is no value.
var missing = []string{"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", "-", "undefined"}

func isMissing(cell string) bool {
	return len(cell) <= len("undefined") && slices.Contains(missing, strings.ToLower(cell))
}

// read returns the next row, whose date is still text, or io.EOF.
func (t *table) read() (r reading, err error) {
	if t.count > 0 && (t.count == t.options.Rows || !t.rows.Next()) {
		return r, cmp.Or(t.rows.Err(), io.EOF)
	}
	t.count++
	var words []string
	for _, l := range t.labels {
		words = append(words, strings.Map(printable, strings.Clone(t.rows.Text(l.column))))
		if _, err := t.rows.Number(l.column); err == nil && !keyName.MatchString(t.rows.Columns[l.column]) {
			return r, t.rows.CellError(l.column, fmt.Sprintf("is a number, but %.60q on line %d is not; mend that, or leave the column out with --ignore", l.word, l.line))
		}
	}
	if r, err = t.readValues(); err != nil || len(t.timeColumns) == 0 {
		return r, err
	}
	r.words = words
	r.time, err = t.readTime()
	return r, err
}

func printable(c rune) rune {
	if unicode.IsControl(c) {
		return ' '
	}
	return c
}

func (t *table) readValues() (reading, error) {
	r := reading{line: t.rows.Line(), values: make([]float64, len(t.columns))}
	for port, column := range t.columns {
		cell := t.rows.Text(column)
		if isMissing(cell) {
			r.values[port] = math.NaN()
			continue
		}
		if count, err := strconv.ParseUint(cell, 10, 64); err == nil && t.keepUnit(column, float64(count), "") == nil {
			r.setCount(port, count)
			continue
		}
		value, err := t.number(column)
		switch {
		case err != nil && isWord(cell) && !isCODES(t.rows):
			return r, fmt.Errorf("%w; if it is no port, leave it out with --ignore", err)
		case err != nil:
			return r, err
		case math.Abs(value) > MaxValue:
			return r, t.rows.CellError(column, fmt.Sprintf("is beyond ±%g", MaxValue))
		}
		r.values[port] = value
	}
	return r, nil
}

func (t *table) readTime() (instant, error) {
	column := t.timeColumns[0]
	cell := t.rows.Text(column)
	if len(t.timeColumns) == 2 {
		return instant{text: cell + " " + t.rows.Text(t.timeColumns[1])}, nil
	}
	if _, isDate := splitDate(cell); isDate {
		return instant{text: strings.Clone(cell)}, nil
	}
	at, err := t.rows.Number(column)
	switch {
	case err != nil && strings.Trim(cell, "0123456789.,") == "":
		return instant{}, err
	case err != nil || math.Abs(at) > MaxValue:
		return instant{}, t.rows.CellError(column, "is neither a number nor a date such as 2024-01-31 23:59:00")
	case at > 1<<53 && strings.Trim(cell, "0123456789") == "":
		return instant{kind: number, at: at, text: strings.Clone(cell)}, nil
	}
	return instant{kind: number, at: at, text: strconv.FormatFloat(at, 'f', -1, 64)}, nil
}

// date completes the time of a reading.
func (t *table) date(r *reading) (err error) {
	if r.time.kind == untimed && r.time.text != "" {
		text := r.time.text
		if r.time, err = t.calendar.parse(text); err != nil {
			return fmt.Errorf("%s:%d: column %.60q: %.60q %w", t.name, r.line, t.timeName, text, err)
		}
	}
	return nil
}

// begin readies a cursor for the table.
func (t *table) begin(c *Cursor) error {
	tracks := make([]track, len(t.ports))
	if names := t.options.Counters; len(names) > 0 && !slices.Equal(names, []string{None}) {
		if slices.Equal(names, []string{All}) {
			names = nil
		}
		counters, err := Choose(t.ports, names)
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		for _, port := range counters {
			tracks[port].Counter = true
		}
	}
	switch t.resumed = len(c.Ports) > 0; {
	case !t.resumed:
		c.Ports = tracks
	case len(c.Ports) != len(tracks):
		return fmt.Errorf("%s: there are %d ports, and the saved state has %d", t.name, len(tracks), len(c.Ports))
	case len(t.options.Counters) > 0 && !slices.EqualFunc(c.Ports, tracks, func(a, b track) bool { return a.Counter == b.Counter }):
		return fmt.Errorf("%s: the saved state takes other columns for counters", t.name)
	case c.Kind == daytime:
		t.calendar.last = c.Time
	}
	return nil
}

func (t *table) advance(c *Cursor, r reading) ([]Step, error) {
	if t.resumed && r.time.kind != untimed && r.time.kind == c.Kind && r.time.at <= c.Time {
		t.notes.add(seenNote, r.line, noPort)
		return nil, nil
	}
	t.resumed = false
	steps, err := c.advance(r, &t.notes)
	if err != nil {
		return nil, fmt.Errorf("%s:%d: column %.60q: %w", t.name, r.line, t.timeName, err)
	}
	return steps, nil
}
