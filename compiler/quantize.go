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
		return fmt.Errorf("weights of %d bits with %d after the point; there must be %d to %d, and 0 to %d", f.Bits, f.Frac, minBits, maxBits, maxFrac)
	}
	return nil
}

// QuantizedLayer is a layer's weights as integers, in units of 2^-Frac.
type QuantizedLayer struct {
	Frac    int
	Bias    ir.Row
	Weights []ir.Row
}

// Real returns the number that a sum of the layer's integers stands for.
func (l QuantizedLayer) Real(sum int64) float64 { return math.Ldexp(float64(sum), -l.Frac) }

// Rescale reports a layer whose largest weight did not fit the format, and
// that was stored with fewer bits after the point instead of being clipped.
type Rescale struct {
	Layer   int     `json:"layer"` // from 1
	Largest float64 `json:"largest_weight"`
	Frac    int     `json:"frac"`
}

func (r Rescale) String() string {
	return fmt.Sprintf("layer %d has a weight of %.4g, too large for the format; the layer was rescaled to %d bits after the point", r.Layer, r.Largest, r.Frac)
}

// quantize rounds every layer to the nearest number of the format.
func (c *Compiled) quantize() error {
	format := c.Options.Format
	for i, layer := range c.Model.Layers {
		largest := largestWeight(layer)
		q := QuantizedLayer{Frac: format.Frac}
		for math.Round(math.Ldexp(largest, q.Frac)) >= math.Ldexp(1, format.Bits-1) {
			q.Frac--
		}
		if q.Frac != format.Frac {
			if c.Options.NoRescale {
				return fmt.Errorf("layer %d has a weight of %.4g, which does not fit %s bits; %d bits after the point would hold it", i+1, largest, format, q.Frac)
			}
			c.Rescales = append(c.Rescales, Rescale{i + 1, largest, q.Frac})
		}
		q.Bias = round(layer.Bias, q.Frac)
		for _, row := range layer.Weights {
			q.Weights = append(q.Weights, round(row, q.Frac))
		}
		c.Layers = append(c.Layers, q)
	}
	return nil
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
