package infer

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

// rowPlace is the first word of a row.
type rowPlace bpfcode.Place

func (r rowPlace) word(i int) bpfcode.Place {
	r.Name, r.Offset = fmt.Sprintf("%s, word %d", r.Name, i), r.Offset+i*r.Size
	return bpfcode.Place(r)
}

func (e *emitter) lookup(l *scalar.Lookup) rowPlace {
	t := e.Tables[l.Table]
	if t.Kind == ir.Ranges {
		return e.findRange(t, l.Keys[0])
	}
	if t.Kind == ir.Nodes {
		return e.walk(t, l)
	}
	if len(l.Keys) == 0 {
		e.emit(asm.Mov.Reg(row, Bank))
		return e.within(t.Name, t.Offset, 8)
	}
	e.load(row, l.Keys[0])
	for i, key := range l.Keys[1:] {
		e.times(row, t.Keys[i+1])
		e.apply(asm.Add, row, key)
	}
	e.emit(asm.And.Imm(row, int32(t.Span()-1))) // only in a bank being rewritten can a key leave its table
	e.times(row, 8*t.Words)
	e.emit(asm.Add.Reg(row, Bank))
	return e.within(t.Name, t.Offset, 8)
}

// within returns the place at an offset from the row register, which it moves
// if an instruction could not reach every word of a row there.
func (e *emitter) within(name string, offset, size int) rowPlace {
	if offset > math.MaxInt16/2 {
		e.emit(asm.Add.Imm(row, int32(offset)))
		offset = 0
	}
	return rowPlace(bpfcode.Field{Name: name, Offset: offset, Size: size}.In(row))
}

// times scales a register by shifts and additions.
func (e *emitter) times(r asm.Register, factor int) {
	if bits.OnesCount(uint(factor)) > 1 {
		e.emit(asm.Mov.Reg(asm.R0, r))
	}
	shift := 0
	for bit := bits.Len(uint(factor)) - 2; bit >= 0; bit-- {
		if shift++; factor>>bit&1 == 1 {
			e.shiftLeft(r, shift)
			e.emit(asm.Add.Reg(r, asm.R0))
			shift = 0
		}
	}
	e.shiftLeft(r, shift)
}

func (e *emitter) findRange(t xdpabi.Table, key scalar.Operand) rowPlace {
	offset, entry := t.Index()
	if entry == 0 {
		return e.search(t, key)
	}
	e.load(row, key)
	e.emit(asm.And.Imm(row, int32(t.Largest())))
	e.times(row, entry)
	e.emit(asm.Add.Reg(row, Bank))
	return e.within(t.Name+" index", offset, entry)
}

// search is a binary search without a branch, for keys too wide for an index.
func (e *emitter) search(t xdpabi.Table, key scalar.Operand) rowPlace {
	const rowSize = 8 * xdpabi.RangeWords
	value, found := registers[0], registers[1]
	e.load(value, key)
	e.emit(asm.Mov.Imm(found, 0))
	for half := t.Span() / 2 * rowSize; half >= rowSize; half /= 2 {
		e.emit(asm.Mov.Reg(row, Bank), asm.Add.Reg(row, found))
		e.Load(asm.R0, bpfcode.Place(e.within(t.Name+" limit", t.Offset+half-8, 4)))
		// In 32 bits, an absent row's limit of 0 makes its greatest value the greatest of all.
		e.emit(asm.Sub.Imm32(asm.R0, 1), asm.Sub.Reg(asm.R0, value), asm.RSh.Imm(asm.R0, 63))
		e.times(asm.R0, half)
		e.emit(asm.Add.Reg(found, asm.R0))
	}
	e.shiftLeft(found, -bits.TrailingZeros(rowSize))
	e.Store(e.bin, found)
	return rowPlace(e.bin)
}
