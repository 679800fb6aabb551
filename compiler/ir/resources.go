package ir

// Resources is what a program costs, apart from a target's frame.
type Resources struct {
	Tables    int `json:"tables"`
	Entries   int `json:"entries"`    // of one bank
	TableBits int `json:"table_bits"` // of those entries' cells
	StateBits int `json:"state_bits_per_flow"`
	Lookups   int `json:"lookups_per_packet"` // a flow's first packet also looks up its start
	// Additions counts additions, subtractions and comparisons. One on packed
	// lanes counts once, and a row needs two: its positive and negative part.
	Additions int `json:"additions_per_packet"`
}

// Resources counts what a checked program costs with these contents.
func (p *Program) Resources(contents Contents) Resources {
	r := Resources{Tables: len(p.Tables), Lookups: len(p.Tables)}
	for _, t := range p.Tables {
		cellBits := t.Width
		if t.Kind == Weights {
			cellBits++
		}
		for _, row := range contents[t.Name] {
			r.Entries += min(1, len(row))
			r.TableBits += len(row) * cellBits
		}
	}
	for _, v := range p.State() {
		r.StateBits += v.Lanes * v.Width
	}
	for _, stage := range p.Stages {
		switch s := stage.(type) {
		case Start:
			r.Lookups--
		case Accumulate:
			if into := p.Value(s.Into); into.Storage == Counters {
				r.Additions += into.Lanes
			} else {
				r.Additions += 2
			}
		case SumRows:
			r.Additions += 2 * len(s.Rows)
		case Track:
			for _, statistic := range s.Lanes {
				r.Additions += 1 + len(statistic.When)
			}
		case Walk:
			r.Lookups += s.Depth - 1
			r.Additions += s.Depth
		case Decide:
			r.Additions += 2 * p.Value(s.Scores).Lanes
		case SignedSum:
			r.Additions += len(s.Weights) * len(s.Bias)
		case Pairwise:
			lanes := p.Value(s.Scores).Lanes
			r.Additions += lanes * lanes
		}
	}
	return r
}

// Entries returns the rows that one bank has room for.
func (p *Program) Entries() int {
	entries := 0
	for _, t := range p.Tables {
		entries += t.Rows()
	}
	return entries
}

// Cells returns the numbers in those rows.
func (p *Program) Cells() int {
	cells := 0
	for _, t := range p.Tables {
		cells += t.Rows() * t.Lanes
	}
	return cells
}
