// Package ref is the fixed-point reference: an interpreter of the IR and a
// flow table, both written to be plainly right. Every target must equal it on
// every packet.
package ref

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Machine interprets a program. It serves one goroutine.
type Machine struct {
	program  *ir.Program
	contents ir.Contents
	inputs   []ir.Value
	state    []ir.Value
	lanes    map[string][]uint32
	values   map[string]ir.Value
	tables   map[string]ir.Table
}

// NewMachine returns an interpreter for a checked program and contents.
func NewMachine(program *ir.Program, contents ir.Contents) *Machine {
	m := &Machine{
		program: program, contents: contents, state: program.State(),
		lanes: map[string][]uint32{}, values: map[string]ir.Value{}, tables: map[string]ir.Table{},
	}
	for _, v := range program.Values {
		m.values[v.Name], m.lanes[v.Name] = v, make([]uint32, v.Lanes)
		if v.Storage == ir.Input {
			m.inputs = append(m.inputs, v)
		}
	}
	for _, t := range program.Tables {
		m.tables[t.Name] = t
	}
	return m
}

// Step runs the program on a packet inside its flow's window, and updates the
// flow's accumulators, of which there are Program.StateLanes.
func (m *Machine) Step(accumulators []uint32, first bool, o *traffic.Observation) (v model.Verdict, sure bool) {
	for _, v := range m.inputs {
		m.lanes[v.Name][0] = uint32(o.Get(v.Field()))
	}
	return m.run(accumulators, func(stage ir.Stage) {
		switch s := stage.(type) {
		case ir.Start:
			if first {
				m.zero(s.Into)
				m.add(s.Into, m.row(s.Row), 1)
			}
		case ir.Accumulate:
			if (traffic.Feature{Payloads: s.Payloads}).Covers(o) {
				m.add(s.Into, m.row(s.Row), 1)
			}
		case ir.Track:
			if first {
				copy(m.lanes[s.Into], s.Lanes.Initial())
			}
			s.Lanes.Observe(m.lanes[s.Into], o)
		}
	})
}

// Replay returns the verdict that follows from accumulators as they are, without a packet.
func (m *Machine) Replay(accumulators []uint32) model.Verdict {
	verdict, _ := m.run(accumulators, func(ir.Stage) {})
	return verdict
}

// run passes the stages that change accumulators to update.
func (m *Machine) run(accumulators []uint32, update func(ir.Stage)) (verdict model.Verdict, sure bool) {
	for _, v := range m.state {
		m.lanes[v.Name], accumulators = accumulators[:v.Lanes], accumulators[v.Lanes:]
	}
	for _, stage := range m.program.Stages {
		switch s := stage.(type) {
		case ir.Bin:
			ranges, in := m.contents[s.Table], int64(m.get(s.In))
			m.lanes[s.Out][0] = uint32(sort.Search(len(ranges), func(i int) bool { return in <= ranges[i][1] }))
		case ir.Digit:
			m.digit(s)
		case ir.Walk:
			m.lanes[s.Out][0] = walk(m.lanes[s.In], m.contents[s.Table], int64(m.tables[s.Table].Rows()))
		case ir.Match:
			m.lanes[s.Out][0] = match(m.lanes[s.In], m.contents[s.Table])
		case ir.Signs:
			m.signs(s)
		case ir.SumRows:
			m.zero(s.Out)
			for _, lookup := range s.Rows {
				m.add(s.Out, m.row(lookup), 1)
			}
		case ir.Decide:
			m.lanes[s.Out][0] = winner(m.lanes[s.Scores], m.row(s.Margin))
		case ir.SignedSum:
			m.zero(s.Out)
			m.add(s.Out, s.Bias, 1)
			for lane, row := range s.Weights {
				m.add(s.Out, row, int64(m.topBit(s.In, lane))*2-1)
			}
		case ir.Pairwise:
			m.lanes[s.Out][0] = winner(m.lanes[s.Scores], ir.Row{int64(s.Margin)})
		case ir.Verdict:
			cell := m.row(s.Row)[0]
			verdict, sure = model.Verdict(cell&^ir.Sure), cell&ir.Sure != 0
		default:
			update(stage)
		}
	}
	return verdict, sure
}

// Evaluate runs a flow until it settles or ends, and returns its course and its accumulators.
func (m *Machine) Evaluate(flow []traffic.Observation) (model.Course, []uint32) {
	var course model.Course
	accumulators, settling := make([]uint32, m.program.StateLanes()), m.program.Settling()
	for i := range flow {
		m.Follow(settling, &course, accumulators, &flow[i])
	}
	return course, accumulators
}

// Follow is Step for any packet of a flow. It does nothing once the model is done with the flow.
func (m *Machine) Follow(s model.Settling, c *model.Course, accumulators []uint32, o *traffic.Observation) {
	if s.Open(c) {
		verdict, sure := m.Step(accumulators, c.Packets == 0, o)
		s.Take(c, o.Payload > 0, verdict, sure)
	}
}

// Lanes returns a copy of a value as the last Step left it.
func (m *Machine) Lanes(value string) []uint32 { return slices.Clone(m.lanes[value]) }

func (m *Machine) get(o ir.Operand) uint32 { return m.lanes[o.Value][o.Lane] }

func (m *Machine) row(l ir.Lookup) ir.Row {
	index := 0
	for i, values := range m.tables[l.Table].Keys {
		index = index*values + int(m.get(l.Keys[i]))
	}
	return m.contents[l.Table][index]
}

func (m *Machine) zero(sum string) {
	lanes, offset := m.lanes[sum], m.values[sum].Offset()
	for i := range lanes {
		lanes[i] = offset
	}
}

// add panics on overflow rather than wrap as a target would, so that the two
// cannot agree on a wrong sum. Program.Check rules it out.
func (m *Machine) add(sum string, row ir.Row, sign int64) {
	lanes, width := m.lanes[sum], m.values[sum].Width
	for i, cell := range row {
		total := int64(lanes[i]) + sign*cell
		if total>>width != 0 {
			panic(fmt.Sprintf("ref: lane %d of %s left its %d bits", i, sum, width))
		}
		lanes[i] = uint32(total)
	}
}

func (m *Machine) topBit(value string, lane int) uint32 {
	return m.lanes[value][lane] >> (m.values[value].Width - 1)
}

func (m *Machine) signs(s ir.Signs) {
	var signs uint32
	for i := range m.values[s.Out].Width {
		signs |= m.topBit(s.First.Value, s.First.Lane+i) << i
	}
	m.lanes[s.Out][0] = signs
}

func (m *Machine) digit(s ir.Digit) {
	digit := m.get(s.In) >> s.Low & (1<<m.values[s.Out].Width - 1)
	if s.Rectified && m.topBit(s.In.Value, s.In.Lane) == 0 {
		digit = 0
	}
	m.lanes[s.Out][0] = digit
}

func walk(lanes []uint32, nodes []ir.Row, firstLeaf int64) uint32 {
	var at int64
	for at < firstLeaf {
		node := nodes[at]
		if at = node[ir.NodeAbove]; int64(lanes[node[ir.NodeLane]]) <= node[ir.NodeThreshold] {
			at = node[ir.NodeBelow]
		}
	}
	return uint32(at - firstLeaf)
}

func match(lanes []uint32, boxes []ir.Row) uint32 {
	return uint32(max(0, slices.IndexFunc(boxes, func(box ir.Row) bool {
		for i, lane := range lanes {
			if box == nil || int64(lane) < box[2*i] || int64(lane) > box[2*i+1] {
				return false
			}
		}
		return true
	})))
}

func winner(scores []uint32, margins ir.Row) (out uint32) {
	best, lead := slices.Index(scores, slices.Max(scores)), int64(math.MaxInt64)
	for lane, score := range scores {
		if lane != best {
			lead = min(lead, int64(scores[best]-score))
		}
	}
	switch {
	case lead < margins[0]:
		return 0
	case len(margins) > 1 && lead >= margins[1]:
		return uint32(best + 1 + len(scores))
	}
	return uint32(best + 1)
}
