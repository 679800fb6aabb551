package scalar

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
)

var r0, r1, r2 = Operand{Space: Register}, Operand{Space: Register, Index: 1}, Operand{Space: Register, Index: 2}

type expander struct {
	Code
	program  *ir.Program
	vectors  map[string]vector
	unpacked map[string][]Operand // the values that trees test, a lane to a word
}

// Expand expands a checked program. Lanes of ir.Packed state share words, and
// a row is added to a word at once. Each lane of ir.Counters has a word of its
// own, and each weight a branch on its sign.
func Expand(program *ir.Program) (*Code, error) {
	e := &expander{program: program, vectors: map[string]vector{}, unpacked: map[string][]Operand{}}
	e.allocate()
	for _, stage := range program.Stages {
		switch s := stage.(type) {
		case ir.Start:
			e.start(s)
		case ir.Bin:
			e.step(fmt.Sprintf("Find the bin of %s.", s.In.Value), Always,
				&ir.Lookup{Table: s.Table, Keys: []ir.Operand{s.In}})
			e.move(e.word(s.Out), Operand{Space: Row})
		case ir.Accumulate:
			e.addRow(fmt.Sprintf("Add a row of %s to %s.", s.Row.Table, s.Into), Always,
				s.Row, e.vectors[s.Into], false)
			e.Steps[len(e.Steps)-1].Payloads = s.Payloads
			delete(e.unpacked, s.Into)
		case ir.Track:
			e.track(s)
		case ir.Digit:
			e.digit(s)
		case ir.Walk:
			e.walk(s)
		case ir.Signs:
			e.signs(s)
		case ir.SumRows:
			for i, row := range s.Rows {
				e.addRow(fmt.Sprintf("Add a row of %s to %s.", row.Table, s.Out), Always, row, e.vectors[s.Out], i == 0)
			}
		case ir.Decide:
			e.decide(s)
		case ir.SignedSum:
			e.signedSum(s)
		case ir.Pairwise:
			e.pairwise(s)
		case ir.Verdict:
			table := e.step("Look up the class.", Always, &s.Row)
			e.Verdict = e.scratch("verdict", table.Width)
			e.move(e.Verdict, table.Cells[0].Plus)
		default:
			return nil, fmt.Errorf("this target cannot run a %s stage", stage.Kind())
		}
	}
	return &e.Code, nil
}

// step begins a step, and returns the table that it looks up.
func (e *expander) step(comment string, when When, l *ir.Lookup) *Table {
	e.Steps = append(e.Steps, Step{Comment: comment, When: when})
	if l == nil {
		return nil
	}
	lookup := &Lookup{Table: slices.IndexFunc(e.Tables, func(t Table) bool { return t.Name == l.Table })}
	for _, key := range l.Keys {
		lookup.Keys = append(lookup.Keys, e.vectors[key.Value].lane(key.Lane))
	}
	e.Steps[len(e.Steps)-1].Lookup = lookup
	return &e.Tables[lookup.Table]
}

func (e *expander) emit(ops ...Op) {
	step := &e.Steps[len(e.Steps)-1]
	step.Ops = append(step.Ops, ops...)
}

func (e *expander) word(value string) Operand { return e.vectors[value].words[0] }
func (e *expander) move(dst, a Operand)       { e.emit(Op{Code: Move, Dst: dst, A: a}) }
func (e *expander) jump(label int)            { e.emit(Op{Code: Jump, Label: label}) }
func (e *expander) mark(label int)            { e.emit(Op{Code: Label, Label: label}) }

func (e *expander) label() int {
	e.Labels++
	return e.Labels
}

func (e *expander) start(s ir.Start) {
	sum := e.vectors[s.Into]
	e.addRow(fmt.Sprintf("A new flow starts %s from the offset plus %s.", s.Into, s.Row.Table),
		FirstPacket, s.Row, sum, true)
	e.resume(sum)
}

func (e *expander) resume(state vector) {
	e.step(fmt.Sprintf("Any other goes on from its stored %s.", state.Name), LaterPackets, nil)
	for _, word := range state.words {
		e.move(word, Operand{Space: Stored, Index: word.Index})
	}
}

// addRow adds a row to a sum, or to zero if the sum is fresh. The range pass
// has made sure that no lane carries into the next.
func (e *expander) addRow(comment string, when When, l ir.Lookup, sum vector, fresh bool) {
	table := e.step(comment, when, &l)
	if sum.packed {
		*table = splitTable(table.Table, sum)
	}
	for i, word := range sum.words {
		from := word
		if fresh {
			from = sum.zero(i)
		}
		if sum.packed {
			e.emit(Op{Code: Add, Dst: r0, A: from, B: Operand{Space: Row, Index: 2 * i}},
				Op{Code: Sub, Dst: word, A: r0, B: Operand{Space: Row, Index: 2*i + 1}})
			continue
		}
		cell, positive, done := table.Cells[i], e.label(), e.label()
		e.emit(Op{
			Code: JumpIfEqual, A: cell.Sign, B: constant(0), Label: positive,
			Comment: fmt.Sprintf("the sign of weight %d", i),
		},
			Op{Code: Sub, Dst: word, A: from, B: cell.Minus})
		e.jump(done)
		e.mark(positive)
		e.emit(Op{Code: Add, Dst: word, A: from, B: cell.Plus})
		e.mark(done)
	}
}

func (e *expander) signs(s ir.Signs) {
	in, out := e.vectors[s.First.Value], e.vectors[s.Out]
	last := s.First.Lane + out.Width - 1
	e.step(fmt.Sprintf("Gather the signs of lanes %d to %d of %s.", s.First.Lane, last, in.Name), Always, nil)
	e.move(r0, in.topBit(last))
	for lane := last - 1; lane >= s.First.Lane; lane-- {
		e.emit(Op{Code: ShiftLeft, Dst: r0, A: r0, B: constant(1)}, Op{Code: Or, Dst: r0, A: r0, B: in.topBit(lane)})
	}
	e.move(out.words[0], r0)
}

// digit rectifies by a mask, since no branch predictor can guess a unit's sign.
func (e *expander) digit(s ir.Digit) {
	in, out := e.vectors[s.In.Value], e.vectors[s.Out]
	digit, positive := in.lane(s.In.Lane).bits(s.Low, out.Width), in.topBit(s.In.Lane)
	what := fmt.Sprintf("Take bits %d to %d of lane %d of %s", s.Low, s.Low+out.Width-1, s.In.Lane, in.Name)
	if !s.Rectified {
		e.step(what+".", Always, nil)
		e.move(out.words[0], digit)
		return
	}
	e.step(what+", or zero if it is negative.", Always, nil)
	e.emit(Op{Code: ShiftLeft, Dst: r0, A: positive, B: constant(uint64(out.Width))},
		Op{Code: Sub, Dst: r0, A: r0, B: positive},
		Op{Code: And, Dst: out.words[0], A: r0, B: digit})
}

func (e *expander) walk(s ir.Walk) {
	lanes := e.unpack(e.vectors[s.In])
	table := e.step(fmt.Sprintf("Walk %s to its leaf.", s.Table), Always, &ir.Lookup{Table: s.Table})
	lookup := e.Steps[len(e.Steps)-1].Lookup
	lookup.Keys, lookup.Depth = lanes, s.Depth
	e.emit(Op{Code: Sub, Dst: e.word(s.Out), A: Operand{Space: Row}, B: constant(uint64(table.Rows()))})
}

// unpack copies a value's lanes to adjacent words, where a node can pick one by
// its number. Walks share the copy until a stage adds to the value.
func (e *expander) unpack(v vector) []Operand {
	if e.unpacked[v.Name] == nil {
		e.step(fmt.Sprintf("Give each lane of %s a word, for the trees to pick from.", v.Name), Always, nil)
		for lane := range v.Lanes {
			word := e.scratch(fmt.Sprintf("%s_lane%d", v.Name, lane), v.Width)
			e.move(word, v.lane(lane))
			e.unpacked[v.Name] = append(e.unpacked[v.Name], word)
		}
	}
	return e.unpacked[v.Name]
}

func (e *expander) decide(s ir.Decide) {
	scores, winner := e.vectors[s.Scores], e.word(s.Out)
	best, second, score := r0, r1, r2
	margins := e.step(fmt.Sprintf("The greatest of %s wins, if it leads by the margin.", s.Scores),
		Always, &s.Margin).Cells
	e.move(best, scores.lane(0))
	e.move(second, constant(0))
	e.move(winner, constant(1))
	for lane := 1; lane < scores.Lanes; lane++ {
		next := e.label()
		e.emit(Op{Code: Move, Dst: score, A: scores.lane(lane), Comment: fmt.Sprintf("score %d", lane)},
			Op{Code: JumpIfAtMost, A: score, B: second, Label: next})
		e.move(second, score)
		e.emit(Op{Code: JumpIfAtMost, A: score, B: best, Label: next})
		e.move(second, best)
		e.move(best, score)
		e.move(winner, constant(uint64(lane+1)))
		e.mark(next)
	}
	done := e.label()
	e.emit(Op{Code: Sub, Dst: best, A: best, B: second, Comment: "the lead"})
	if len(margins) > 1 {
		unsure := e.label()
		e.emit(Op{Code: JumpIfLess, A: best, B: margins[1].Plus, Label: unsure, Comment: "the settling margin"},
			Op{Code: Add, Dst: winner, A: winner, B: constant(uint64(scores.Lanes))})
		e.mark(unsure)
	}
	e.emit(Op{Code: JumpIfAtMost, A: margins[0].Plus, B: best, Label: done})
	e.move(winner, constant(0))
	e.mark(done)
}

func (e *expander) signedSum(s ir.SignedSum) {
	in, out := e.vectors[s.In], e.vectors[s.Out]
	e.step(fmt.Sprintf("Add or subtract the output weights by the sign of each of %s.", s.In), Always, nil)
	for lane, bias := range s.Bias {
		e.move(out.words[lane], constant(uint64(int64(out.Offset())+bias)))
	}
	for unit, weights := range s.Weights {
		negative, done := e.label(), e.label()
		e.emit(Op{
			Code: JumpIfEqual, A: in.topBit(unit), B: constant(0), Label: negative,
			Comment: fmt.Sprintf("the sign of unit %d", unit),
		})
		e.addConstants(out, weights, 1)
		e.jump(done)
		e.mark(negative)
		e.addConstants(out, weights, -1)
		e.mark(done)
	}
}

func (e *expander) addConstants(sum vector, row ir.Row, sign int64) {
	for lane, cell := range row {
		op := Op{Code: Add, Dst: sum.words[lane], A: sum.words[lane], B: constant(uint64(max(cell, -cell)))}
		if sign*cell < 0 {
			op.Code = Sub
		}
		if cell != 0 {
			e.emit(op)
		}
	}
}

func (e *expander) pairwise(s ir.Pairwise) {
	scores, winner, margin := e.vectors[s.Scores], e.word(s.Out), constant(uint64(s.Margin))
	e.step(fmt.Sprintf("The first of %s that leads every other by the margin wins.", s.Scores), Always, nil)
	done := e.label()
	for lane := range scores.Lanes {
		next := e.label()
		e.emit(Op{
			Code: JumpIfLess, A: scores.lane(lane), B: margin, Label: next, Comment: fmt.Sprintf("score %d", lane),
		},
			Op{Code: Sub, Dst: r0, A: scores.lane(lane), B: margin})
		for other := range scores.Lanes {
			if other != lane {
				e.emit(Op{Code: JumpIfLess, A: r0, B: scores.lane(other), Label: next})
			}
		}
		e.move(winner, constant(uint64(lane+1)))
		e.jump(done)
		e.mark(next)
	}
	e.move(winner, constant(0))
	e.mark(done)
}
