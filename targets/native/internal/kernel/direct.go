package kernel

import "github.com/wiresum/wiresum/compiler/ir"

// direct is the whole of the paper's network in one loop: a field picks a row,
// the row is added to one block of lanes, and their signs pick the verdict.
type direct struct {
	sum        *sum
	field, out *Column
	offsets    []uint32 // of the row for each value of the field, in bytes; the last serves all greater values
	verdicts   [1 << blockLanes]uint8
}

// fuseDirect replaces the steps of a planned program that has direct's shape.
func (p *planner) fuseDirect() {
	stages := p.program.Stages
	if p.set.direct == nil || len(stages) != 5 || p.program.Settling().ByMargin {
		return
	}
	start, _ := stages[0].(ir.Start)
	bin, _ := stages[1].(ir.Bin)
	accumulate, _ := stages[2].(ir.Accumulate)
	signs, _ := stages[3].(ir.Signs)
	verdict, _ := stages[4].(ir.Verdict)
	sums := p.program.Value(start.Into)
	if sums.Lanes == 0 || sums.Lanes > blockLanes || len(start.Row.Keys) > 0 || accumulate.Payloads > 0 ||
		p.program.Value(bin.In.Value).Storage != ir.Input ||
		!keyedBy(accumulate.Row, bin.Out) || !keyedBy(verdict.Row, signs.Out) ||
		signs.First.Value != sums.Name || p.program.Value(signs.Out).Width != sums.Lanes {
		return
	}
	d := &direct{
		sum: p.sums[sums.Name], field: p.columns[bin.In.Value], out: &p.Verdicts,
		offsets: binCells(p.contents[bin.Table]),
	}
	for i := range d.offsets {
		d.offsets[i] *= 4 * blockLanes
	}
	for pattern, row := range p.contents[verdict.Row.Table] {
		d.verdicts[pattern] = uint8(row[0])
	}
	run := p.set.direct
	p.steps = []func(int){func(packets int) { run(d, packets) }}
}

func keyedBy(l ir.Lookup, value string) bool { return len(l.Keys) == 1 && l.Keys[0].Value == value }
