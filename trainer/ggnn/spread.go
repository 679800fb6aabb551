package ggnn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/model/matrix"
)

// miss is how far one outcome lay from its prediction, and the features of its node.
type miss struct {
	node []float64
	by   float64
}

func missesOf(m *ggnn.Model, examples []Example) (misses [len(metricWeights)][]miss) {
	for _, e := range examples {
		p, nodes := m.Predict(e.Analysis), e.Graph(m.Shape).Inputs.Dense[0]
		add := func(metric ggnn.Metric, node int, predicted, outcome float64) {
			misses[metric] = append(misses[metric], miss{nodes.Row(node), metric.Miss(predicted, outcome)})
		}
		for i, f := range e.Run.Flows {
			if measurable(f) {
				add(ggnn.RTT, i, p.RTT[i], f.RTT)
				add(ggnn.Rate, i, p.Rate[i], f.Rate)
			}
		}
		for i, port := range e.Queues {
			add(ggnn.Use, len(e.Run.Flows)+i, p.Use[port], e.Run.Queues[port].Use)
		}
	}
	return misses
}

// spreads learns where a model misses from the examples that it was trained on,
// and by how much from those held out. That is split conformal prediction.
func spreads(m *ggnn.Model, trained, held []Example) (spreads []ggnn.Spread) {
	const (
		leastMiss = 0.002
		widest    = 50
		tail      = (1 - ggnn.Confidence) / 2
	)
	fitting, calibrating, size := missesOf(m, trained), missesOf(m, held), len(m.Shape.Features())
	for metric := range fitting {
		s, products := ggnn.Spread{Weights: make([]float64, size)}, matrix.New(size, size)
		for _, x := range fitting[metric] {
			floats.AddScaled(s.Weights, math.Log(math.Abs(x.by)+leastMiss), x.node)
			for i, feature := range x.node {
				floats.AddScaled(products.Row(i), feature, x.node)
			}
		}
		products.SolveRidge(1, s.Weights)
		scaled := []float64{0}
		for _, x := range calibrating[metric] {
			scaled = append(scaled, x.by/s.Usual(x.node))
		}
		slices.Sort(scaled)
		s.Low = max(-widest, min(stat.Quantile(tail, stat.Empirical, scaled, nil), 0))
		s.High = max(0, min(stat.Quantile(1-tail, stat.Empirical, scaled, nil), widest))
		spreads = append(spreads, s)
	}
	return spreads
}

// Coverage is the share of outcomes that lay within their intervals.
type Coverage struct {
	RTT  float64 `json:"rtt"`
	Rate float64 `json:"rate"`
	Use  float64 `json:"queue_use"`
}

// coverage returns nil for a model without intervals.
func coverage(m *ggnn.Model, examples []Example) *Coverage {
	if m.Spreads == nil {
		return nil
	}
	var shares [len(metricWeights)]float64
	for metric, misses := range missesOf(m, examples) {
		s := &m.Spreads[metric]
		for _, x := range misses {
			if scaled := x.by / s.Usual(x.node); scaled >= s.Low && scaled <= s.High {
				shares[metric] += 1 / float64(len(misses))
			}
		}
	}
	return &Coverage{shares[ggnn.RTT], shares[ggnn.Rate], shares[ggnn.Use]}
}
