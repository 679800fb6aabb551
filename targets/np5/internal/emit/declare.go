package emit

import (
	"bytes"
	"cmp"
	"fmt"
	"text/tabwriter"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/np5/internal/asm"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// TablePrefix begins the name of the search structure of each model table.
const TablePrefix = "model."

// declarations follows rounds, which places the rows.
func (e *emitter) declarations() (tables, counters, registers string) {
	var t, c, r listing
	for word := range e.Scratch {
		r.line(".register %s", e.register(word))
		if word < e.StateWords {
			c.line(".counters %s, ALL_SLOTS", e.counters(word))
		}
	}
	for _, step := range e.Steps {
		if step.Lookup == nil {
			continue
		}
		table := &e.Tables[step.Lookup.Table]
		t.line("\n; %s", describe(table))
		t.WriteString(asm.Declaration(structure(table)))
	}
	r.line(".register rows, %d  ; each round of lookups uses them anew", max(1, e.rowRegisters))
	r.WriteString(e.rowNames.String())
	return t.String(), c.String(), r.String()
}

func describe(t *scalar.Table) string {
	switch {
	case t.Kind == ir.Ranges:
		return "From a range of values to its bin."
	case t.Kind == ir.Classes:
		return "The class ids are the device's own."
	case t.Kind == ir.Nodes:
		return fmt.Sprintf("A lane, a threshold, and the branches up to it and above it. Leaves begin at %d.", t.Rows())
	case t.Kind == ir.Constants:
		return "Unsigned constants."
	case split(t):
		return "Sign and magnitude. A weight lands in its lane of a positive or a negative word."
	}
	return "Sign and magnitude, with the sign in the top bit."
}

func split(t *scalar.Table) bool { return t.Cells[0].Plus != t.Cells[0].Minus }

func structure(t *scalar.Table) *isa.Structure {
	s := &isa.Structure{
		Kind: isa.Table, Name: TablePrefix + t.Name, Size: 2 * t.Rows(), Words: t.Words,
		Fields: []isa.Field{{Kind: isa.Key, Name: "bank", Bits: 1}},
	}
	if t.Kind == ir.Ranges {
		s.Fields = append(s.Fields,
			isa.Field{Kind: isa.RangeKey, Name: "value", Bits: t.Width},
			isa.Field{Kind: isa.Value, Name: "bin", Bits: ir.IndexWidth(t.Rows())})
		return s
	}
	for i, values := range t.Keys {
		s.Fields = append(s.Fields, isa.Field{
			Kind: isa.Key, Name: fmt.Sprintf("key_%d", i), Bits: ir.IndexWidth(values),
		})
	}
	place := func(o scalar.Operand) int { return o.Index*scalar.WordBits + o.Shift }
	for lane, cell := range t.Cells {
		f := isa.Field{Kind: isa.Value, Name: fmt.Sprintf("cell_%d", lane), Bits: t.Width, At: place(cell.Plus)}
		if t.Kind == ir.Weights {
			f.Bits++
		}
		if split(t) {
			f.Kind, f.Other = isa.Weight, place(cell.Minus)
		}
		s.Fields = append(s.Fields, f)
	}
	return s
}

func offsetOf(program *ir.Program, v ir.Value) uint32 {
	for _, stage := range program.Stages {
		if s, tracks := stage.(ir.Track); tracks && s.Into == v.Name {
			return 0
		}
	}
	return v.Offset()
}

func (e *emitter) counterMap(program *ir.Program) []byte {
	out := bytes.NewBufferString(asm.Notice)
	fmt.Fprintf(out, `;
; The accumulators, in the statistics memory. A flow's counter lies at its
; block's base plus its slot. Slots from %d to %d belong to probes.
; An accumulator holds its sum plus the offset, so it is never negative.
; Statistics have no offset.

`, e.allSlots/2, e.allSlots-1)
	columns, lanes := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), e.Accumulators
	fmt.Fprintln(columns, "value\tlane\tblock\tbase\tbits\toffset")
	for _, v := range program.State() {
		offset := offsetOf(program, v)
		for lane, at := range lanes[:v.Lanes] {
			fmt.Fprintf(columns, "%s\t%d\t%s\t%d\t%d:%d\t%#x\n",
				v.Name, lane, e.counters(at.Index), at.Index*e.allSlots,
				at.Shift+cmp.Or(at.Bits, v.Width)-1, at.Shift, offset)
		}
		lanes = lanes[v.Lanes:]
	}
	_ = columns.Flush() // a buffer takes all
	return out.Bytes()
}
