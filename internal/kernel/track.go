package kernel

import (
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/traffic"
)

// track keeps statistics in the rows of a sum that has no terms. It goes a lane
// at a time, and takes no branch that depends on a packet.
func (p *planner) track(s ir.Track) {
	into := newSum(p.program.Value(s.Into), &p.Flows, p.newRows(s.Into, p.flows))
	p.sums[s.Into] = into
	masks := map[traffic.Condition]*Column{} // many statistics share a condition
	lanes := make([]trackedLane, len(s.Lanes))
	for i, statistic := range s.Lanes {
		lane := trackedLane{op: statistic.Op, in: constant(1), applies: constant(^uint32(0)), initial: statistic.Initial() << into.shift()}
		if statistic.Op != traffic.Count {
			lane.in = p.columns[string(statistic.Field)]
		}
		for n, condition := range statistic.When {
			if masks[condition] == nil {
				masks[condition] = p.condition(condition)
			}
			if n == 0 {
				lane.applies = masks[condition]
			} else {
				lane.applies = p.both(lane.applies, masks[condition])
			}
		}
		lanes[i] = lane
	}
	p.steps = append(p.steps, func(packets int) {
		for i := range lanes {
			lanes[i].update(into, i, packets)
		}
	})
}

// condition returns a column that is all ones where the condition holds.
func (p *planner) condition(c traffic.Condition) *Column {
	in, mask, least, span := p.columns[string(c.Field)], uint32(c.Mask), uint32(c.Min), int64(c.Max-c.Min)
	if mask == 0 {
		mask--
	}
	return p.column(func(out *Column, packets int) {
		for i, value := range in[:packets] {
			out[i] = ^uint32((span - int64(value&mask-least)) >> 32)
		}
	})
}

func (p *planner) both(a, b *Column) *Column {
	return p.column(func(out *Column, packets int) {
		for i := range out[:packets] {
			out[i] = a[i] & b[i]
		}
	})
}

type trackedLane struct {
	op          traffic.Op
	in, applies *Column
	initial     uint32
}

func (l *trackedLane) update(s *sum, lane, packets int) {
	state, out, lanes, shift := s.state[lane:], s.out[lane:], s.lanes, s.shift()&31
	flows, in, applies, initial := s.flows[:packets], l.in, l.applies, l.initial
	before := func(flow uint32) (*uint32, uint32) {
		cell, first := &state[int(FlowIndex(flow))*lanes], -(flow & firstPacket)
		return cell, *cell&^first | initial&first
	}
	// The loops are spelt out so that the op is chosen once for the batch.
	switch l.op {
	case traffic.Count, traffic.Sum:
		for i, flow := range flows {
			cell, value := before(flow)
			value += in[i] << shift & applies[i]
			*cell, out[i*lanes] = value, value
		}
	case traffic.Min:
		for i, flow := range flows {
			cell, value := before(flow)
			value = min(value, in[i]<<shift|^applies[i])
			*cell, out[i*lanes] = value, value
		}
	case traffic.Max:
		for i, flow := range flows {
			cell, value := before(flow)
			value = max(value, in[i]<<shift&applies[i])
			*cell, out[i*lanes] = value, value
		}
	case traffic.Last:
		for i, flow := range flows {
			cell, value := before(flow)
			value = value&^applies[i] | in[i]<<shift&applies[i]
			*cell, out[i*lanes] = value, value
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
