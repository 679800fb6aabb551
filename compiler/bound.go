package compiler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// errorSpan is the interval, for each unit of a layer, in which the rounding
// errors of the rows that it sums must lie. Errors of both signs cancel, so
// this is tighter than a sum of magnitudes.
type errorSpan struct{ low, high []float64 }

func newErrorSpan(units int) errorSpan {
	return errorSpan{make([]float64, units), make([]float64, units)}
}

// span is how many rows of a table a sum can have.
type span struct{ least, most int }

var once = span{1, 1}

// add takes in a table of which some rows are summed, and
// updates what the layer knows of its worst case.
func (s errorSpan) add(layer *QuantizedLayer, exact [][]float64, rows []ir.Row, times span) {
	for unit := range s.low {
		low, high, highest := math.Inf(1), math.Inf(-1), int64(math.MinInt64)
		for i, row := range rows {
			err := layer.Real(row[unit]) - exact[i][unit]
			low, high, highest = min(low, err), max(high, err), max(highest, row[unit])
		}
		s.low[unit] += min(low*float64(times.least), low*float64(times.most))
		s.high[unit] += max(high*float64(times.least), high*float64(times.most))
		layer.highest[unit] += max(highest*int64(times.least), highest*int64(times.most))
		layer.rounding[unit] = max(-s.low[unit], s.high[unit])
	}
}

// Bounds returns, for each unit of each layer, the most by which its sum in
// firmware can differ from that in float, on any packets at all. The last layer
// is the scores. The proof is interval analysis.
func (c *Compiled) Bounds() [][]float64 { return c.bounds(nil) }

// BoundsFor is Bounds for the flows with one float trace. It is much tighter
// after a sign, which can only flip near zero.
func (c *Compiled) BoundsFor(float model.Trace) [][]float64 { return c.bounds(&float) }

func (c *Compiled) bounds(float *model.Trace) [][]float64 {
	bounds := make([][]float64, len(c.Layers))
	for layer, q := range c.Layers {
		bounds[layer] = slices.Clone(q.rounding)
		if layer > 0 {
			for unit, weights := range c.Model.Layers[layer].Weights {
				err := c.worstActivationError(layer-1, bounds[layer-1][unit])
				if float != nil {
					err = c.activationError(layer-1, float.Hidden[layer-1][unit], bounds[layer-1][unit])
				}
				for next, weight := range weights {
					bounds[layer][next] += math.Abs(weight) * err
				}
			}
		}
		for unit, bound := range bounds[layer] {
			if bound > 0 { // then float64 rounds too, by far less than this
				bounds[layer][unit] += q.Real(1) / 4096
			}
		}
	}
	return bounds
}

func (l *QuantizedLayer) stepError() float64 {
	if l.steps == nil {
		return 0
	}
	return l.steps.error
}

// activationError bounds the error after the activation of a sum that is off by
// at most err. Activations never fall, so the ends of the interval are the worst.
func (c *Compiled) activationError(layer int, sum, err float64) float64 {
	exact, firmware := c.Model.Layers[layer].Activation.Apply(sum), c.activation(layer)
	below, above := firmware.Apply(sum-err), firmware.Apply(sum+err)
	return max(math.Abs(below-exact), math.Abs(above-exact)) + c.Layers[layer].stepError()
}

// worstActivationError is the greatest activationError of any sum. That is
// where the activation is steepest: across zero, or above it for ReLU.
func (c *Compiled) worstActivationError(layer int, err float64) float64 {
	return max(c.activationError(layer, -err, err), c.activationError(layer, -err/2, err),
		c.activationError(layer, err, err))
}

// Guarantees reports whether the float trace is so far from any other verdict
// that the bounds prove the firmware's to be the same.
func (c *Compiled) Guarantees(float model.Trace) bool {
	bounds := c.BoundsFor(float)[len(c.Layers)-1]
	// favouring returns the scores that are best, or worst, for one class.
	favouring := func(class int, by float64) []float64 {
		scores := floats.AddScaledTo(make([]float64, len(bounds)), float.Scores, -by, bounds)
		scores[class] = float.Scores[class] + by*bounds[class]
		return scores
	}
	rule := c.Rule()
	if rule.Rule == model.Margin {
		if class := float.Verdict.Class(); class >= 0 {
			return rule.Decide(favouring(class, -1)) == float.Verdict
		}
		for class := range bounds {
			if rule.Decide(favouring(class, 1)) == model.VerdictFor(class) {
				return false
			}
		}
		return true
	}
	// Softmax gives the same verdict if every class stays on its side of the threshold.
	reaches := func(class int, scores []float64) bool {
		return scores[class] >= floats.LogSumExp(scores)+math.Log(rule.Threshold)
	}
	for class := range bounds {
		if reaches(class, favouring(class, -1)) != reaches(class, favouring(class, 1)) {
			return false
		}
	}
	return true
}

// Rule returns the decision rule that firmware applies: the model's own where
// a table holds the verdicts, and otherwise the margin that stands in for it.
func (c *Compiled) Rule() model.Decision {
	if c.output().Value == "" {
		return c.Model.Decision
	}
	return c.Model.Decision.AsMargin()
}
