package kernel

import (
	"fmt"
	"math"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/traffic"
)

// planner turns stages into steps. A value is either a column or a sum.
type planner struct {
	*Machine
	program  *ir.Program
	contents ir.Contents
	set      *Set
	flows    int

	columns map[string]*Column
	sums    map[string]*sum
	open    map[string]bool  // sums that have no step yet, and so take more terms
	lanes   map[lane]*Column // that have been taken out of their rows
	opening *opening         // the one that still takes terms
}

type lane struct {
	of    *sum
	index int
}

func plan(program *ir.Program, contents ir.Contents, set *Set, flows int) (*Machine, error) {
	m := &Machine{Capacity: BatchSize, WantsHead: len(program.HeadFields()) > 0}
	p := &planner{
		m, program, contents, set, flows, m.fields(), map[string]*sum{}, map[string]bool{}, map[lane]*Column{}, nil,
	}
	for _, stage := range program.Stages {
		if err := p.stage(stage); err != nil {
			return nil, err
		}
	}
	for _, v := range program.Values {
		m.WantsMore = m.WantsMore || slices.Contains([]*Column{&m.Number, &m.Headers, &m.TTL, &m.TCPFlags, &m.Port},
			p.columns[v.Name])
	}
	m.headPayloads = headPayloads(program)
	for _, v := range program.State() {
		m.state = append(m.state, p.sum(v.Name))
	}
	p.fuseDirect()
	return m, nil
}

// headPayloads knows a bound only if bytes do nothing but select rows for the first payloads.
func headPayloads(program *ir.Program) (most uint16) {
	if len(program.HeadFields()) == 0 {
		return 0
	}
	inHead := func(o ir.Operand) bool { return traffic.Field(o.Value).InHead() }
	for _, stage := range program.Stages {
		switch s := stage.(type) {
		case ir.Accumulate:
			if most = max(most, uint16(s.Payloads)); s.Payloads == 0 && slices.ContainsFunc(s.Row.Keys, inHead) {
				return math.MaxUint16
			}
		case ir.Bin:
			if inHead(s.In) {
				return math.MaxUint16
			}
		case ir.Track:
			return math.MaxUint16
		}
	}
	return most
}

// stage has a case for each kind of stage.
func (p *planner) stage(stage ir.Stage) (err error) {
	switch s := stage.(type) {
	case ir.Start:
		p.start(s)
	case ir.Bin:
		p.columns[s.Out] = p.bin(p.operand(s.In), p.contents[s.Table])
	case ir.Accumulate:
		p.accumulate(s)
	case ir.Track:
		p.track(s)
	case ir.Digit:
		p.columns[s.Out] = p.digit(s)
	case ir.Walk:
		p.columns[s.Out], err = p.walk(s)
	case ir.Signs:
		p.columns[s.Out] = p.signs(s.First, p.program.Value(s.Out).Width)
	case ir.SumRows:
		out := p.temporarySum(s.Out)
		for _, row := range s.Rows {
			out.addTerm(p.index(row), p.contents[row.Table])
		}
	case ir.SignedSum:
		p.signedSum(s)
	case ir.Decide:
		p.columns[s.Out] = p.decide(s.Scores, p.margins(s)...)
	case ir.Pairwise:
		p.columns[s.Out] = p.decide(s.Scores, constant(s.Margin<<p.sum(s.Scores).shift()))
	case ir.Verdict:
		keys, verdicts, out := p.index(s.Row), cells(p.contents[s.Row.Table], 0, 0), &p.Verdicts
		p.steps = append(p.steps, func(packets int) { gather(out, keys, verdicts, packets) })
	default:
		return fmt.Errorf("the native target has no kernel for a %s stage", stage.Kind())
	}
	return err
}

// column adds a step that fills a new column.
func (p *planner) column(fill func(out *Column, packets int)) *Column {
	out := new(Column)
	p.steps = append(p.steps, func(packets int) { fill(out, packets) })
	return out
}

// each is column for the rare cases that need no kernel of their own.
func (p *planner) each(of func(packet int) uint32) *Column {
	return p.column(func(out *Column, packets int) {
		for i := range packets {
			out[i] = of(i)
		}
	})
}

// sum returns a sum for reading. Its step comes no earlier than this, so that
// all the stages that add to it take one pass.
func (p *planner) sum(name string) *sum {
	s, run := p.sums[name], p.set.sum
	if p.open[name] {
		p.open[name] = false
		p.endOpening()
		p.steps = append(p.steps, func(packets int) { run(s, packets) })
	}
	return s
}

func (p *planner) openSum(name string, flows *Column, state []uint32) *sum {
	p.sums[name], p.open[name] = newSum(p.program.Value(name), flows, state), true
	return p.sums[name]
}

// temporarySum starts afresh on every packet, as the first of a flow does.
func (p *planner) temporarySum(name string) *sum {
	return p.openSum(name, constant(Flow(0, true)), p.newRows(name, 1))
}

func (p *planner) newRows(value string, count int) []uint32 {
	return make([]uint32, count*paddedLanes(p.program.Value(value).Lanes))
}

func (p *planner) start(s ir.Start) {
	flows, rows := &p.Flows, p.contents[s.Row.Table]
	into := p.openSum(s.Into, flows, p.newRows(s.Into, p.flows))
	if len(rows) == 1 {
		into.addCells(into.start, rows[0])
		return
	}
	keys := p.index(s.Row)
	ifFirst := p.each(func(i int) uint32 { return (keys[i] + 1) * (flows[i] & firstPacket) })
	into.addTerm(ifFirst, slices.Concat([]ir.Row{nil}, rows))
}

func (p *planner) accumulate(s ir.Accumulate) {
	keys := p.index(s.Row)
	if !p.open[s.Into] {
		// The value was read, and now changes again. A later packet of the flow
		// must wait for that, so packets go through one at a time.
		flows := &p.Flows
		p.Capacity = 1
		p.openSum(s.Into, p.each(func(i int) uint32 { return flows[i] &^ firstPacket }), p.sums[s.Into].state)
	}
	if s.Payloads > 0 {
		p.addToOpening(s, keys)
	} else {
		p.sums[s.Into].addTerm(keys, p.contents[s.Row.Table])
	}
}

// signedSum turns weights in the code into tables of partial sums.
func (p *planner) signedSum(s ir.SignedSum) {
	out := p.temporarySum(s.Out)
	out.addCells(out.start, s.Bias)
	for first := 0; first < len(s.Weights); first += blockLanes {
		weights := s.Weights[first:min(first+blockLanes, len(s.Weights))]
		out.addTerm(p.signs(ir.Operand{Value: s.In, Lane: first}, len(weights)), signedRows(weights))
	}
}

func (p *planner) operand(o ir.Operand) *Column {
	s := p.sum(o.Value)
	if s == nil {
		return p.columns[o.Value]
	}
	if p.lanes[lane{s, o.Lane}] == nil {
		s.keep = true
		p.lanes[lane{s, o.Lane}] = p.column(func(out *Column, packets int) {
			for i := range out[:packets] {
				out[i] = s.out[i*s.lanes+o.Lane] >> s.shift()
			}
		})
	}
	return p.lanes[lane{s, o.Lane}]
}

func (p *planner) signs(first ir.Operand, count int) *Column {
	s := p.sum(first.Value)
	switch {
	case s == nil:
		in, top := p.columns[first.Value], p.program.Value(first.Value).Width-1
		return p.each(func(i int) uint32 { return in[i] >> top })
	case len(s.terms) == 0: // statistics gather no signs
		s.keep = true
		return p.each(func(i int) (signs uint32) {
			for n, value := range s.row(s.out, i)[first.Lane:][:count] {
				signs |= value >> 31 << n
			}
			return signs
		})
	case first.Lane%blockLanes != 0 || (count%blockLanes != 0 && first.Lane+count != s.value.Lanes):
		return p.column(func(out *Column, packets int) { extractSigns(out, s.signs, first.Lane, count, packets) })
	}
	// Whole blocks, which the sum has written anyway.
	blocks := s.signs[first.Lane/blockLanes : (first.Lane+count-1)/blockLanes+1]
	signs := &blocks[len(blocks)-1]
	for b := len(blocks) - 2; b >= 0; b-- {
		signs = p.scaleAdd(signs, 1<<blockLanes, &blocks[b])
	}
	return signs
}

func (p *planner) scaleAdd(high *Column, scale int, low *Column) *Column {
	run := p.set.scaleAdd
	return p.column(func(out *Column, packets int) { run(out, high, low, uint32(scale), packets) })
}

// index returns the number of the row that a lookup selects.
func (p *planner) index(l ir.Lookup) *Column {
	if len(l.Keys) == 0 {
		return constant(0)
	}
	index, values := p.operand(l.Keys[0]), p.program.Table(l.Table).Keys
	for i := 1; i < len(l.Keys); i++ {
		index = p.scaleAdd(index, values[i], p.operand(l.Keys[i]))
	}
	return index
}

func (p *planner) gather(keys *Column, cells []uint32) *Column {
	if len(cells) == 1 {
		return constant(cells[0])
	}
	return p.column(func(out *Column, packets int) { gather(out, keys, cells, packets) })
}

func (p *planner) margins(s ir.Decide) (margins []*Column) {
	keys, rows := p.index(s.Margin), p.contents[s.Margin.Table]
	for lane := range rows[0] {
		margins = append(margins, p.gather(keys, cells(rows, lane, p.sum(s.Scores).shift())))
	}
	return margins
}

func (p *planner) bin(in *Column, ranges []ir.Row) *Column {
	if cells := binCells(ranges); cells != nil {
		return p.gather(in, cells)
	}
	return p.column(func(out *Column, packets int) { searchBins(out, in, ranges, packets) })
}

// decide runs the kernel once for each margin: the rule's, and then perhaps the settling one.
func (p *planner) decide(scores string, margins ...*Column) *Column {
	s, run := p.sum(scores), p.set.decide
	s.keep = true
	var winners []*Column
	for _, margin := range margins {
		d := &decision{scores: s.out, lanes: s.value.Lanes, stride: s.lanes, margins: margin, out: new(Column)}
		p.steps, winners = append(p.steps, func(packets int) { run(d, packets) }), append(winners, d.out)
	}
	if len(winners) == 1 {
		return winners[0]
	}
	return p.column(func(out *Column, packets int) {
		for i, winner := range winners[0][:packets] {
			out[i] = winner + min(winner, winners[1][i], 1)*uint32(s.value.Lanes)
		}
	})
}
