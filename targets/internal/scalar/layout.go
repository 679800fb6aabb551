package scalar

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
)

// Table is a table with the layout of its rows.
type Table struct {
	ir.Table
	Words int
	Cells []Cell // one per lane; none for ir.Ranges
}

// Cell says where in a row's words a cell lies. The magnitude goes to Plus or
// to Minus, by its sign, and the other stays zero. In a row for counters the
// two are one place, and Sign is a bit that is set for a negative cell.
type Cell struct{ Plus, Minus, Sign Operand }

// plainTable lays cells side by side, each with its sign, if any, above it.
func plainTable(t ir.Table) Table {
	if t.Kind == ir.Ranges {
		return Table{Table: t, Words: 1}
	}
	stride := t.Width
	if t.Kind == ir.Weights {
		stride++
	}
	table, perWord := Table{Table: t}, WordBits/stride
	for lane := range t.Lanes {
		at := Operand{Space: Row, Index: lane / perWord, Shift: lane % perWord * stride, Bits: t.Width}
		cell := Cell{Plus: at, Minus: at}
		if t.Kind == ir.Weights {
			cell.Sign = at.bit(t.Width)
		}
		table.Cells, table.Words = append(table.Cells, cell), at.Index+1
	}
	return table
}

// splitTable lays cells out like the lanes that they are added to: for each
// word of the sum, a word of positive cells and then one of negative cells.
func splitTable(t ir.Table, sum vector) Table {
	table := Table{Table: t, Words: 2 * len(sum.words)}
	for lane := range t.Lanes {
		plus := Operand{Space: Row, Index: lane / sum.perWord * 2, Shift: lane % sum.perWord * sum.Width, Bits: t.Width}
		minus := plus
		minus.Index++
		table.Cells = append(table.Cells, Cell{Plus: plus, Minus: minus})
	}
	return table
}

// vector is a value with the words that hold it.
type vector struct {
	ir.Value
	packed  bool
	perWord int
	words   []Operand
}

func (v vector) lane(i int) Operand {
	o := v.words[i/v.perWord]
	if v.perWord > 1 && v.Lanes > 1 {
		o.Shift, o.Bits = i%v.perWord*v.Width, v.Width
	}
	return o
}

func (v vector) topBit(lane int) Operand { return v.lane(lane).bit(v.Width - 1) }

func (v vector) lanesIn(word int) int { return min(v.perWord, v.Lanes-word*v.perWord) }

// zero returns a word whose every lane stands for zero.
func (v vector) zero(word int) Operand {
	var offsets uint64
	for lane := range v.lanesIn(word) {
		offsets |= uint64(v.Offset()) << (lane * v.Width)
	}
	return constant(offsets)
}

func (o Operand) bit(n int) Operand { return o.bits(n, 1) }

func (o Operand) bits(low, count int) Operand {
	o.Shift, o.Bits = o.Shift+low, count
	return o
}

func constant(value uint64) Operand { return Operand{Value: value} }

// allocate gives every value its words, the state first.
func (e *expander) allocate() {
	state := e.program.State()
	for _, v := range state {
		placed := e.place(v, v.Storage == ir.Packed)
		for lane := range v.Lanes {
			e.Accumulators = append(e.Accumulators, placed.lane(lane))
		}
	}
	e.StateWords = len(e.Scratch)
	packing := !slices.ContainsFunc(state, func(v ir.Value) bool { return v.Storage == ir.Counters })
	for _, v := range e.program.Values {
		switch {
		case v.Storage == ir.Input:
			e.vectors[v.Name] = vector{Value: v, perWord: 1, words: []Operand{{Space: Input, Index: len(e.Inputs)}}}
			e.Inputs = append(e.Inputs, v.Field())
		case !v.PerFlow():
			e.place(v, packing && e.isSumOfRows(v))
		}
	}
	for _, t := range e.program.Tables {
		e.Tables = append(e.Tables, plainTable(t))
	}
}

func (e *expander) isSumOfRows(v ir.Value) bool {
	return slices.ContainsFunc(e.program.Stages, func(stage ir.Stage) bool {
		sum, ok := stage.(ir.SumRows)
		return ok && sum.Out == v.Name
	})
}

func (e *expander) place(v ir.Value, packed bool) vector {
	placed := vector{Value: v, packed: packed, perWord: 1}
	if packed {
		placed.perWord = WordBits / v.Width
	}
	for word := 0; word*placed.perWord < v.Lanes; word++ {
		name := v.Name
		if v.Lanes > placed.perWord {
			name = fmt.Sprintf("%s_w%d", v.Name, word)
		}
		placed.words = append(placed.words, e.scratch(name, placed.lanesIn(word)*v.Width))
	}
	e.vectors[v.Name] = placed
	return placed
}

func (e *expander) scratch(name string, bits int) Operand {
	for slices.ContainsFunc(e.Scratch, func(w Word) bool { return w.Name == name }) {
		name += "_"
	}
	e.Scratch = append(e.Scratch, Word{name, bits})
	return Operand{Space: Scratch, Index: len(e.Scratch) - 1}
}
