package mlp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

const (
	// The shares of the flows that training draws which are of the added classes, and of the rest, decoys.
	addedShare, decoyShare = 0.25, 0.2
	// caution is the log-odds at which a detector fires. It is above zero, since most traffic is of other classes.
	caution = 2

	fitViews, fitRate = 10000, 0.003 // of fitScores
)

// detectors is a hidden unit for each of the first classes of some data, which is
// positive on the flows of that class alone. Each is a logistic regression.
type detectors struct{ *network }

func newDetectors(old *model.Model, data *traffic.Dataset, count int, seed uint64) (detectors, error) {
	own := *old
	own.Classes = data.Classes[:count]
	own.Layers = []model.Layer{blankLayer(model.Sign, old.Inputs(), count), blankLayer(model.Identity, count, count+1)}
	n, err := newNetwork(&own, &traffic.Dataset{}, seed)
	if err != nil {
		return detectors{}, err
	}
	// The network was made for its parameters, and draws from other data than a new model would.
	addDecoys(old, data, count, n.random)
	n.sampler = views.NewSampler(data, old.Window, n.random)
	n.sampler.ReadPayloads(data, data.Foreign)
	if last := slices.Index(data.Classes, decoys); last >= 0 {
		n.sampler.Favour(last, last+1, decoyShare)
	}
	n.sampler.Favour(0, count, addedShare)
	clear(n.hidden.Value)
	n.optimizer = autodiff.NewAdam(weightDecay, n.hidden, n.head)
	return detectors{n}, nil
}

func (d detectors) learn(progress float64) {
	d.drawBatch()
	t := &d.tape
	t.Reset()
	sums := t.Add(t.SumRows(&d.counts, t.SumRows(&d.basis.Sparse, d.hidden)), t.SumRows(&d.heads, d.head))
	for i, sum := range sums.Value {
		if sums.Grad[i] = model.Sigmoid.Apply(sum + caution); d.classes[i/sums.Columns] == i%sums.Columns {
			sums.Grad[i]--
		}
	}
	t.Backward(t.Zeros(1, 1)) // from those slopes of the logistic loss
	d.optimizer.Step(annealed(headRate, progress))
}

// install puts the detectors in vacant units of m, and gives it a score for each. That is the score for
// no class, raised or lowered by the detector as far as the format allows. All other scores move as one.
func (d detectors) install(m *model.Model, units []int) {
	hidden, output, first := m.Layers[0], &m.Layers[1], len(m.Classes)-len(units)
	widen := func(row []float64) []float64 { return append(row, slices.Repeat(row[first:], len(units))...) }
	output.Bias = widen(output.Bias)
	for unit, row := range output.Weights {
		output.Weights[unit] = widen(row)
	}
	for i, unit := range units {
		hidden.Bias[unit] = d.model.Layers[0].Bias[i]
		for input, row := range d.model.Layers[0].Weights {
			hidden.Weights[input][unit] = row[i]
		}
		output.Weights[unit] = slices.Repeat([]float64{-largestWeight}, m.Outputs())
		output.Weights[unit][first+i] = largestWeight
	}
}

// fitScores lets the other units weigh in where a detector fires: for a flow of its class that an
// old class would take, and against a flow of an old class. It then rounds the output layer to the format.
func (d detectors) fitScores(m *model.Model, units []int) {
	output, first := m.Layers[1], len(m.Classes)-len(units)
	for step := range fitViews {
		class, view := d.sampler.Next()
		trace := traceOf(m, view)
		signs, total := trace.Activated[0], floats.LogSumExp(trace.Scores)
		for i, unit := range units {
			slope := math.Exp(trace.Scores[first+i] - total)
			if class == i && signs[unit] > 0 {
				slope--
			} else if class == i {
				continue // to make up for a miss would raise the score of all traffic
			}
			slope *= annealed(fitRate, float64(step)/float64(fitViews))
			for u, sign := range signs {
				if !slices.Contains(units, u) {
					output.Weights[u][first+i] -= slope * sign
				}
			}
		}
	}
	for _, row := range append(slices.Clone(output.Weights), output.Bias) {
		clip(row)
		roundTo(weightStep, &autodiff.Tensor{Value: row})
	}
}
