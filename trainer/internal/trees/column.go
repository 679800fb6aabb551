package trees

import (
	"maps"
	"slices"
)

// maxBins bounds the thresholds of an input. With more values than that,
// neighbours share a bin, though a common value still has its own.
const maxBins = 1024

// column is one input of all rows, sorted once so that no node need sort.
type column struct {
	bins            []uint16  // by row
	lowest, highest []float64 // by bin
}

func newColumn(rows [][]float64, input int) column {
	counts := map[float64]int{}
	for _, row := range rows {
		counts[row[input]]++
	}
	values := slices.Sorted(maps.Keys(counts))

	// Any two neighbouring bins hold more than capacity, which bounds their number.
	capacity := 0
	if len(values) > maxBins {
		capacity = 2*len(rows)/maxBins + 1
	}
	c, binOf, held := column{bins: make([]uint16, len(rows))}, make(map[float64]uint16, len(values)), 0
	for i, value := range values {
		if held += counts[value]; i == 0 || held > capacity {
			c.lowest, c.highest, held = append(c.lowest, value), append(c.highest, value), counts[value]
		}
		bin := len(c.highest) - 1
		c.highest[bin], binOf[value] = value, uint16(bin)
	}
	for i, row := range rows {
		c.bins[i] = binOf[row[input]]
	}
	return c
}

// between returns the threshold that lies a share of the way from one bin to a higher one.
func (c *column) between(below, above int, share float64) float64 {
	low, high := c.highest[below], c.lowest[above]
	if threshold := low*(1-share) + high*share; low <= threshold && threshold < high {
		return threshold
	}
	return low // no float lies between them
}
