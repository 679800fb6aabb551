package conformance

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model"
)

// ClassErrors is a row of the paper's Table I: how far fixed is from float
// after the last packet of each flow's window. A flow's error at a layer is the
// sum of the absolute differences over the sum of the absolute float values.
type ClassErrors struct {
	Class  string       `json:"class"` // the label, or without one the float verdict
	Flows  int          `json:"flows"`
	Layers []LayerError `json:"layers"` // each hidden layer's sums and activations, then the scores
}

// LayerError is the mean and the standard deviation of relative errors, as fractions.
type LayerError struct {
	Layer  string  `json:"layer"`
	Mean   float64 `json:"mean"`
	StdDev float64 `json:"std_dev"`
}

type errorStudy struct {
	model   *model.Model
	classes map[string][]moments
}

func (s *errorStudy) add(class string, float, fixed model.Trace) {
	got, want := valuesOf(fixed), valuesOf(float)
	if s.classes[class] == nil {
		s.classes[class] = make([]moments, len(want))
	}
	for i := range want {
		s.classes[class][i].add(relativeError(got[i], want[i]))
	}
}

// valuesOf lists a trace in the order of ClassErrors.Layers.
func valuesOf(t model.Trace) (values [][]float64) {
	for layer := range t.Hidden {
		values = append(values, t.Hidden[layer], t.Activated[layer])
	}
	return append(values, t.Scores)
}

func (s *errorStudy) table() []ClassErrors {
	var rows []ClassErrors
	for _, class := range slices.Sorted(maps.Keys(s.classes)) {
		row := ClassErrors{Class: class, Flows: s.classes[class][0].count}
		for i, errors := range s.classes[class] {
			name := layerName(s.model, i/2)
			if i%2 == 1 {
				name = numbered("activation", s.model, i/2)
			}
			row.Layers = append(row.Layers, LayerError{name, errors.mean, errors.stdDev()})
		}
		rows = append(rows, row)
	}
	return rows
}

func layerName(m *model.Model, layer int) string {
	switch {
	case m.Kind == model.Forest:
		return "votes"
	case layer == len(m.Layers)-1:
		return "output"
	}
	return numbered("hidden", m, layer)
}

// numbered tells hidden layers apart, if there are several.
func numbered(name string, m *model.Model, layer int) string {
	if len(m.Layers) == 2 {
		return name
	}
	return fmt.Sprintf("%s %d", name, layer+1)
}

func relativeError(got, want []float64) float64 {
	distance, size := floats.Distance(got, want, 1), floats.Norm(want, 1)
	if size == 0 {
		return min(1, math.Ceil(distance)) // all or nothing, since JSON has no infinity
	}
	return distance / size
}

// moments keeps a running mean and variance, by Welford's method.
type moments struct {
	count         int
	mean, squares float64
}

func (m *moments) add(x float64) {
	m.count++
	step := x - m.mean
	m.mean += step / float64(m.count)
	m.squares += step * (x - m.mean)
}

func (m *moments) stdDev() float64 { return math.Sqrt(m.squares / float64(m.count)) }
