package csvin

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
)

// The start of a file decides how it is read.
const (
	sampleBytes = 1 << 20
	sampleRows  = 200
)

// dialect is how one file is written.
type dialect struct {
	delimiter rune
	decimal   byte // 0 if the file does not show it
	width     int
	headless  bool

	start, linesBefore int // of the table, below any title
}

func (d dialect) reader(source io.Reader) *csv.Reader {
	r := csv.NewReader(source)
	r.Comma, r.FieldsPerRecord = d.delimiter, -1
	r.TrimLeadingSpace = d.delimiter != '\t' // or it would swallow empty cells
	return r
}

type sampleRow struct {
	cells []string
	start int
}

// sniff finds the delimiter under which the most rows are equally wide. A comma
// comes last, because it may also be the decimal mark.
func sniff(sample []byte) (dialect, error) {
	if bytes.IndexByte(sample, 0) >= 0 {
		return dialect{}, errors.New("this is not text; save the table as CSV, in UTF-8")
	}
	var best dialect
	bestSupport := -1
	for _, delimiter := range ";\t|," {
		d := dialect{delimiter: delimiter}
		if support := d.fit(sample); support > bestSupport {
			best, bestSupport = d, support
		}
	}
	if bestSupport < 0 {
		return dialect{}, errors.New("the file holds no table")
	}
	// Spaces also occur in names, dates and numbers, so they are the last resort.
	spaced := dialect{delimiter: ' '}
	if bestSupport <= 1 && !slices.ContainsFunc(best.parse(sample), hasNumber) && spaced.fit(sample) > 0 && slices.ContainsFunc(spaced.parse(sample), onlyNumbers) {
		best = spaced
	}
	best.linesBefore = bytes.Count(sample[:best.start], []byte("\n"))
	return best, nil
}

func hasNumber(row sampleRow) bool   { return numbers(row.cells) > 0 }
func onlyNumbers(row sampleRow) bool { return numbers(row.cells) == filled(row.cells) }

// peekToNumber returns whole lines, up to the first that ends a table with a number.
func peekToNumber(text *bufio.Reader) (sample []byte, err error) {
	for lines := 0; err == nil && len(sample) < sampleBytes && lines < sampleRows; {
		if sample, err = text.Peek(len(sample) + 1); err != nil || sample[len(sample)-1] != '\n' {
			continue
		}
		lines++
		if d, err := sniff(sample); err == nil && slices.ContainsFunc(d.parse(sample), hasNumber) {
			break
		}
	}
	return sample, err
}

// fit completes a dialect that has its delimiter, and returns how many rows speak for it.
func (d *dialect) fit(sample []byte) (support int) {
	rows := d.parse(sample)
	if len(rows) == 0 {
		return -1
	}
	rowsOfWidth := map[int]int{}
	for _, row := range rows {
		width := len(row.cells)
		if rowsOfWidth[width]++; rowsOfWidth[width] >= rowsOfWidth[d.width] {
			d.width = width
		}
	}
	first := d.findHeader(rows)
	d.start, d.headless = rows[first].start, numbers(rows[first].cells) == filled(rows[first].cells)
	d.decimal = decimalMark(rows[first:], d.delimiter)
	// Pairs of numbers below a single name are one column with decimal commas.
	if d.width == 1 || d.delimiter == ',' && d.width == 2 && d.headless && first > 0 {
		return 0
	}
	return rowsOfWidth[d.width]
}

func (d *dialect) parse(sample []byte) (rows []sampleRow) {
	r := d.reader(bytes.NewReader(sample))
	r.LazyQuotes = true // a title is free text
	for len(rows) < sampleRows {
		start := int(r.InputOffset())
		cells, err := r.Read()
		if err != nil {
			break
		}
		if filled(cells) > 0 {
			rows = append(rows, sampleRow{cells, start})
		}
	}
	return rows
}

// findHeader returns the index of the first row that is no title.
func (d *dialect) findHeader(rows []sampleRow) int {
	if d.width == 1 {
		return max(0, slices.IndexFunc(rows, hasNumber)-1)
	}
	// A spreadsheet pads a title to the width of the table.
	isTitle := func(cells []string) bool { return filled(cells[1:]) == 0 || 2*filled(cells) < d.width }
	first := slices.IndexFunc(rows, func(row sampleRow) bool { return len(row.cells) == d.width && !isTitle(row.cells) })
	if first > 0 && numbers(rows[first].cells) > 0 && !isTitle(rows[first-1].cells) {
		return first - 1 // a header of another width than its rows
	}
	return max(0, first)
}
