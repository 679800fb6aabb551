// Package csvin reads the tables that users bring, as spreadsheets and other
// tools save them: with commas, semicolons, tabs, bars or spaces, either decimal
// mark, a byte order mark, any line ending, blank rows, and titles above the header.
// It also reads the logs of Zeek, and JSON with an object on each line.
package csvin

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wiresum/wiresum/internal/unpack"
)

// Limits of a table. The number of rows has none.
const (
	maxRowBytes = 4 << 20
	maxColumns  = 1 << 16
)

// Reader reads a table a row at a time.
type Reader struct {
	// Columns are the cells of the header. Where the table begins with a row
	// of numbers, it has none, and they are "1", "2" and so on.
	Columns []string

	name       string
	closers    []io.Closer
	source     *rowLimit
	rows       rowReader
	dialect    dialect
	headerLine int
	byName     map[string][]int // by folded name
	row        []string
	again      bool // the row is yet to be returned
	err        error
}

// rowReader is what is needed of a csv.Reader.
type rowReader interface {
	Read() ([]string, error)
	FieldPos(field int) (line, column int)
}

// Open opens a file, which may be compressed, and reads its header.
func Open(path string) (*Reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text, err := unpack.Reader(bufio.NewReader(file))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	r, err := New(text, path)
	if err != nil {
		_ = text.Close() // it would repeat the error
		return nil, errors.Join(err, file.Close())
	}
	r.closers = []io.Closer{text, file}
	return r, nil
}

// Close closes the file of a Reader from Open.
func (r *Reader) Close() (err error) {
	for _, closer := range r.closers {
		err = errors.Join(err, closer.Close())
	}
	return err
}

// New reads the header of a table. The name appears in errors.
func New(source io.Reader, name string) (*Reader, error) {
	return start(source, name, func(text *bufio.Reader) ([]byte, error) { return text.Peek(sampleBytes) })
}

// NewLive is New for a table that is still being written. It waits only for
// the first row that has a number, and then for one row at a time.
func NewLive(source io.Reader, name string) (*Reader, error) {
	return start(source, name, peekToNumber)
}

func start(source io.Reader, name string, peek func(*bufio.Reader) ([]byte, error)) (*Reader, error) {
	decoded := transform.NewReader(source, textunicode.BOMOverride(transform.Nop))
	text := bufio.NewReaderSize(&lineFeeds{Reader: decoded}, sampleBytes)
	sample, err := peek(text)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r := &Reader{name: name, source: &rowLimit{Reader: text}, dialect: dialect{decimal: '.'}}
	if r.rows = openLog(sample, r.source); r.rows == nil {
		if r.dialect, err = sniff(sample); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		_, _ = text.Discard(r.dialect.start) // within the sample
		rows := r.dialect.reader(r.source)
		r.rows, rows.ReuseRecord = rows, true
	}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	return r, nil
}

func (r *Reader) readHeader() error {
	r.headerLine = r.dialect.linesBefore + 1
	if r.dialect.headless {
		for column := range r.dialect.width {
			r.Columns = append(r.Columns, fmt.Sprint(column+1))
		}
	} else if r.read() {
		r.headerLine = r.Line()
		for column := range r.row {
			r.Columns = append(r.Columns, r.Text(column))
		}
	}
	if len(r.Columns) > maxColumns {
		return fmt.Errorf("%s:%d: more than the limit of %d columns", r.name, r.headerLine, maxColumns)
	}
	r.index()
	return r.err
}

func (r *Reader) index() {
	r.byName = map[string][]int{}
	for column, name := range r.Columns {
		r.byName[fold(name)] = append(r.byName[fold(name)], column)
	}
}

// SupplyHeader names the columns of a table whose first row was taken for
// its header, and is none. It comes before the first Next.
func (r *Reader) SupplyHeader(columns []string) {
	r.Columns, r.again = columns, !r.dialect.headless
	r.index()
}

// fold makes "Src IP", "src_ip" and "SrcIP" one name.
func fold(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsSpace(c) || strings.ContainsRune("_-.", c) {
			return -1
		}
		return unicode.ToLower(c)
	}, name)
}

// Has reports whether there is a column by one of these names.
func (r *Reader) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(r.byName[fold(name)]) > 0 })
}

// Column returns the index of the column with the first of these names that
// occurs. Case, spaces, dots, hyphens and underscores count only where they
// alone tell two columns apart.
func (r *Reader) Column(names ...string) (int, error) {
	for _, name := range names {
		alike := r.byName[fold(name)]
		same := slices.DeleteFunc(slices.Clone(alike), func(column int) bool { return r.Columns[column] != name })
		switch {
		case len(alike) == 1:
			return alike[0], nil
		case len(same) == 1:
			return same[0], nil
		case len(alike) > 1:
			return 0, fmt.Errorf("%s:%d: columns %d and %d are both called %q; rename one", r.name, r.headerLine, alike[0]+1, alike[1]+1, name)
		}
	}
	if r.dialect.headless {
		return 0, fmt.Errorf("%s:%d: there is no header, so no column %q", r.name, r.headerLine, names[0])
	}
	return 0, fmt.Errorf("%s:%d: there is no column %q in the header, which begins %.40q", r.name, r.headerLine, names[0], r.Columns[:min(4, len(r.Columns))])
}

// Next moves to the next row. When it returns false, check Err.
func (r *Reader) Next() bool {
	for r.read() {
		width := len(r.Columns)
		switch {
		case len(r.row) > width && filled(r.row[width:]) > 0, len(r.row) < width && len(r.row) < named(r.Columns):
			r.err = r.Errorf("%d cells, where the header has %d", len(r.row), width)
			return false
		case r.dialect.headless || !slices.EqualFunc(r.row, r.Columns, func(cell, name string) bool { return clean(cell) == name }):
			return true
		} // and otherwise it is the header again, of files that were joined
	}
	return false
}

// read moves to the next row that is not blank.
func (r *Reader) read() bool {
	if r.again {
		r.again = false
		return true
	}
	for r.err == nil {
		r.source.left = maxRowBytes
		row, err := r.rows.Read()
		switch parse, isParse := errors.AsType[*csv.ParseError](err); {
		case errors.Is(err, io.EOF):
			return false
		case r.source.left <= 0:
			r.err = fmt.Errorf("%s: a row is over the limit of %d MiB; is a quote left open?", r.name, maxRowBytes>>20)
		case isParse:
			r.err = fmt.Errorf("%s:%d: %w", r.name, r.dialect.linesBefore+parse.StartLine, parse.Err)
		case err != nil:
			r.err = fmt.Errorf("%s: %w", r.name, err)
		case filled(row) > 0:
			r.row = row
			return true
		}
	}
	return false
}

// Err returns what ended Next, or nil at the end of the table.
func (r *Reader) Err() error { return r.err }

// Line returns the line of the file on which the current row begins.
func (r *Reader) Line() int {
	line, _ := r.rows.FieldPos(0)
	return r.dialect.linesBefore + line
}

// Errorf returns an error at the current row.
func (r *Reader) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", r.name, r.Line(), fmt.Errorf(format, args...))
}

// CellError returns an error that shows a cell of the current row, and then the problem.
func (r *Reader) CellError(column int, problem string) error {
	return r.Errorf("column %.60q: %.60q %s", r.Columns[column], r.Text(column), problem)
}

// Text returns a cell of the current row, without space around it. It shares
// memory with the whole row.
func (r *Reader) Text(column int) string {
	if column >= len(r.row) {
		return ""
	}
	return clean(r.row[column])
}

// Name returns a copy of a cell that is safe to print.
func (r *Reader) Name(column int) (string, error) {
	name := r.Text(column)
	switch {
	case !utf8.ValidString(name):
		return "", r.CellError(column, "is not UTF-8; save the table in that encoding")
	case strings.ContainsFunc(name, unicode.IsControl):
		return "", r.CellError(column, "has a control character")
	}
	return strings.Clone(name), nil
}

// ColumnName returns a cell of the header, if it is safe to print and no other is the same.
func (r *Reader) ColumnName(column int) (string, error) {
	name := r.Columns[column]
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return "", fmt.Errorf("%s:%d: the name %.60q has a control character or is not UTF-8; save the table in that encoding", r.name, r.headerLine, name)
	}
	_, err := r.Column(name)
	return name, err
}

// clean also drops the apostrophe that keeps a cell from being taken for a formula.
func clean(cell string) string {
	cell = strings.TrimSpace(cell)
	if len(cell) > 2 && cell[0] == '\'' && strings.ContainsAny(cell[1:2], "=+-@") {
		return cell[1:]
	}
	return cell
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if strings.TrimSpace(cell) != "" {
			n++
		}
	}
	return n
}

// named returns the number of columns up to the last that has a name.
func named(columns []string) int {
	n := len(columns)
	for n > 0 && columns[n-1] == "" {
		n--
	}
	return n
}

// rowLimit bounds what one row can read, which encoding/csv does not.
type rowLimit struct {
	io.Reader
	left int
}

func (l *rowLimit) Read(p []byte) (int, error) {
	if l.left <= 0 {
		return 0, io.ErrShortBuffer
	}
	n, err := l.Reader.Read(p)
	l.left -= n
	return n, err
}

// lineFeeds turns CR and CRLF into LF. It never looks ahead, so a live row is not held back.
type lineFeeds struct {
	io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	kept := p[:0]
	for _, c := range p[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !l.afterCR {
			kept = append(kept, c)
		}
		l.afterCR = c == '\r'
	}
	return len(kept), err
}
