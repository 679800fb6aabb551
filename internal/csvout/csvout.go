// Package csvout writes CSV in which users' text stays text, in a spreadsheet
// too. Unlike encoding/csv it needs no string per cell, so it allocates nothing.
package csvout

import (
	"bufio"
	"io"
	"net/netip"
	"strconv"
	"strings"
	"time"
)

// Writer builds rows a cell at a time. It buffers, so end with Flush.
type Writer struct {
	out *bufio.Writer
	row []byte // with a comma after each cell
}

// New returns a writer whose first row names the columns.
func New(w io.Writer, columns ...string) *Writer {
	out := &Writer{out: bufio.NewWriterSize(w, 64<<10)}
	_ = out.Text(columns...).EndRow() // the buffer keeps an error for the next call
	return out
}

// Text adds cells of text, quoted as RFC 4180 asks. One that a spreadsheet would
// take for a formula gets an apostrophe in front.
func (w *Writer) Text(cells ...string) *Writer {
	for _, cell := range cells {
		if isFormula(cell) {
			cell = "'" + cell
		}
		if strings.ContainsFunc(cell, func(r rune) bool { return r == ',' || r == '"' || r == '\r' || r == '\n' }) {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		w.endCell(append(w.row, cell...))
	}
	return w
}

func isFormula(cell string) bool {
	cell = strings.TrimSpace(cell)
	return len(cell) > 1 && strings.ContainsAny(cell[:1], "=+-@")
}

// Int adds a number.
func (w *Writer) Int(n int64) *Writer { return w.endCell(strconv.AppendInt(w.row, n, 10)) }

// Float adds a number, in the fewest digits that read back as it.
func (w *Writer) Float(x float64) *Writer {
	return w.endCell(strconv.AppendFloat(w.row, x, 'g', -1, 64))
}

// Bool adds true or false.
func (w *Writer) Bool(b bool) *Writer { return w.endCell(strconv.AppendBool(w.row, b)) }

// Time adds a time in the form of RFC 3339.
func (w *Writer) Time(t time.Time) *Writer { return w.endCell(t.AppendFormat(w.row, time.RFC3339Nano)) }

// Address adds an IP address, without its zone.
func (w *Writer) Address(a netip.Addr) *Writer { return w.endCell(a.WithZone("").AppendTo(w.row)) }

func (w *Writer) endCell(row []byte) *Writer {
	w.row = row
	w.row = append(w.row, ',')
	return w
}

// EndRow writes the cells added since the last row.
func (w *Writer) EndRow() error {
	_, err := w.out.Write(append(w.row[:max(0, len(w.row)-1)], '\n'))
	w.row = w.row[:0]
	return err
}

// Flush writes what is buffered.
func (w *Writer) Flush() error { return w.out.Flush() }
