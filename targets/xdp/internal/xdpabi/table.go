package xdpabi

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/wiresum/wiresum/compiler/ir"
)

// Table is where a table lies in a bank, and how its rows fill 64-bit words.
//
// A row of ir.Ranges is two words: its least value, and one more than its
// greatest. Zeros are an absent row, and such rows pad the table to a power of
// two. If the key is short, an index follows with the bin of every key.
// Among ir.Nodes too, zeros are an absent row: no node leads to the root.
type Table struct {
	ir.Table
	Offset int `json:"offset"`
	Words  int `json:"words"` // of a row
	// Cells holds the bit of the row at which each lane's magnitude begins.
	// Among ir.Weights the sign is the bit above it, unless the table is Folded.
	Cells []int `json:"cells,omitempty"`
	// Folded means that each word is its positive cells minus its negative
	// cells, so that one addition applies both.
	Folded bool `json:"folded,omitempty"`
}

// RangeWords is the size of a row of ir.Ranges.
const RangeWords = 2

const maxIndexedWidth = 16

// Span returns the power of two at or above the number of rows.
func (t Table) Span() int { return 1 << bits.Len(uint(t.Rows()-1)) }

// Index returns where the index of an ir.Ranges table begins in the bank, and
// the bytes of each entry, which are 0 if there is no index.
func (t Table) Index() (offset, entry int) {
	offset = t.Offset + 8*t.Words*t.Span()
	switch {
	case t.Width > maxIndexedWidth:
		return offset, 0
	case t.Rows() <= 1<<8:
		return offset, 1
	}
	return offset, 2
}

// End returns the offset after the table.
func (t Table) End() int {
	if t.Kind == ir.Ranges {
		offset, entry := t.Index()
		return offset + entry<<t.Width
	}
	return t.Offset + 8*t.Words*t.Rows()
}

func (t Table) row(table []byte, i int) []byte { return table[8*t.Words*i:][:8*t.Words] }

// Write puts all of the table's rows into a bank. A nil row becomes zeros.
func (t Table) Write(bank []byte, rows []ir.Row) { copy(bank[t.Offset:t.End()], t.encode(rows)) }

// Read returns the rows in a bank. If the bytes are not what Write makes of
// them, as after a write that was cut short, every row is absent.
func (t Table) Read(bank []byte) []ir.Row {
	table, rows := bank[t.Offset:t.End()], make([]ir.Row, t.Rows())
	for i := range rows {
		rows[i] = t.decodeRow(t.row(table, i))
	}
	if !bytes.Equal(t.encode(rows), table) {
		clear(rows)
	}
	return rows
}

func (t Table) encode(rows []ir.Row) []byte {
	table := make([]byte, t.End()-t.Offset)
	for i, row := range rows {
		if row != nil && t.Kind == ir.Ranges {
			t.encodeRange(table, i, row)
		} else if row != nil {
			t.encodeCells(t.row(table, i), row)
		}
	}
	return table
}

var le = binary.LittleEndian

func (t Table) encodeRange(table []byte, bin int, row ir.Row) {
	le.PutUint64(t.row(table, bin), uint64(row[0]))
	le.PutUint64(t.row(table, bin)[8:], uint64(row[1]+1))
	offset, entry := t.Index()
	index := table[offset-t.Offset:]
	for key := max(row[0], 0); entry > 0 && key <= min(row[1], t.Largest()); key++ {
		if index[int(key)*entry] = byte(bin); entry == 2 {
			index[2*key+1] = byte(bin >> 8)
		}
	}
}

func (t Table) encodeCells(words []byte, row ir.Row) {
	for lane, at := range t.Cells {
		cell, word := row[lane], words[at/64*8:]
		if cell < 0 && !t.Folded {
			cell = 1<<t.Width | -cell
		}
		le.PutUint64(word, le.Uint64(word)+uint64(cell)<<(at%64))
	}
}

func (t Table) decodeRow(words []byte) ir.Row {
	if t.Kind == ir.Ranges {
		if limit := int64(le.Uint64(words[8:])); limit != 0 {
			return ir.Row{int64(le.Uint64(words)), limit - 1}
		}
		return nil
	}
	if t.Kind == ir.Nodes && bytes.Count(words, []byte{0}) == len(words) {
		return nil
	}
	row := make(ir.Row, t.Lanes)
	for lane, at := range t.Cells {
		word := le.Uint64(words[at/64*8:])
		if shift := at % 64; t.Folded && shift > 0 {
			word += 1 << (shift - 1) // gives back what negative cells below have borrowed
		}
		cell := int64(word >> (at % 64))
		switch magnitude := cell & t.Largest(); {
		case t.Kind != ir.Weights || cell>>t.Width&1 == 0:
			row[lane] = magnitude
		case t.Folded:
			row[lane] = magnitude - 1<<t.Width
		default:
			row[lane] = -magnitude
		}
	}
	return row
}
