package conformance

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler"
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
	Activation int `json:"activation"` // a sign or table in place of the model's activation
	Rule       int `json:"rule"`       // a margin in place of the model's rule
}

type errorStudy struct {
	model     *model.Model
	explainer *compiler.Explainer
	classes   map[string]*[3]moments
	causes    Causes
}

func newErrorStudy(compiled *compiler.Compiled) *errorStudy {
	return &errorStudy{model: compiled.Model, explainer: compiled.Explainer(), classes: map[string]*[3]moments{}}
}

func (s *errorStudy) add(label string, float model.Trace, accumulators []uint32) {
	fixed, rule := s.explainer.Trace(accumulators), s.model.Decision
	rounded, activated := rule.Decide(s.explainer.WithOwnActivations(fixed)), rule.Decide(fixed.Scores)
	s.causes.Rounding += changed(float.Verdict, rounded)
	s.causes.Activation += changed(rounded, activated)
	s.causes.Rule += changed(activated, fixed.Verdict)

	class := cmp.Or(label, float.Verdict.Name(s.model.Classes))
	if s.classes[class] == nil {
		s.classes[class] = &[3]moments{}
	}
	s.classes[class][0].add(relativeError(slices.Concat(fixed.Hidden...), slices.Concat(float.Hidden...)))
	s.classes[class][1].add(relativeError(slices.Concat(fixed.Activated...), slices.Concat(float.Activated...)))
	s.classes[class][2].add(relativeError(fixed.Scores, float.Scores))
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
