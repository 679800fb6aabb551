// Package csvout writes CSV in which users' text stays text, in a spreadsheet too.
package csvout

import (
	"encoding/csv"
	"io"
	"strconv"
	"strings"
)

// Writer builds rows a cell at a time. It buffers, so end with Flush.
type Writer struct {
	csv *csv.Writer
	row []string
}

// New returns a writer whose first row names the columns.
func New(w io.Writer, columns ...string) *Writer {
	out := &Writer{csv: csv.NewWriter(w)}
	_ = out.Text(columns...).EndRow() // the buffer keeps an error for the next call
	return out
}

// Text adds cells of text. One that a spreadsheet would take for a formula gets
// an apostrophe in front.
func (w *Writer) Text(cells ...string) *Writer {
	for _, cell := range cells {
		if trimmed := strings.TrimLeft(cell, " \t\r\n"); len(trimmed) > 1 && strings.Contains("=+-@", trimmed[:1]) {
			cell = "'" + cell
		}
		w.row = append(w.row, cell)
	}
	return w
}

// Int adds a number.
func (w *Writer) Int(n int64) *Writer {
	w.row = append(w.row, strconv.FormatInt(n, 10))
	return w
}

// Bool adds true or false.
func (w *Writer) Bool(b bool) *Writer { return w.Text(strconv.FormatBool(b)) }

// EndRow writes the cells added since the last row.
func (w *Writer) EndRow() error {
	row := w.row
	w.row = row[:0]
	return w.csv.Write(row)
}

// Flush writes what is buffered.
func (w *Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}
