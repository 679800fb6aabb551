package ggnn

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Confidence is the share of outcomes that an interval is to hold.
const Confidence = 0.9

// Spread is how far a model misses one metric. A node's usual miss is the
// exponential of its weighted features, and its interval reaches from Low to High times that.
type Spread struct {
	Weights []float64 `json:"weights"`
	Low     float64   `json:"low"`
	High    float64   `json:"high"`
}

// Usual returns the usual miss of a node with these features.
func (s *Spread) Usual(node []float64) float64 { return math.Exp(min(floats.Dot(s.Weights, node), 0)) }

// Miss returns how far an outcome is from a prediction, in the terms of a Spread.
func (m Metric) Miss(predicted, outcome float64) float64 {
	if m == Use {
		return math.Sqrt(outcome) - math.Sqrt(predicted)
	}
	return math.Log(outcome / predicted)
}

// missed is the inverse of Miss.
func (m Metric) missed(predicted, miss float64) float64 {
	if m == Use {
		return math.Pow(max(0, min(math.Sqrt(predicted)+miss, 1)), 2)
	}
	return predicted * math.Exp(miss)
}

// Intervals returns the bounds around a prediction. A model of version 1 has none, and ok is false.
func (m *Model) Intervals(a *Analysis, p Prediction) (low, high Prediction, ok bool) {
	if m.Spreads == nil {
		return low, high, false
	}
	nodes := a.Graph(m.Shape).Inputs.Dense[0]
	bound := func(side func(*Spread) float64) Prediction {
		b := Prediction{slices.Clone(p.RTT), slices.Clone(p.Rate), slices.Clone(p.Use)}
		move := func(metric Metric, node int, value *float64) {
			s := &m.Spreads[metric]
			*value = metric.missed(*value, side(s)*s.Usual(nodes.Row(node)))
		}
		for i, f := range a.flows {
			move(RTT, i, &b.RTT[i])
			move(Rate, i, &b.Rate[i])
			b.Rate[i] = min(b.Rate[i], max(p.Rate[i], megabits(f.bottleneck)))
		}
		for i, port := range a.Queues {
			move(Use, len(a.flows)+i, &b.Use[port])
		}
		return b
	}
	return bound(func(s *Spread) float64 { return s.Low }), bound(func(s *Spread) float64 { return s.High }), true
}

func (m *Model) checkSpreads() error {
	const widest = 100
	if m.Spreads != nil && len(m.Spreads) != int(Use)+1 || slices.ContainsFunc(m.Spreads, func(s Spread) bool {
		return len(s.Weights) != m.Shape.featureCount() || s.Low > 0 || s.High < 0 || s.High-s.Low > widest
	}) {
		return errors.New("the spreads must be three, each with a weight for every feature, and bounds around 0")
	}
	return nil
}
