package ggnn

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/model/ggnn"
)

// fluidAlone predicts without any correction.
func fluidAlone(a *ggnn.Analysis) ggnn.Prediction { return a.Baseline }

// Errors are means over flows and queues, as fractions.
type Errors struct {
	RTT  float64 `json:"rtt_error"`   // relative
	Rate float64 `json:"rate_error"`  // relative
	Use  float64 `json:"queue_error"` // absolute, of the queues that carry data
}

func (e Errors) score() float64 {
	return metricWeights[ggnn.RTT]*e.RTT + metricWeights[ggnn.Rate]*e.Rate + metricWeights[ggnn.Use]*e.Use
}

// Point is one prediction, beside what was simulated.
type Point struct {
	Predicted, Simulated, Error float64
	Hops                        int // of a flow
	Algorithm                   ggnn.Algorithm
}

// Evaluation compares predictions with runs.
type Evaluation struct {
	Errors
	Points  [3][]Point // by metric
	Skipped int        // flows that delivered nothing, and so have no relative error
}

// Evaluate judges a model's Predict, or anything like it, on examples.
func Evaluate(examples []Example, predict func(*ggnn.Analysis) ggnn.Prediction) *Evaluation {
	v := new(Evaluation)
	for _, e := range examples {
		v.add(e, predict(e.Analysis))
	}
	return v.finish()
}

func (v *Evaluation) add(e Example, p ggnn.Prediction) {
	for i, f := range e.Run.Flows {
		if !measurable(f) {
			v.Skipped++
			continue
		}
		flow := e.Network.Flows[i]
		v.Points[ggnn.RTT] = append(v.Points[ggnn.RTT], Point{p.RTT[i], f.RTT, math.Abs(p.RTT[i]/f.RTT - 1), len(flow.Path), flow.Algorithm})
		v.Points[ggnn.Rate] = append(v.Points[ggnn.Rate], Point{p.Rate[i], f.Rate, math.Abs(p.Rate[i]/f.Rate - 1), len(flow.Path), flow.Algorithm})
	}
	for _, port := range e.Queues {
		use := e.Run.Queues[port].Use
		v.Points[ggnn.Use] = append(v.Points[ggnn.Use], Point{Predicted: p.Use[port], Simulated: use, Error: math.Abs(p.Use[port] - use)})
	}
}

func (v *Evaluation) finish() *Evaluation {
	v.Errors = Errors{meanError(v.Points[ggnn.RTT]), meanError(v.Points[ggnn.Rate]), meanError(v.Points[ggnn.Use])}
	return v
}

func meanError(points []Point) (mean float64) {
	for _, p := range points {
		mean += p.Error / float64(len(points))
	}
	return mean
}

// quantile returns the errors that a share of the flows and queues stay within.
func (v *Evaluation) quantile(share float64) Errors {
	of := func(metric ggnn.Metric) float64 {
		var errs []float64
		for _, p := range v.Points[metric] {
			errs = append(errs, p.Error)
		}
		if slices.Sort(errs); len(errs) == 0 {
			return 0
		}
		return stat.Quantile(share, stat.Empirical, errs, nil)
	}
	return Errors{of(ggnn.RTT), of(ggnn.Rate), of(ggnn.Use)}
}

// PathErrors are the mean errors of the flows of one length.
type PathErrors struct {
	Hops  int     `json:"hops"`
	Flows int     `json:"flows"`
	RTT   float64 `json:"rtt_error"`
	Rate  float64 `json:"rate_error"`
}

// byPathLength returns a row for each length, the shortest first.
func (v *Evaluation) byPathLength() (rows []PathErrors) {
	rtts, rates := map[int][]Point{}, map[int][]Point{}
	for i, p := range v.Points[ggnn.RTT] {
		rtts[p.Hops], rates[p.Hops] = append(rtts[p.Hops], p), append(rates[p.Hops], v.Points[ggnn.Rate][i])
	}
	for _, hops := range slices.Sorted(maps.Keys(rtts)) {
		rows = append(rows, PathErrors{hops, len(rtts[hops]), meanError(rtts[hops]), meanError(rates[hops])})
	}
	return rows
}

// Report is how well a model predicts some runs, beside simpler estimates.
type Report struct {
	Topologies int `json:"topologies"`
	Flows      int `json:"flows"`
	Queues     int `json:"queues"`
	Skipped    int `json:"flows_skipped"`
	Errors
	Median       Errors       `json:"median"`
	Percentile90 Errors       `json:"percentile_90"`
	Baseline     Errors       `json:"baseline"`
	ClosedForm   Errors       `json:"closed_form"`
	Coverage     *Coverage    `json:"coverage,omitempty"`
	ByPathLength []PathErrors `json:"by_path_length"`
	Importance   []Importance `json:"importance,omitempty"`

	evaluation *Evaluation
}

// Assess judges a model on examples. With importance, it also ranks the features.
func Assess(m *ggnn.Model, examples []Example, importance bool) (*Report, error) {
	v := Evaluate(examples, m.Predict)
	if len(v.Points[ggnn.RTT]) == 0 {
		return nil, errors.New("no flow of these runs delivered anything")
	}
	r := &Report{
		Topologies: len(examples), Flows: len(v.Points[ggnn.RTT]), Queues: len(v.Points[ggnn.Use]), Skipped: v.Skipped,
		Errors: v.Errors, Median: v.quantile(0.5), Percentile90: v.quantile(0.9), ByPathLength: v.byPathLength(),
		Baseline:   Evaluate(examples, fluidAlone).Errors,
		ClosedForm: Evaluate(examples, (*ggnn.Analysis).ClosedForm).Errors,
		Coverage:   coverage(m, examples),
		evaluation: v,
	}
	if importance {
		r.Importance = importances(m, examples)
	}
	return r, nil
}

// Importance is how much the errors grow when a feature is shuffled among the nodes that have it.
type Importance struct {
	Feature string `json:"feature"`
	Errors
}

// importances ranks the features of a model's correction. The estimate that it corrects stays as it is.
func importances(m *ggnn.Model, examples []Example) (ranking []Importance) {
	graphs := make([]*ggnn.Graph, len(examples))
	for i, e := range examples {
		graphs[i] = e.Graph(m.Shape)
	}
	program := m.Shape.Program()
	errors := func() Errors {
		v := new(Evaluation)
		for i, g := range graphs {
			v.add(examples[i], g.Correct(program.Run(m.Weights, g.Inputs)))
		}
		return v.finish().Errors
	}
	before, features := errors(), m.Shape.Features()
	for column, name := range features {
		kind, _, varies := strings.Cut(name, ".")
		cells := cellsOf(graphs, slices.Index(features, kind), column)
		if !varies || len(cells) == 0 {
			continue
		}
		values := make([]float64, len(cells))
		for i, cell := range cells {
			values[i] = *cell
		}
		for i, from := range rand.New(rand.NewPCG(1, uint64(column))).Perm(len(cells)) {
			*cells[i] = values[from]
		}
		after := errors()
		for i, cell := range cells {
			*cell = values[i]
		}
		ranking = append(ranking, Importance{name, Errors{after.RTT - before.RTT, after.Rate - before.Rate, after.Use - before.Use}})
	}
	slices.SortStableFunc(ranking, func(a, b Importance) int { return cmp.Compare(b.score(), a.score()) })
	return ranking
}

// cellsOf returns one column of the nodes that are marked in another.
func cellsOf(graphs []*ggnn.Graph, mark, column int) (cells []*float64) {
	for _, g := range graphs {
		for i := range g.Inputs.Dense[0].Rows {
			if node := g.Inputs.Dense[0].Row(i); node[mark] != 0 {
				cells = append(cells, &node[column])
			}
		}
	}
	return cells
}
