package kernel

import (
	"math/bits"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/traffic"
)

// tracker keeps statistics in the rows of a sum that has no terms. Few of them
// apply to any one packet, so it looks up which, and visits only those.
type tracker struct {
	*sum
	all     uint64 // a bit per lane
	filters []filter
	tallies [traffic.MaxStatistics]tally
	applies [BatchSize]uint64
}

// filter has the lanes whose conditions on one field hold, for each value of
// that field. The last serves all greater values.
type filter struct {
	field *Column
	lanes []uint64
}

// tally spells every op as one formula, so that no branch chooses between them:
// min(max(old&keep + in&add, in&raise), in|^lower).
type tally struct {
	in                      *Column
	keep, add, raise, lower uint32
}

func newTally(op traffic.Op, in *Column) tally {
	const all = ^uint32(0)
	switch op {
	case traffic.Min:
		return tally{in: in, keep: all, lower: all}
	case traffic.Max:
		return tally{in: in, keep: all, raise: all}
	case traffic.Last:
		return tally{in: in, add: all}
	}
	return tally{in: in, keep: all, add: all}
}

func (p *planner) track(s ir.Track) {
	t := &tracker{sum: newSum(p.program.Value(s.Into), &p.Flows, p.newRows(s.Into, p.flows)), all: 1<<len(s.Lanes) - 1}
	p.sums[s.Into] = t.sum
	for lane, statistic := range s.Lanes {
		in := constant(1)
		if statistic.Op != traffic.Count {
			in = p.columns[string(statistic.Field)]
		}
		t.tallies[lane], t.start[lane] = newTally(statistic.Op, in), statistic.Initial()<<t.shift()
	}
	for _, v := range p.program.Values {
		if v.Storage == ir.Input {
			if lanes := passingLanes(s.Lanes, v.Field()); len(lanes) > 1 || lanes[0] != t.all {
				t.filters = append(t.filters, filter{p.columns[v.Name], lanes})
			}
		}
	}
	p.steps = append(p.steps, t.run)
}

func passingLanes(statistics traffic.Statistics, field traffic.Field) []uint64 {
	lanes := slices.Repeat([]uint64{1<<len(statistics) - 1}, 1<<field.Width())
	for lane, statistic := range statistics {
		for _, condition := range statistic.When {
			for value := 0; condition.Field == field && value < len(lanes); value++ {
				if !condition.Holds(uint16(value)) {
					lanes[value] &^= 1 << lane
				}
			}
		}
	}
	for len(lanes) > 1 && lanes[len(lanes)-1] == lanes[len(lanes)-2] {
		lanes = lanes[:len(lanes)-1]
	}
	return slices.Clone(lanes)
}

func (t *tracker) run(packets int) {
	applies := t.applies[:packets]
	for i := range applies {
		applies[i] = t.all
	}
	for _, f := range t.filters {
		last := uint32(len(f.lanes) - 1)
		for i, value := range f.field[:packets] {
			applies[i] &= f.lanes[min(value, last)]
		}
	}
	shift := t.shift() & 31
	for i, flow := range t.flows[:packets] {
		row := t.row(t.state, int(FlowIndex(flow)))[:t.value.Lanes]
		if flow&firstPacket != 0 {
			copy(row, t.start)
		}
		// Copying first spares the copy from waiting for the narrow stores below.
		out := t.row(t.out, i)[:len(row)]
		copy(out, row)
		for lanes := applies[i]; lanes != 0; lanes &= lanes - 1 {
			lane := bits.TrailingZeros64(lanes)
			tally := &t.tallies[lane]
			in := tally.in[i] << shift
			value := min(max(row[lane]&tally.keep+in&tally.add, in&tally.raise), in|^tally.lower)
			row[lane], out[lane] = value, value
		}
	}
}

func (p *planner) digit(s ir.Digit) *Column {
	in, top, mask := p.operand(s.In), p.program.Value(s.In.Value).Width-1, uint32(1)<<p.program.Value(s.Out).Width-1
	always := mask
	if s.Rectified {
		always = 0
	}
	return p.column(func(out *Column, packets int) {
		for i, value := range in[:packets] {
			out[i] = value >> s.Low & (always | mask&-(value>>top))
		}
	})
}
