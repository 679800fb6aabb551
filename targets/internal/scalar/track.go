package scalar

import (
	"fmt"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/traffic"
)

func (e *expander) track(s ir.Track) {
	into := e.vectors[s.Into]
	initial := make([]uint64, len(into.words))
	for lane, value := range s.Lanes.Initial() {
		initial[lane/into.perWord] |= uint64(value) << into.lane(lane).Shift
	}
	e.step(fmt.Sprintf("A new flow starts %s from zero, or a minimum from its greatest value.", s.Into),
		FirstPacket, nil)
	for i, word := range into.words {
		e.move(word, constant(initial[i]))
	}
	e.resume(into)
	for lane, statistic := range s.Lanes {
		what := fmt.Sprintf("%s of %s", statistic.Op, statistic.Field)
		if statistic.Op == traffic.Count {
			what = "count of packets"
		}
		e.step(fmt.Sprintf("Lane %d of %s is a %s.", lane, s.Into, what), Always, nil)
		done := e.label()
		for _, condition := range statistic.When {
			e.skipUnless(condition, done)
		}
		e.update(into.words[lane/into.perWord], into.lane(lane), statistic, done)
		e.mark(done)
	}
}

func (e *expander) skipUnless(c traffic.Condition, done int) {
	value, least, most := e.word(string(c.Field)), constant(uint64(c.Min)), constant(uint64(c.Max))
	if c.Mask != 0 {
		e.emit(Op{Code: And, Dst: r0, A: value, B: constant(uint64(c.Mask))})
		value = r0
	}
	if c.Min == c.Max {
		e.emit(Op{Code: JumpIfUnequal, A: value, B: least, Label: done})
		return
	}
	if c.Min > 0 {
		e.emit(Op{Code: JumpIfLess, A: value, B: least, Label: done})
	}
	if int(c.Max) < c.Field.Values()-1 {
		e.emit(Op{Code: JumpIfLess, A: most, B: value, Label: done})
	}
}

// update changes one lane of a word, and leaves the others as they are.
func (e *expander) update(word, lane Operand, s traffic.Statistic, done int) {
	if s.Op == traffic.Count {
		e.emit(Op{Code: Add, Dst: word, A: word, B: constant(1 << lane.Shift)})
		return
	}
	field := e.word(string(s.Field))
	change, code := field, Add
	if s.Op != traffic.Sum {
		e.move(r0, lane)
		switch s.Op {
		case traffic.Min:
			e.emit(Op{Code: JumpIfAtMost, A: r0, B: field, Label: done})
		case traffic.Max:
			e.emit(Op{Code: JumpIfAtMost, A: field, B: r0, Label: done})
		}
		e.emit(Op{Code: Xor, Dst: r0, A: r0, B: field, Comment: "the bits that change"})
		change, code = r0, Xor
	}
	if lane.Shift > 0 {
		e.emit(Op{Code: ShiftLeft, Dst: r0, A: change, B: constant(uint64(lane.Shift))})
		change = r0
	}
	e.emit(Op{Code: code, Dst: word, A: word, B: change})
}
