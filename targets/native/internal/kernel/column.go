package kernel

import (
	"math"
	"sort"

	"github.com/wiresum/wiresum/compiler/ir"
)

func constant(n uint32) *Column {
	var c Column
	for i := range c {
		c[i] = n
	}
	return &c
}

func scaleAddPortable(out, high, low *Column, scale uint32, packets int) {
	for i := range out[:packets] {
		out[i] = high[i]*scale + low[i]
	}
}

// gather looks up each key. A key beyond the table takes its last cell.
func gather(out, keys *Column, cells []uint32, packets int) {
	last := uint32(len(cells) - 1)
	for i, key := range keys[:packets] {
		out[i] = cells[min(key, last)]
	}
}

// cells returns one lane of a table, shifted left.
func cells(rows []ir.Row, lane, shift int) []uint32 {
	cells := make([]uint32, len(rows))
	for i, row := range rows {
		cells[i] = uint32(row[lane]) << shift
	}
	return cells
}

// binCells returns the bin of every value up to the start of the last range, or
// nil if those are more than a packet's field can have.
func binCells(ranges []ir.Row) []uint32 {
	lastStart := ranges[len(ranges)-1][0]
	if lastStart > math.MaxUint16 {
		return nil
	}
	cells := make([]uint32, lastStart+1)
	for bin, r := range ranges {
		for value := r[0]; value <= min(r[1], lastStart); value++ {
			cells[value] = uint32(bin)
		}
	}
	return cells
}

func searchBins(out, in *Column, ranges []ir.Row, packets int) {
	for i, value := range in[:packets] {
		out[i] = uint32(sort.Search(len(ranges), func(bin int) bool { return int64(value) <= ranges[bin][1] }))
	}
}

// extractSigns takes count bits, from the bit first on, out of a sum's signs.
func extractSigns(out *Column, blocks []Column, first, count, packets int) {
	blocks = blocks[first/blockLanes : (first+count-1)/blockLanes+1]
	for i := range out[:packets] {
		var signs uint64
		for b := range blocks {
			signs |= uint64(blocks[b][i]) << (b * blockLanes)
		}
		out[i] = uint32(signs >> (first % blockLanes) & (1<<count - 1))
	}
}
