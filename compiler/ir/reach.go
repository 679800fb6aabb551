package ir

import (
	"cmp"
	"math/bits"
)

// Reach returns, for each value that holds a signed sum, the greatest
// magnitude that the sum can have. It looks at the tables' formats and not at
// their rows, so it holds for every input and every later update. It also
// bounds every partial sum, in whatever order a target adds and subtracts.
func (p *Program) Reach() map[string]int64 {
	reach := map[string]int64{}
	for _, stage := range p.Stages {
		switch s := stage.(type) {
		case Start:
			reach[s.Into] += p.Table(s.Row.Table).Largest()
		case Accumulate:
			reach[s.Into] += int64(min(p.Window, cmp.Or(s.Payloads, p.Window))) * p.Table(s.Row.Table).Largest()
		case SumRows:
			for _, row := range s.Rows {
				reach[s.Out] += p.Table(row.Table).Largest()
			}
		case SignedSum:
			reach[s.Out] += largestCell(s.Bias)
			for _, row := range s.Weights {
				reach[s.Out] += largestCell(row)
			}
		}
	}
	return reach
}

// WidthFor returns the width of the narrowest lane that holds, around its
// offset, every sum up to a magnitude.
func WidthFor(reach int64) int { return bits.Len64(uint64(reach)) + 1 }

// IndexWidth returns the bits that tell n things apart, at least one.
func IndexWidth(n int) int { return max(1, bits.Len(uint(n-1))) }

func largestCell(row Row) int64 {
	var largest int64
	for _, cell := range row {
		largest = max(largest, cell, -cell)
	}
	return largest
}
