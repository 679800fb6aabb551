package conformance

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/model"
)

// ClassErrors is a row of the paper's Table I: how far fixed is from float
// after the last packet of each flow's window. A flow's error at a layer is the
// sum of the absolute differences over the sum of the absolute float values.
type ClassErrors struct {
	Class      string `json:"class"` // the label, or without one the float verdict
	Flows      int    `json:"flows"`
	Hidden     Spread `json:"hidden"`
	Activation Spread `json:"activation"`
	Output     Spread `json:"output"`
}

// Spread is the mean and the standard deviation of relative errors, as fractions.
type Spread struct {
	Mean   float64 `json:"mean"`
	StdDev float64 `json:"std_dev"`
}

// Causes counts the flows whose verdict changes at each step from float to
// fixed. One step can undo another, so they may add up to more than disagree.
type Causes struct {
	Rounding   int `json:"rounding"`   // weights in the format
	Activation int `json:"activation"` // the sign in place of the model's activation
	Rule       int `json:"rule"`       // a margin in place of the model's rule
}

type errorStudy struct {
	compiled *compiler.Compiled
	classes  map[string]*[3]moments
	causes   Causes
}

func newErrorStudy(compiled *compiler.Compiled) *errorStudy {
	return &errorStudy{compiled: compiled, classes: map[string]*[3]moments{}}
}

func (s *errorStudy) add(label string, float model.Trace, fixed ref.Result) {
	m, offset := s.compiled.Model, int64(s.compiled.Program.State()[0].Offset())
	sums := make([]float64, len(float.Hidden))
	for unit := range sums {
		sums[unit] = s.compiled.Layers[0].Real(int64(fixed.Accumulators[unit]) - offset)
	}
	rounded, signed := s.finish(sums, m.Layers[0].Activation), s.finish(sums, model.Sign)
	s.causes.Rounding += changed(float.Verdict, rounded.Verdict)
	s.causes.Activation += changed(rounded.Verdict, signed.Verdict)
	s.causes.Rule += changed(signed.Verdict, fixed.Verdict)

	class := cmp.Or(label, float.Verdict.Name(m.Classes))
	if s.classes[class] == nil {
		s.classes[class] = &[3]moments{}
	}
	s.classes[class][0].add(relativeError(signed.Hidden, float.Hidden))
	s.classes[class][1].add(relativeError(signed.Activated, float.Activated))
	s.classes[class][2].add(relativeError(signed.Scores, float.Scores))
}

// finish runs the quantized output layer on the hidden sums, with the model's own rule.
func (s *errorStudy) finish(sums []float64, activation model.Activation) model.Trace {
	output := s.compiled.Layers[1]
	t := model.Trace{Hidden: sums}
	for _, bias := range output.Bias {
		t.Scores = append(t.Scores, output.Real(bias))
	}
	for unit, sum := range sums {
		t.Activated = append(t.Activated, activation.Apply(sum))
		for class, weight := range output.Weights[unit] {
			t.Scores[class] += t.Activated[unit] * output.Real(weight)
		}
	}
	t.Verdict = s.compiled.Model.Decision.Decide(t.Scores)
	return t
}

func (s *errorStudy) table() []ClassErrors {
	var rows []ClassErrors
	for _, class := range slices.Sorted(maps.Keys(s.classes)) {
		layers := s.classes[class]
		rows = append(rows, ClassErrors{class, layers[0].count, layers[0].spread(), layers[1].spread(), layers[2].spread()})
	}
	return rows
}

func changed(before, after model.Verdict) int {
	if before != after {
		return 1
	}
	return 0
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

func (m *moments) spread() Spread { return Spread{m.mean, math.Sqrt(m.squares / float64(m.count))} }
