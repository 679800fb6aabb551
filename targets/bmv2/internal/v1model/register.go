package v1model

import (
	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// A register stores only the cells that were written: a flow table is large,
// hashed and mostly empty.
type register struct {
	size    uint64
	width   int
	offsets map[uint32]uint32 // into words, by index
	words   []uint64          // starts with one cell of zeros, for all the others
}

func (r *register) cell(i uint32) []uint64 { return r.words[r.offsets[i]:][:wordsFor(r.width)] }

func (r *register) writableCell(i uint32) []uint64 {
	offset, ok := r.offsets[i]
	if !ok {
		offset = uint32(len(r.words))
		r.offsets[i] = offset
		r.words = append(r.words, r.words[:wordsFor(r.width)]...)
	}
	return r.words[offset:][:wordsFor(r.width)]
}

func (l *loader) loadRegisters() {
	l.registers = index(l, l.source.Registers, "register", func(r bmjson.Register) (string, *register) {
		l.where = "register " + r.Name
		l.checkWidth(r.Width)
		if r.Size < 0 || int64(r.Size) >= maxRegisterWords/int64(wordsFor(r.Width)) {
			l.refuse("%d cells of %d bits are past a register's limit of %d GiB", r.Size, r.Width, maxRegisterWords>>27)
		}
		return r.Name, &register{uint64(r.Size), r.Width, map[uint32]uint32{}, l.scratch(wordsFor(r.Width))}
	})
}

func (l *loader) register(o *bmjson.Operand) *register {
	return find(l, l.registers, "register", l.name(o, bmjson.KindRegister))
}

// Past the end of a register or a counter, nothing happens.

func (l *loader) readRegister(a operands) func() {
	r, position := l.register(a[1]), l.count(l.number(a[2]))
	var i uint64
	store := l.assign(l.field(a[0]), &number{
		bound: bound{bits: r.width}, load: func() []uint64 { return r.cell(uint32(i)) },
	})
	return func() {
		if i = position(); i < r.size {
			store()
		}
	}
}

func (l *loader) writeRegister(a operands) func() {
	r, position := l.register(a[0]), l.count(l.number(a[1]))
	store := l.storeUnsigned(r.width, l.number(a[2]))
	return func() {
		if i := position(); i < r.size {
			store(r.writableCell(uint32(i)))
		}
	}
}

func (l *loader) loadCounters() {
	room := maxCounterCells
	l.counters = index(l, l.source.Counters, "counter", func(c bmjson.Counter) (string, []p4rtserver.Counter) {
		l.where = "counter " + c.Name
		if c.Size < 0 || c.Size > room {
			l.refuse("%d cells take the counters past their limit of %d", c.Size, maxCounterCells)
		}
		room -= c.Size
		return c.Name, make([]p4rtserver.Counter, c.Size)
	})
}

func (l *loader) countPacket(a operands) func() {
	m, cells := l.machine, find(l, l.counters, "counter", l.name(a[0], bmjson.KindCounter))
	return l.withCount(a[1], func(i uint64) {
		if i < uint64(len(cells)) {
			cells[i].Count(len(m.frame))
		}
	})
}
