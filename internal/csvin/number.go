package csvin

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Number returns a cell of the current row as a finite number. "1,234" is read
// by the decimal mark that other cells show, and is an error if none does.
func (r *Reader) Number(column int) (float64, error) {
	cell := r.Text(column)
	point, pointOK := parse(cell, '.')
	if pointOK && r.dialect.decimal == '.' {
		return point, nil
	}
	switch comma, commaOK := parse(cell, ','); {
	case cell == "":
		return 0, r.Errorf("column %.60q is empty", r.Columns[column])
	case !pointOK && !commaOK:
		return 0, r.CellError(column, "is not a number")
	case !commaOK:
		return point, nil
	case !pointOK || point == comma || r.dialect.decimal == ',':
		return comma, nil
	default:
		return 0, r.CellError(column, fmt.Sprintf("may be %g or %g; save the table with decimal points and commas between cells, without thousands separators", min(point, comma), max(point, comma)))
	}
}

// Whole returns a cell of the current row as an integer from 0 to most. Where
// the table shows no decimal mark, that in "5,245" can only part the thousands.
func (r *Reader) Whole(column int, most uint32) (uint32, error) {
	x, err := r.Number(column)
	if cell := r.Text(column); err != nil && grouped.MatchString(cell) {
		point, _ := parse(cell, '.')
		comma, _ := parse(cell, ',')
		if x, err = point, nil; math.Abs(comma) > math.Abs(point) {
			x = comma
		}
	}
	if err == nil && (x < 0 || x > float64(most) || x != math.Trunc(x)) {
		return 0, r.CellError(column, fmt.Sprintf("is not a whole number from 0 to %d", most))
	}
	return uint32(x), err
}

const separators = ".,' \u00a0\u202f’"

var grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([` + separators + `]\d{3})+$`)

// parse reads a number with this decimal mark, and perhaps thousands separators.
func parse(cell string, decimal byte) (float64, bool) {
	whole, fraction, hasMark := strings.Cut(strings.Replace(cell, "−", "-", 1), string(decimal))
	if strings.ContainsAny(whole, separators) {
		if !grouped.MatchString(whole) {
			return 0, false
		}
		whole = strings.Join(strings.FieldsFunc(whole, func(c rune) bool { return strings.ContainsRune(separators, c) }), "")
	}
	if hasMark {
		whole += "." + fraction
	}
	x, err := strconv.ParseFloat(whole, 64)
	return x, err == nil && !strings.ContainsAny(whole, "xX_") && !math.IsNaN(x) && !math.IsInf(x, 0)
}

func numbers(cells []string) (n int) {
	for _, cell := range cells {
		_, pointOK := parse(clean(cell), '.')
		if _, commaOK := parse(clean(cell), ','); pointOK || commaOK {
			n++
		}
	}
	return n
}

// decimalMark returns the mark that the rows show, or that goes with the
// delimiter, or 0.
func decimalMark(rows []sampleRow, delimiter rune) byte {
	var point, comma, anyComma bool
	for _, row := range rows {
		for _, cell := range row.cells {
			cell = clean(cell)
			_, pointOK := parse(cell, '.')
			_, commaOK := parse(cell, ',')
			// An IPv4 address may pass for thousands, so only a fraction counts.
			point = point || pointOK && !commaOK && strings.Contains(cell, ".")
			comma = comma || commaOK && !pointOK && strings.Contains(cell, ",")
			anyComma = anyComma || commaOK && strings.Contains(cell, ",")
		}
	}
	switch {
	case comma && !point:
		return ','
	case point && !comma, !anyComma && delimiter != ';':
		return '.'
	}
	return 0
}
