package model

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/traffic"
)

// Run follows one flow through a model in float64.
type Run struct {
	model   *Model
	sums    []float64
	packets int
}

// Trace holds every value on the way to a verdict.
type Trace struct {
	Hidden    []float64 // before the activation
	Activated []float64
	Scores    []float64
	Verdict   Verdict
}

// NewRun starts a flow. The model must be valid.
func (m *Model) NewRun() *Run {
	return &Run{model: m, sums: slices.Clone(m.Layers[0].Bias)}
}

// Observe adds a packet, unless the window is full.
func (r *Run) Observe(o *traffic.Observation) {
	if r.packets == r.model.Window {
		return
	}
	r.packets++
	var events [traffic.MaxFeatures]int
	for _, event := range r.model.Features.AppendEvents(events[:0], o) {
		floats.Add(r.sums, r.model.Layers[0].Weights[event])
	}
}

// Trace evaluates the model on the packets so far.
func (r *Run) Trace() Trace {
	hidden, output := r.model.Layers[0], r.model.Layers[1]
	t := Trace{Hidden: slices.Clone(r.sums), Activated: make([]float64, len(r.sums)), Scores: slices.Clone(output.Bias)}
	for unit, sum := range r.sums {
		t.Activated[unit] = hidden.Activation.Apply(sum)
		floats.AddScaled(t.Scores, t.Activated[unit], output.Weights[unit])
	}
	t.Verdict = r.model.Decision.Decide(t.Scores)
	return t
}

// Evaluate runs a whole flow and returns the trace of its last verdict.
func (m *Model) Evaluate(flow []traffic.Observation) Trace {
	run := m.NewRun()
	for i := range flow {
		run.Observe(&flow[i])
	}
	return run.Trace()
}
