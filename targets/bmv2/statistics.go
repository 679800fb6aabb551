package bmv2

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/traffic"
)

func (e *emitter) track(s ir.Track) {
	into, b := e.program.Value(s.Into), &e.body
	b.line("// The flow's statistics. A minimum starts at its field's greatest value.")
	b.line("if (first) {")
	for word, values := range slices.Collect(slices.Chunk(s.Lanes.Initial(), e.perWord(into))) {
		initial := new(big.Int)
		for lane, value := range values {
			initial.Or(initial, new(big.Int).Lsh(big.NewInt(int64(value)), uint(lane*into.Width)))
		}
		b.line("%s = 0x%x;", variable(into)+e.suffix(into, word), initial)
	}
	b.line("}")
	for lane, statistic := range s.Lanes {
		value, update := e.lane(into, lane), "1"
		if statistic.Op != traffic.Count {
			update = fmt.Sprintf("(bit<%d>) %s", into.Width, e.field(statistic.Field))
		}
		var tests []string
		for _, condition := range statistic.When {
			tests = append(tests, e.tests(condition)...)
		}
		switch statistic.Op {
		case traffic.Count, traffic.Sum:
			update = value + " + " + update
		case traffic.Min:
			tests = append(tests, value+" > "+update)
		case traffic.Max:
			tests = append(tests, value+" < "+update)
		}
		if len(tests) == 0 {
			b.line("%s = %s;", value, update)
			continue
		}
		b.list("if (", tests, " && ", ") {")
		b.line("%s = %s;", value, update)
		b.line("}")
	}
	b.line("")
}

func (e *emitter) field(f traffic.Field) string { return variable(e.program.Value(string(f))) }

// tests leaves out the bounds that every value meets.
func (e *emitter) tests(c traffic.Condition) (tests []string) {
	field := e.field(c.Field)
	if c.Mask != 0 {
		field = fmt.Sprintf("(%s & %#x)", field, c.Mask)
	}
	if c.Min == c.Max {
		return []string{fmt.Sprintf("%s == %d", field, c.Min)}
	}
	if c.Min > 0 {
		tests = append(tests, fmt.Sprintf("%s >= %d", field, c.Min))
	}
	if int(c.Max) < c.Field.Values()-1 {
		tests = append(tests, fmt.Sprintf("%s <= %d", field, c.Max))
	}
	return tests
}

func (e *emitter) digit(s ir.Digit) {
	in := e.program.Value(s.In.Value)
	digit := e.bitsOf(in, s.In.Lane, s.Low+e.program.Value(s.Out).Width-1, s.Low)
	if s.Rectified {
		digit = fmt.Sprintf("%s == 1 ? %s : 0", e.topBit(in, s.In.Lane), digit)
	}
	e.body.line("%s = %s;", s.Out, digit)
}

// rangeWidth is the width of a range key: BMv2 compares ranges by whole bytes.
func rangeWidth(width int) int { return (width + 7) &^ 7 }

func (e *emitter) match(s ir.Match) {
	in, out := e.program.Value(s.In), e.program.Value(s.Out)
	unpack := !e.unpacked[in.Name] // once for all trees
	e.unpacked[in.Name] = true
	keys := make([]string, in.Lanes)
	if unpack {
		e.declarations.line("")
	}
	for lane := range keys {
		name := fmt.Sprintf("%s_%d", in.Name, lane)
		if keys[lane] = name + " : range;"; unpack {
			e.declarations.line("bit<%d> %s;", rangeWidth(in.Width), name)
			e.body.line("%s = (bit<%d>) %s;", name, rangeWidth(in.Width), e.lane(in, lane))
		}
	}
	e.body.line("%s", e.table(s.Table, "A tree in one lookup: each leaf is a box of "+in.Name+".", keys,
		action{"set_" + out.Name, []word{{"leaf", out.Width}}, []string{out.Name + " = leaf;"}}))
}
