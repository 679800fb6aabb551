package model

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/traffic"
)

// Trace holds every value on the way to a verdict.
type Trace struct {
	Hidden    [][]float64 // the sums of each hidden layer
	Activated [][]float64
	Scores    []float64
	Verdict   Verdict
}

// Apply evaluates a valid model on its Inputs: counts of events, or statistics.
func (m *Model) Apply(inputs []float64) Trace {
	if m.Kind != Forest {
		return m.finish(m.Layers[0].Sums(inputs))
	}
	scores := make([]float64, m.Outputs())
	for _, tree := range m.Trees {
		floats.Add(scores, tree.Leaves[tree.Leaf(inputs)])
	}
	return Trace{Scores: scores, Verdict: m.Decision.Decide(scores)}
}

// Sums returns the layer's sums, before its activation.
func (l Layer) Sums(inputs []float64) []float64 {
	sums := slices.Clone(l.Bias)
	for i, input := range inputs {
		floats.AddScaled(sums, input, l.Weights[i])
	}
	return sums
}

// finish evaluates a network from the sums of its first layer on.
func (m *Model) finish(sums []float64) (t Trace) {
	for i, next := range m.Layers[1:] {
		activated := make([]float64, len(sums))
		for unit, sum := range sums {
			activated[unit] = m.Layers[i].Activation.Apply(sum)
		}
		t.Hidden, t.Activated, sums = append(t.Hidden, sums), append(t.Activated, activated), next.Sums(activated)
	}
	t.Scores, t.Verdict = sums, m.Decision.Decide(sums)
	return t
}

// Run follows one flow through a model in float64.
type Run struct {
	model      *Model
	packets    int
	sums       []float64 // of the first layer, for a model with features
	statistics []uint32  // for one with statistics
}

// NewRun starts a flow. The model must be valid.
func (m *Model) NewRun() *Run {
	if len(m.Statistics) > 0 {
		return &Run{model: m, statistics: m.Statistics.Initial()}
	}
	return &Run{model: m, sums: slices.Clone(m.Layers[0].Bias)}
}

// Observe adds a packet, unless the window is full.
func (r *Run) Observe(o *traffic.Observation) {
	if r.packets == r.model.Window {
		return
	}
	r.packets++
	r.model.Statistics.Observe(r.statistics, o)
	var events [traffic.MaxFeatures]int
	for _, event := range r.model.Features.AppendEvents(events[:0], o) {
		floats.Add(r.sums, r.model.Layers[0].Weights[event])
	}
}

// Trace evaluates the model on the packets so far.
func (r *Run) Trace() Trace {
	if r.statistics == nil {
		return r.model.finish(slices.Clone(r.sums))
	}
	inputs := make([]float64, len(r.statistics))
	for i, value := range r.statistics {
		inputs[i] = float64(value)
	}
	return r.model.Apply(inputs)
}

// Evaluate runs a flow until it settles or ends, and returns the trace of its last verdict.
func (m *Model) Evaluate(flow []traffic.Observation) Trace {
	run, settling := m.NewRun(), m.Settling()
	var course Course
	for i := 0; i < len(flow) && settling.Open(&course); i++ {
		run.Observe(&flow[i])
		hasPayload := flow[i].Payload > 0
		settling.Take(&course, hasPayload, Unknown, settling.ByMargin && hasPayload && m.Decision.Sure(run.Trace().Scores))
	}
	return run.Trace()
}
