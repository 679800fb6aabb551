package series

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// withUnit is a cell as a dashboard shows it: 1.5 Mb/s, 12 KiB or 3.2 K.
var withUnit = regexp.MustCompile(
	`^([-+]?\d+)(?:([.,])(\d+))?[\s\p{Zs}]*(Mil|Bil|[kKMGTP]i?|m)?` +
		`((?:[bB]|bits?|[bB]ytes?|p|pkts?|packets)(?:/s|ps)?|%)?$`)

var prefixes = map[string]float64{
	"": 1, "m": 1e-3, "k": 1e3, "K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15, "Mil": 1e6, "Bil": 1e9,
	"ki": 1 << 10, "Ki": 1 << 10, "Mi": 1 << 20, "Gi": 1 << 30, "Ti": 1 << 40, "Pi": 1 << 50,
}

// number reads a cell, in its unit without the prefix if it has one.
func (t *table) number(column int) (float64, error) {
	value, err := t.rows.Number(column)
	if err == nil {
		return value, t.keepUnit(column, value, "")
	}
	parts := withUnit.FindStringSubmatch(t.rows.Text(column))
	if parts == nil || parts[4]+parts[5] == "" {
		return 0, err
	}
	if parts[2] == "," && len(parts[3]) == 3 {
		return 0, t.rows.CellError(column, "may have a decimal comma or a thousands separator; export it unformatted")
	}
	t.notes.add(unitsNote, t.rows.Line(), noPort)
	value, _ = strconv.ParseFloat(parts[1]+"."+parts[3], 64) // too many digits give an infinity, which is refused
	if value *= prefixes[parts[4]]; math.Abs(value-math.Round(value)) < 1e-12*value {
		value = math.Round(value)
	}
	return value, t.keepUnit(column, value, strings.Replace(parts[5], "ps", "/s", 1))
}

// keepUnit fails where a column changes its unit. Zero is the same in all.
func (t *table) keepUnit(column int, value float64, unit string) error {
	switch known := t.units[column]; {
	case value == 0:
	case known == nil:
		t.units[column] = new(unit)
	case *known != unit:
		return t.rows.CellError(column, "is in another unit than the cells above")
	}
	return nil
}
