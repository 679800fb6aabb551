package p4rt

import (
	"fmt"
	"slices"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/runtime/device"
)

// modelTable turns the rows of an IR table into entries and back. The first
// key is the bank. How a target lays out a row shows in its action:
//
//	Ranges    the ranges are the other keys, and the row's number the one parameter
//	Weights   either "plus" and "minus", each with a lane per cell, lane 0 lowest,
//	          and further such pairs if the lanes fill several words;
//	          or a parameter per cell, with the sign in its top bit
//	others    a parameter per cell
type modelTable struct {
	*table
	shape ir.Table
	// The pairs of plus and minus, if any, with the lanes of a full pair and their width.
	pairs, perPair, width int
}

func (s *schema) modelTable(shape ir.Table) (*modelTable, error) {
	name := s.prefix + "model." + shape.Name
	t := &modelTable{table: s.byName[name], shape: shape}
	keys, parameters := len(shape.Keys), shape.Lanes
	if shape.Kind == ir.Ranges {
		keys, parameters = shape.Lanes/2, 1
	} else if t.table != nil && t.findPairs() {
		parameters = 2 * t.pairs
	}
	if !t.has(1+keys, parameters) {
		return nil, fmt.Errorf("the program's table %s is missing or was changed", name)
	}
	return t, nil
}

// findPairs reports whether the action takes a row as words of plus and minus.
func (t *modelTable) findPairs() bool {
	parameters, bits := t.action.GetParams(), 0
	if len(parameters) < 2 || parameters[0].GetName() != "plus" {
		return false
	}
	for i := 0; i < len(parameters); i += 2 {
		bits += t.parameterBits(i)
	}
	if t.width = bits / t.shape.Lanes; t.width == 0 || t.parameterBits(0) < t.width {
		return false
	}
	t.perPair = t.parameterBits(0) / t.width
	t.pairs = (t.shape.Lanes + t.perPair - 1) / t.perPair
	return true
}

func (t *modelTable) parameterBits(parameter int) int {
	return int(t.action.GetParams()[parameter].GetBitwidth())
}

func (t *modelTable) encode(bank device.Bank, index int, row ir.Row) *p4v1.TableEntry {
	if t.shape.Kind == ir.Ranges {
		return t.with(t.rangeEntry(bank, row), uint64(index))
	}
	if t.pairs > 0 {
		words := make([][]byte, 0, 2*t.pairs)
		for cells := range slices.Chunk(row, t.perPair) {
			words = append(words, t.magnitudes(cells, 1), t.magnitudes(cells, -1))
		}
		return t.withBytes(t.keyEntry(bank, index), words...)
	}
	cells := make([]uint64, len(row))
	for i, cell := range row {
		if cells[i] = uint64(cell); cell < 0 {
			cells[i] = 1<<(t.parameterBits(i)-1) | uint64(-cell)
		}
	}
	return t.with(t.keyEntry(bank, index), cells...)
}

func (t *modelTable) keyEntry(bank device.Bank, index int) *p4v1.TableEntry {
	keys := []uint64{uint64(bank)}
	for _, key := range t.shape.KeysOf(index) {
		keys = append(keys, uint64(key))
	}
	return t.entry(keys...)
}

// rangeEntry pads the bounds to the key's width, since BMv2 takes a range of
// all ones in the bytes sent for the full range, which must be left out.
func (t *modelTable) rangeEntry(bank device.Bank, row ir.Row) *p4v1.TableEntry {
	entry := t.entry(uint64(bank))
	entry.Priority = 1
	for i, field := range t.info.GetMatchFields()[1:] {
		if low, high := row[2*i], row[2*i+1]; low > 0 || high < t.shape.Largest() {
			bounds := &p4v1.FieldMatch_Range{Low: padded(uint64(low), field.GetBitwidth()), High: padded(uint64(high), field.GetBitwidth())}
			entry.Match = append(entry.Match, &p4v1.FieldMatch{FieldId: field.GetId(), FieldMatchType: &p4v1.FieldMatch_Range_{Range: bounds}})
		}
	}
	return entry
}

// magnitudes packs the cells that have the given sign.
func (t *modelTable) magnitudes(row ir.Row, sign int64) []byte {
	word, width := make([]byte, (len(row)*t.width+7)/8), t.width
	for lane, cell := range row {
		bits := uint64(max(0, sign*cell)) << (lane * width % 8)
		for at := len(word) - 1 - lane*width/8; bits != 0 && at >= 0; at, bits = at-1, bits>>8 {
			word[at] |= byte(bits)
		}
	}
	return trimmed(word)
}

func laneOf(word []byte, lane, width int) int64 {
	end := max(0, len(word)-lane*width/8)
	return int64(number(word[max(0, end-8):end]) >> (lane * width % 8) & (1<<width - 1))
}

// index returns the row that an entry is, or -1 if no packet can reach it.
func (t *modelTable) index(entry *rawEntry) int {
	index := 0
	for i, values := range t.shape.Keys {
		key := t.rawKey(entry, 1+i)
		if t.shape.Kind == ir.Ranges {
			key = number(t.rawParameter(entry, 0))
		}
		if key >= uint64(values) {
			return -1
		}
		index = index*values + int(key)
	}
	return index
}

func (t *modelTable) decode(entry *rawEntry) ir.Row {
	row := make(ir.Row, t.shape.Lanes)
	switch {
	case t.shape.Kind == ir.Ranges:
		for i := range len(row) / 2 {
			row[2*i+1] = t.shape.Largest()
			if r, ok := find(entry.keys, 1+i, t.info.GetMatchFields()[1+i].GetId()); ok {
				row[2*i], row[2*i+1] = int64(number(r.value)), int64(number(r.high))
			}
		}
	case t.pairs > 0:
		for pair := range t.pairs {
			plus, minus, cells := t.rawParameter(entry, 2*pair), t.rawParameter(entry, 2*pair+1), row[pair*t.perPair:]
			for lane := range min(t.perPair, len(cells)) {
				cells[lane] = laneOf(plus, lane, t.width) - laneOf(minus, lane, t.width)
			}
		}
	default:
		for i := range row {
			row[i] = int64(number(t.rawParameter(entry, i)))
			if sign := int64(1) << (t.parameterBits(i) - 1); t.shape.Kind == ir.Weights && row[i]&sign != 0 {
				row[i] = sign - row[i]
			}
		}
	}
	return row
}

func (t *modelTable) rawKey(entry *rawEntry, key int) uint64 {
	field, _ := find(entry.keys, key, t.info.GetMatchFields()[key].GetId())
	return number(field.value)
}

func (t *modelTable) rawParameter(entry *rawEntry, parameter int) []byte {
	field, _ := find(entry.parameters, parameter, t.action.GetParams()[parameter].GetId())
	return field.value
}
