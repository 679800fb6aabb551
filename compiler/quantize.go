package compiler

import (
	"fmt"
	"math"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// Format is a sign-magnitude number format: a sign bit, then Bits-1 bits of
// magnitude, of which Frac lie after the point.
type Format struct {
	Bits int `json:"bits"`
	Frac int `json:"frac"`
}

// DefaultFormat is the paper's 1 + 2 + 13 bits.
var DefaultFormat = FormatOf(16)

// FormatOf returns the format of some bits that has two before the point.
func FormatOf(bits int) Format { return Format{Bits: bits, Frac: max(0, bits-3)} }

// Limits of a format.
const (
	minBits = 2
	maxBits = 24
	maxFrac = 40
)

func (f Format) String() string {
	if f.Frac >= f.Bits {
		return fmt.Sprintf("1+%d (in units of 2^-%d)", f.Bits-1, f.Frac)
	}
	return fmt.Sprintf("1+%d+%d", f.Bits-1-f.Frac, f.Frac)
}

func (f Format) validate() error {
	if f.Bits < minBits || f.Bits > maxBits || f.Frac < 0 || f.Frac > maxFrac {
		return fmt.Errorf("weights of %d bits with %d after the point; there must be %d to %d, and 0 to %d",
			f.Bits, f.Frac, minBits, maxBits, maxFrac)
	}
	return nil
}

// QuantizedLayer is how firmware holds a layer, or the votes of a forest.
type QuantizedLayer struct {
	Value string // of the program, with the layer's sums; none if a table of verdicts has them folded in
	Frac  int    // the integers are in units of 2^-Frac

	// The weights in the format. They are nil where rows are worked out from the float weights.
	Bias    ir.Row
	Weights []ir.Row

	rounding []float64  // the most that its own rows can put each unit off
	highest  ir.Row     // the most that each unit can sum to
	steps    *staircase // its activation, if that is a table
}

// Real returns the number that a sum of the layer's integers stands for.
func (l *QuantizedLayer) Real(sum int64) float64 { return math.Ldexp(float64(sum), -l.Frac) }

// Rescale reports a layer whose largest weight did not fit the format, and
// that was stored with fewer bits after the point instead of being clipped.
type Rescale struct {
	Layer   int     `json:"layer"` // from 1
	Largest float64 `json:"largest_weight"`
	Frac    int     `json:"frac"`
}

func (r Rescale) String() string {
	return fmt.Sprintf("layer %d has a weight of %.4g, too large for the format; "+
		"the layer was rescaled to %d bits after the point", r.Layer, r.Largest, r.Frac)
}

// quantize rounds a layer's weights to the nearest numbers of the format.
func (c *Compiled) quantize(layer int) error {
	format, float, q := c.Options.Format, c.Model.Layers[layer], &c.Layers[layer]
	largest := largestWeight(float)
	if q.Frac = fitFrac(largest, format.Frac, format.Bits-1); q.Frac != format.Frac {
		if c.Options.NoRescale {
			return fmt.Errorf("layer %d has a weight of %.4g, which does not fit %s bits; "+
				"%d bits after the point would hold it", layer+1, largest, format, q.Frac)
		}
		c.Rescales = append(c.Rescales, Rescale{layer + 1, largest, q.Frac})
	}
	q.Bias = round(float.Bias, q.Frac)
	for _, row := range float.Weights {
		q.Weights = append(q.Weights, round(row, q.Frac))
	}
	return nil
}

// fitFrac returns the most bits after the point, up to frac, with which a number fits a width.
func fitFrac(largest float64, frac, width int) int {
	for math.Round(math.Ldexp(largest, frac)) >= math.Ldexp(1, width) {
		frac--
	}
	return frac
}

func largestWeight(layer model.Layer) float64 {
	largest := 0.0
	for _, row := range append([][]float64{layer.Bias}, layer.Weights...) {
		for _, weight := range row {
			largest = max(largest, math.Abs(weight))
		}
	}
	return largest
}

func round(weights []float64, frac int) ir.Row {
	row := make(ir.Row, len(weights))
	for i, weight := range weights {
		row[i] = int64(math.Round(math.Ldexp(weight, frac)))
	}
	return row
}
