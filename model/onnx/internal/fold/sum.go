package fold

import (
	"cmp"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

// unit is an input, the activation of a sum, or one total of an ensemble's votes.
type unit struct {
	activation model.Activation
	of         sum

	trees *ensemble
	vote  int
}

type term struct {
	unit   int
	weight float64
}

// sum is a bias and weighted units, in rising order of unit.
type sum struct {
	terms []term
	bias  float64

	// replay is set while the sum is one input, scaled or shifted in a few steps.
	// It repeats them with the graph's own rounding, which decides a tree's branches.
	replay func(input float64) float64
	steps  int
}

const maxSteps = 32

func unitSum(unit int) sum { return sum{terms: []term{{unit, 1}}} }

func inputSum(input int, t onnx.Type) sum {
	s := unitSum(input)
	s.replay = func(x float64) float64 { return round(x, t) }
	return s
}

func round(x float64, t onnx.Type) float64 {
	if t == onnx.Float {
		return float64(float32(x))
	}
	return x
}

func (f *folder) add(u unit) sum {
	f.units = append(f.units, u)
	return unitSum(len(f.units) - 1)
}

// affine returns scale × s + shift.
func (s sum) affine(scale, shift float64) sum {
	terms := s.terms
	if scale != 1 {
		terms = make([]term, len(s.terms))
		for i, t := range s.terms {
			terms[i] = term{t.unit, scale * t.weight}
		}
	}
	return sum{terms: terms, bias: scale*s.bias + shift}
}

// step is affine for one operation in a type, which op carries out.
func (s sum) step(scale, shift float64, t onnx.Type, op func(float64) float64) sum {
	next := s.affine(scale, shift)
	if before := s.replay; before != nil && s.steps < maxSteps {
		next.replay, next.steps = func(x float64) float64 { return round(op(before(x)), t) }, s.steps+1
	}
	return next
}

func (s sum) cast(t onnx.Type) sum { return s.step(1, 0, t, func(x float64) float64 { return x }) }

// weighted returns the sum of a row, with a weight for each entry.
func weighted(row []sum, weight func(entry int) float64) (total sum) {
	var terms []term
	for i, s := range row {
		total.bias += weight(i) * s.bias
		for _, t := range s.terms {
			terms = append(terms, term{t.unit, weight(i) * t.weight})
		}
	}
	slices.SortStableFunc(terms, func(a, b term) int { return cmp.Compare(a.unit, b.unit) })
	for _, t := range terms {
		if last := len(total.terms) - 1; last >= 0 && total.terms[last].unit == t.unit {
			total.terms[last].weight += t.weight
		} else {
			total.terms = append(total.terms, t)
		}
	}
	return total
}

// multiply returns a row times a matrix with this many columns.
func (f *folder) multiply(row []sum, columns int, at func(entry, column int) float64) ([]sum, error) {
	const workPerTerm = 16 // since terms are sorted
	terms := len(row)
	for _, s := range row {
		terms += len(s.terms)
	}
	if err := f.spend(termsPerSum*columns, workPerTerm*terms*columns); err != nil {
		return nil, err
	}
	product := make([]sum, columns)
	for column := range product {
		product[column] = weighted(row, func(entry int) float64 { return at(entry, column) })
	}
	return product, nil
}
