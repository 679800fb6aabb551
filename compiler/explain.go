package compiler

import (
	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/model"
)

// Explainer shows what firmware computes as real numbers, to set beside a
// float trace. It serves one goroutine.
type Explainer struct {
	compiled *Compiled
	machine  *ref.Machine
}

// Explainer returns an explainer for the compiled model.
func (c *Compiled) Explainer() *Explainer {
	return &Explainer{c, ref.NewMachine(c.Program, c.Contents)}
}

// Trace returns every value that follows from a flow's accumulators.
func (e *Explainer) Trace(accumulators []uint32) model.Trace {
	c, t := e.compiled, model.Trace{Verdict: e.machine.Replay(accumulators)}
	for layer := range c.Layers {
		q := &c.Layers[layer]
		if q.Value == "" { // folded into the table of verdicts
			t.Scores = q.apply(t.Activated[layer-1])
			break
		}
		lanes, offset := e.machine.Lanes(q.Value), int64(c.Program.Value(q.Value).Offset())
		sums := make([]float64, len(q.rounding))
		for unit := range sums {
			sums[unit] = q.Real(int64(lanes[unit]) - offset)
		}
		if t.Scores = sums; layer == len(c.Layers)-1 {
			break
		}
		activated := activate(c.activation(layer), sums)
		for unit := range activated {
			if q.steps != nil {
				activated[unit] = q.steps.at(lanes[unit])
			}
		}
		t.Hidden, t.Activated = append(t.Hidden, sums), append(t.Activated, activated)
	}
	return t
}

// WithOwnActivations returns the scores that a firmware trace would have had
// with the model's activations, in place of a sign or a table.
func (e *Explainer) WithOwnActivations(fixed model.Trace) []float64 {
	c, first := e.compiled, 0
	for first < len(fixed.Hidden) && c.activation(first) == c.Model.Layers[first].Activation &&
		c.Layers[first].steps == nil {
		first++
	}
	if first == len(fixed.Hidden) {
		return fixed.Scores
	}
	sums := fixed.Hidden[first]
	for layer := first + 1; layer < len(c.Layers); layer++ {
		activated := activate(c.Model.Layers[layer-1].Activation, sums)
		if q := &c.Layers[layer]; q.Weights != nil {
			sums = q.apply(activated)
		} else {
			sums = c.Model.Layers[layer].Sums(activated)
		}
	}
	return sums
}

func activate(a model.Activation, sums []float64) []float64 {
	activated := make([]float64, len(sums))
	for i, sum := range sums {
		activated[i] = a.Apply(sum)
	}
	return activated
}

func (l *QuantizedLayer) apply(inputs []float64) []float64 {
	sums := l.reals(l.Bias)
	for i, input := range inputs {
		floats.AddScaled(sums, input, l.reals(l.Weights[i]))
	}
	return sums
}

func (l *QuantizedLayer) reals(row ir.Row) []float64 {
	reals := make([]float64, len(row))
	for i, cell := range row {
		reals[i] = l.Real(cell)
	}
	return reals
}
