package fold

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/wiresum/wiresum/model"
)

// classifier reads layers or trees off the graph's output.
func (f *folder) classifier(output value) (c *Classifier, err error) {
	scores := output.row
	if scores == nil {
		return nil, fmt.Errorf("the output %q does not depend on the input", f.Output)
	}
	if !f.AsIs {
		scores = f.withoutSigmoid(scores)
	}
	if len(scores) == 1 {
		if output.labels.Len() == 0 {
			f.note("the graph has one score, which is taken for the logit of the second of two classes")
		}
		scores = []sum{{}, scores[0]}
	}
	if len(scores) > model.MaxClasses+1 { // an export's last score may stand for no class
		return nil, fmt.Errorf("%d outputs are over the limit of %d classes", len(scores), model.MaxClasses)
	}
	c = &Classifier{Scores: len(scores), Labels: output.labels, Notes: f.notes}
	if units := unitsOf(scores); len(units) > 0 && f.units[units[0]].trees != nil {
		c.Trees, err = f.trees(scores, units)
	} else {
		c.Layers, err = f.layers(scores)
	}
	return c, err
}

// withoutSigmoid turns probabilities back into logits: p of each class, or 1-p and p.
func (f *folder) withoutSigmoid(scores []sum) []sum {
	is := func(s sum, weight, bias float64) bool {
		return len(s.terms) == 1 && s.terms[0].weight == weight && s.bias == bias && f.units[s.terms[0].unit].activation == model.Sigmoid
	}
	if len(scores) == 2 && is(scores[0], -1, 1) && is(scores[1], 1, 0) && scores[0].terms[0].unit == scores[1].terms[0].unit {
		scores = scores[1:]
	}
	if slices.ContainsFunc(scores, func(s sum) bool { return !is(s, 1, 0) }) {
		return scores
	}
	return mapped(scores, func(s sum) sum { return f.units[s.terms[0].unit].of })
}

func unitsOf(row []sum) []int {
	units := map[int]bool{}
	for _, s := range row {
		for _, t := range s.terms {
			units[t.unit] = true
		}
	}
	return slices.Sorted(maps.Keys(units))
}

// dense returns the layer that gives a row from these units.
func dense(row []sum, units []int, activation model.Activation) model.Layer {
	layer := model.Layer{Activation: activation, Weights: mapped(units, func(int) []float64 { return make([]float64, len(row)) })}
	for column, s := range row {
		layer.Bias = append(layer.Bias, s.bias)
		for _, t := range s.terms {
			entry, _ := slices.BinarySearch(units, t.unit)
			layer.Weights[entry][column] = t.weight
		}
	}
	return layer
}

// layers works back from the scores to the inputs.
func (f *folder) layers(row []sum) (layers []model.Layer, err error) {
	activation := model.Identity
	for len(layers) < model.MaxLayers {
		units := unitsOf(row)
		if len(units) == 0 || units[len(units)-1] < len(f.Columns) {
			inputs := make([]int, len(f.Columns))
			for i := range inputs {
				inputs[i] = i
			}
			return slices.Insert(layers, 0, dense(row, inputs, activation)), nil
		}
		before := f.units[units[0]].activation
		switch {
		case before == "" || slices.ContainsFunc(units, func(u int) bool { return f.units[u].activation != before }):
			return nil, errors.New("a layer reads from more than the layer before it; wiresum lacks skip connections, and mixed activations in one layer")
		case len(units) > model.MaxUnits:
			return nil, fmt.Errorf("a hidden layer has %d units, and the limit is %d; train narrower layers", len(units), model.MaxUnits)
		}
		layers = slices.Insert(layers, 0, dense(row, units, activation))
		row, activation = mapped(units, func(u int) sum { return f.units[u].of }), before
	}
	return nil, fmt.Errorf("the network has more than the limit of %d layers", model.MaxLayers)
}

// trees moves what follows an ensemble into its leaves, and the bias into the first tree's.
func (f *folder) trees(scores []sum, units []int) ([]model.Tree, error) {
	e := f.units[units[0]].trees
	if slices.ContainsFunc(units, func(u int) bool { return f.units[u].trees != e }) {
		return nil, errors.New("the scores mix an ensemble of trees with something else")
	}
	for i, tree := range e.trees {
		for leaf, votes := range tree.Leaves {
			tree.Leaves[leaf] = mapped(scores, func(s sum) (vote float64) {
				if i == 0 {
					vote = s.bias
				}
				for _, t := range s.terms {
					vote += t.weight * votes[f.units[t.unit].vote]
				}
				return vote
			})
		}
	}
	return e.trees, nil
}
