package kernel

import (
	"math/bits"

	"github.com/wiresum/wiresum/compiler/ir"
)

// blockLanes is how many lanes fill an AVX2 register.
const blockLanes = 8

func paddedLanes(lanes int) int { return max(blockLanes, 1<<bits.Len(uint(lanes-1))) }

// sum is the kernel behind every stage that adds rows. It takes the packets in
// order, so it is right when they share a flow.
//
// Its lanes are shifted to the top of 32 bits, which puts the sign where one
// instruction collects it, whatever the width. Lanes that pad a row stay zero.
type sum struct {
	value ir.Value
	lanes int // of a padded row

	flows *Column
	start []uint32 // the row that a flow's first packet adds to
	state []uint32 // a row per flow, shared by the sums into one value
	terms []term

	signs []Column // the top bits of each block of lanes
	out   []uint32 // a row per packet, written only if keep is set
	keep  bool
}

// term is a table, and the row that each packet takes from it.
type term struct {
	keys *Column
	rows []uint32
}

func newSum(v ir.Value, flows *Column, state []uint32) *sum {
	lanes := paddedLanes(v.Lanes)
	s := &sum{
		value: v, lanes: lanes, flows: flows, state: state,
		start: make([]uint32, lanes), signs: make([]Column, lanes/blockLanes), out: make([]uint32, BatchSize*lanes),
	}
	for lane := range v.Lanes {
		s.start[lane] = v.Offset() << s.shift()
	}
	return s
}

func (s *sum) shift() int { return 32 - s.value.Width }

func (s *sum) row(rows []uint32, i int) []uint32 { return rows[i*s.lanes:][:s.lanes] }

// addCells relies on wrapping to subtract.
func (s *sum) addCells(lanes []uint32, cells ir.Row) {
	for lane, cell := range cells {
		lanes[lane] += uint32(cell) << s.shift()
	}
}

func (s *sum) addTerm(keys *Column, rows []ir.Row) {
	t := term{keys, make([]uint32, len(rows)*s.lanes)}
	for i, cells := range rows {
		s.addCells(s.row(t.rows, i), cells)
	}
	s.terms = append(s.terms, t)
}

func sumPortable(s *sum, packets int) {
	type block = [blockLanes]uint32
	state, lanes := s.state, s.lanes
	for b := range s.signs {
		first, signs := b*blockLanes, &s.signs[b]
		for i, flow := range s.flows[:packets] {
			to := (*block)(state[int(FlowIndex(flow))*lanes+first:])
			from := to
			if flow&firstPacket != 0 {
				from = (*block)(s.start[first:])
			}
			// Go keeps variables in registers, but not arrays.
			l0, l1, l2, l3, l4, l5, l6, l7 := from[0], from[1], from[2], from[3], from[4], from[5], from[6], from[7]
			for t := range s.terms {
				r := (*block)(s.terms[t].rows[int(s.terms[t].keys[i])*lanes+first:])
				l0, l1, l2, l3, l4, l5, l6, l7 = l0+r[0], l1+r[1], l2+r[2], l3+r[3], l4+r[4], l5+r[5], l6+r[6], l7+r[7]
			}
			to[0], to[1], to[2], to[3], to[4], to[5], to[6], to[7] = l0, l1, l2, l3, l4, l5, l6, l7
			signs[i] = l0>>31 | l1>>31<<1 | l2>>31<<2 | l3>>31<<3 | l4>>31<<4 | l5>>31<<5 | l6>>31<<6 | l7>>31<<7
			if s.keep {
				*(*block)(s.out[i*lanes+first:]) = *to
			}
		}
	}
}

// signedRows returns, for every pattern of signs, the sum of the rows whose
// sign is set minus the others.
func signedRows(weights []ir.Row) []ir.Row {
	rows := make([]ir.Row, 1<<len(weights))
	for pattern := range rows {
		rows[pattern] = make(ir.Row, len(weights[0]))
		for unit, cells := range weights {
			for lane, cell := range cells {
				rows[pattern][lane] += cell * int64(pattern>>unit&1*2-1)
			}
		}
	}
	return rows
}
