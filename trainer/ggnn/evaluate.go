package ggnn

import (
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/model/ggnn"
)

// Predictor is a model's Predict, or anything that is judged like it.
type Predictor func(*ggnn.Analysis) ggnn.Prediction

// Baseline is the fluid model alone.
func Baseline(a *ggnn.Analysis) ggnn.Prediction { return a.Baseline }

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

// Evaluate judges a predictor on examples.
func Evaluate(examples []Example, predict Predictor) *Evaluation {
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

// Quantile returns the errors that a share of the flows and queues stay within.
func (v *Evaluation) Quantile(share float64) Errors {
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

// ByPathLength returns a row for each length, the shortest first.
func (v *Evaluation) ByPathLength() (rows []PathErrors) {
	rtts, rates := map[int][]Point{}, map[int][]Point{}
	for i, p := range v.Points[ggnn.RTT] {
		rtts[p.Hops], rates[p.Hops] = append(rtts[p.Hops], p), append(rates[p.Hops], v.Points[ggnn.Rate][i])
	}
	for _, hops := range slices.Sorted(maps.Keys(rtts)) {
		rows = append(rows, PathErrors{hops, len(rtts[hops]), meanError(rtts[hops]), meanError(rates[hops])})
	}
	return rows
}
