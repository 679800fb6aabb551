package bmv2

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
)

func (e *emitter) stage(stage ir.Stage) {
	switch s := stage.(type) {
	case ir.Start:
		e.body.line("if (first) {")
		e.addRow(s.Row, e.program.Value(s.Into), true, "A flow's sums start at their offset plus the bias.")
		e.body.line("}")
	case ir.Bin:
		e.bin(s)
	case ir.Accumulate:
		e.addRow(s.Row, e.program.Value(s.Into), false,
			"A packet raises one input of this feature by one, which adds that input's weights.")
	case ir.Track:
		e.track(s)
	case ir.Digit:
		e.digit(s)
	case ir.Match:
		e.match(s)
	case ir.Signs:
		e.signs(s)
	case ir.SumRows:
		for i, row := range s.Rows {
			e.addRow(row, e.program.Value(s.Out), i == 0,
				fmt.Sprintf("What this part adds to the %s, worked out in advance.", s.Out))
		}
	case ir.Decide:
		e.decide(s)
	case ir.SignedSum:
		e.signedSum(s)
	case ir.Pairwise:
		e.pairwise(s)
	case ir.Verdict:
		e.body.line("%s", e.lookup(s.Row, "The verdict, as the device numbers its classes. Bit 8 says that it is sure.",
			action{
				"set_class", []word{{"id", e.program.Table(s.Row.Table).Width}}, []string{"verdict = (bit<9>) id;"},
			}))
	}
}

func (e *emitter) bin(s ir.Bin) {
	in, out := e.program.Value(s.In.Value), e.program.Value(s.Out)
	key := e.operand(s.In)
	if in.Width != rangeWidth(in.Width) {
		key = fmt.Sprintf("(bit<%d>) %s", rangeWidth(in.Width), key)
	}
	e.body.line("%s", e.table(s.Table, fmt.Sprintf("The bin of the %s.", in.Name),
		[]string{fmt.Sprintf("%s : range @name(%q);", key, in.Name)},
		action{"set_" + out.Name, []word{{"bin", out.Width}}, []string{out.Name + " = bin;"}}))
}

// addRow adds a row of weights to a sum, or to the sum's offset if fresh.
func (e *emitter) addRow(row ir.Lookup, sum ir.Value, fresh bool, comment string) {
	if e.apart(sum) {
		e.addRowByLane(row, sum, fresh, comment)
		return
	}
	if fresh {
		e.declarations.line("")
		comment += "\nA row is two words of magnitudes: those of its positive and of its negative lanes."
	}
	add := action{name: "add_" + row.Table}
	for i, w := range e.words(sum) {
		suffix := e.suffix(sum, i)
		to, plus, minus := variable(sum)+suffix, "plus"+suffix, "minus"+suffix
		from := to
		if fresh {
			from = w.Name + "_zero"
			e.declarations.line("const bit<%d> %s = %s;", w.Bits, from, offsets(w.Bits/sum.Width, sum.Width))
		}
		add.parameters = append(add.parameters, word{plus, w.Bits}, word{minus, w.Bits})
		add.statements = append(add.statements, fmt.Sprintf("%s = %s + %s - %s;", to, from, plus, minus))
	}
	e.body.line("%s", e.lookup(row, comment, add))
}

func (e *emitter) addRowByLane(row ir.Lookup, sum ir.Value, fresh bool, comment string) {
	magnitudeBits := e.program.Table(row.Table).Width
	load := action{name: "load_" + row.Table}
	e.declarations.line("")
	for lane := range sum.Lanes {
		e.declarations.line("bit<%d> %s_%d;", magnitudeBits+1, row.Table, lane)
		load.parameters = append(load.parameters, word{fmt.Sprintf("w%d", lane), magnitudeBits + 1})
		load.statements = append(load.statements, fmt.Sprintf("%s_%d = w%d;", row.Table, lane, lane))
	}
	e.body.line("%s", e.lookup(row, comment+"\nEach weight is a sign bit, set if negative, and a magnitude.", load))
	for lane := range sum.Lanes {
		counter, from := e.lane(sum, lane), e.lane(sum, lane)
		if fresh {
			from = offsets(1, sum.Width)
		}
		magnitude := fmt.Sprintf("(bit<%d>) %s_%d[%d:0]", sum.Width, row.Table, lane, magnitudeBits-1)
		e.body.line("if (%s_%d[%d:%[3]d] == 1) {", row.Table, lane, magnitudeBits)
		e.body.line("%s = %s - %s;", counter, from, magnitude)
		e.body.line("} else {")
		e.body.line("%s = %s + %s;", counter, from, magnitude)
		e.body.line("}")
	}
}

func (e *emitter) signs(s ir.Signs) {
	in := e.program.Value(s.First.Value)
	var bits []string
	for i := range e.program.Value(s.Out).Width {
		bits = append(bits, e.topBit(in, s.First.Lane+i))
	}
	slices.Reverse(bits)
	e.body.list(s.Out+" = ", bits, " ++ ", ";")
}

func (e *emitter) decide(s ir.Decide) {
	scores := e.program.Value(s.Scores)
	e.declarations.line("")
	for _, name := range []string{"best", "second", "lead"} {
		e.declarations.line("bit<%d> %s;", scores.Width, name)
	}
	b := &e.body
	b.line("")
	b.line("// Find the best and the second score. Of equal ones, the first wins.")
	b.line("%s = 1;", s.Out)
	b.line("best = %s;", e.lane(scores, 0))
	b.line("second = 0;")
	for lane := 1; lane < scores.Lanes; lane++ {
		score := e.lane(scores, lane)
		b.line("if (%s > best) {", score)
		b.line("%s = %d;", s.Out, lane+1)
		b.line("second = best;")
		b.line("best = %s;", score)
		b.line("} else if (%s > second) {", score)
		b.line("second = %s;", score)
		b.line("}")
	}
	load := action{"set_lead", []word{{"least", scores.Width}}, []string{"lead = least;"}}
	settles := e.program.Table(s.Margin.Table).Lanes > 1
	if settles {
		e.declarations.line("bit<%d> settling_lead;", scores.Width)
		load.parameters = append(load.parameters, word{"sure", scores.Width})
		load.statements = append(load.statements, "settling_lead = sure;")
	}
	b.line("%s", e.lookup(s.Margin, "How far the best score must lead the second.", load))
	b.line("if (best - second < lead) {")
	b.line("%s = 0;", s.Out)
	if settles {
		b.line("} else if (best - second >= settling_lead) {")
		b.line("%s = %[1]s + %d;", s.Out, scores.Lanes)
	}
	b.line("}")
}

func (e *emitter) signedSum(s ir.SignedSum) {
	in, out, b := e.program.Value(s.In), e.program.Value(s.Out), &e.body
	add := func(row ir.Row, sign int64) {
		for lane, weight := range row {
			operator := "+"
			if weight *= sign; weight < 0 {
				operator, weight = "-", -weight
			}
			b.line("%s = %[1]s %s %d;", e.lane(out, lane), operator, weight)
		}
	}
	b.line("")
	b.line("// The output layer. With the sign as activation, each hidden unit adds its")
	b.line("// weights or subtracts them, starting from the offset plus the bias.")
	for lane, bias := range s.Bias {
		b.line("%s = %d;", e.lane(out, lane), int64(out.Offset())+bias)
	}
	for lane, row := range s.Weights {
		b.line("if (%s >= %s) {", e.lane(in, lane), offsets(1, in.Width))
		add(row, 1)
		b.line("} else {")
		add(row, -1)
		b.line("}")
	}
}

func (e *emitter) pairwise(s ir.Pairwise) {
	scores, b := e.program.Value(s.Scores), &e.body
	b.line("")
	b.line("// In place of softmax: a class wins if it leads every other by the margin.")
	for lane := range scores.Lanes {
		b.line("bit<%d> bar_%d = (bit<%[1]d>) %[3]s + %d;", scores.Width+1, lane, e.lane(scores, lane), s.Margin)
	}
	head := "if ("
	for lane := range scores.Lanes {
		var leads []string
		for other := range scores.Lanes {
			if other != lane {
				leads = append(leads, fmt.Sprintf("(bit<%d>) %s >= bar_%d",
					scores.Width+1, e.lane(scores, lane), other))
			}
		}
		b.list(head, leads, " && ", ") {")
		b.line("%s = %d;", s.Out, lane+1)
		head = "} else if ("
	}
	b.line("} else {")
	b.line("%s = 0;", s.Out)
	b.line("}")
}
