package traffic

import (
	"fmt"
	"slices"
)

// Counts returns, for each cell of each feature, the statistic that counts its
// packets. It is named after the feature and the cell's least value on each axis.
func (fs Features) Counts() Statistics {
	var counts Statistics
	for _, f := range fs {
		cells := Statistics{{Name: f.Name, Op: Count}}
		if f.Payloads > 0 {
			cells[0].When = []Condition{{Field: Position, Min: 1, Max: uint16(f.Payloads)}}
		}
		for _, axis := range f.Axes {
			cells = axis.divide(cells)
		}
		counts = append(counts, cells...)
	}
	return counts
}

func (a Axis) divide(cells Statistics) (finer Statistics) {
	for _, cell := range cells {
		for bin := range a.Bins() {
			within := Condition{Field: a.Field, Max: uint16(a.Field.largest())}
			if len(a.Edges) == 0 {
				within = equal(a.Field, uint16(bin))
			} else if bin > 0 {
				within.Min = a.Edges[bin-1]
			}
			if bin < len(a.Edges) {
				within.Max = a.Edges[bin] - 1
			}
			finer = append(finer, Statistic{Name: fmt.Sprint(cell.Name, "_", within.Min), Op: Count, When: append(slices.Clip(cell.When), within)})
		}
	}
	return finer
}
