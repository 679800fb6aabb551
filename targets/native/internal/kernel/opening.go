package kernel

import "github.com/wiresum/wiresum/compiler/ir"

// opening sums the rows that only a flow's first payloads add. They are many,
// and most packets have none, so those that do are gathered and summed apart.
// Their totals then make a table, of which the flows' sum takes one row.
type opening struct {
	total    *sum
	into     *sum
	payloads uint32
	keys     []*Column // of each term, for all packets
}

func (p *planner) addToOpening(s ir.Accumulate, keys *Column) {
	into := p.sums[s.Into]
	if o := p.opening; o == nil || o.into != into || o.payloads != uint32(s.Payloads) {
		p.endOpening()
		total := newSum(into.value, constant(Flow(0, true)), p.newRows(s.Into, 1))
		clear(total.start)
		p.opening = &opening{total: total, into: into, payloads: uint32(s.Payloads)}
	}
	p.opening.keys = append(p.opening.keys, keys)
	p.opening.total.addTerm(new(Column), p.contents[s.Row.Table])
}

func (p *planner) endOpening() {
	o, run, positions := p.opening, p.set.sum, &p.Position
	if p.opening = nil; o == nil {
		return
	}
	rows := make([]uint32, (1+BatchSize)*o.total.lanes) // the first stays zero, for the other packets
	o.total.out, o.total.keep = rows[o.total.lanes:], true
	o.into.terms = append(o.into.terms, term{rows: rows, keys: p.column(func(row *Column, packets int) {
		var chosen [BatchSize]uint8
		count := 0
		for i, position := range positions[:packets] {
			if row[i] = 0; position-1 < o.payloads {
				chosen[count], row[i] = uint8(i), uint32(count+1)
				count++
			}
		}
		if count == 0 {
			return
		}
		for t, keys := range o.keys {
			gathered := o.total.terms[t].keys
			for n, i := range chosen[:count] {
				gathered[n] = keys[i]
			}
		}
		run(o.total, count)
	})})
}
