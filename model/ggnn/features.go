package ggnn

import (
	"math"
	"slices"
)

// A feature is a column of the graph, which is zero for the other kinds of node.
// The constants bring usual values near zero, with a spread near one. Files of
// version 1 depend on these lists, and on the fluid model.
type feature[T any] struct {
	name string
	of   func(*T) float64
}

var flowFeatures = []feature[flowFacts]{
	{"flow", func(*flowFacts) float64 { return 1 }},
	{"flow.cubic", func(f *flowFacts) float64 { return 2*indicator(f.Cubic) - 1 }},
	{"flow.base_rtt", func(f *flowFacts) float64 { return 2 * math.Log(f.baseRTT/0.23) }},
	{"flow.bottleneck", func(f *flowFacts) float64 { return 1.5 * math.Log(f.bottleneck/1700) }},
	{"flow.first_hop", func(f *flowFacts) float64 { return 1.5*math.Log(f.firstHop/f.bottleneck) - 1 }},
	{"flow.fair_share", func(f *flowFacts) float64 { return 2*math.Log(f.share/f.bottleneck) + 1 }},
	{"flow.buffer", func(f *flowFacts) float64 { return math.Log(f.buffer / (f.share * f.baseRTT) * 3) }},
	{"flow.fluid_rate", func(f *flowFacts) float64 { return 2*math.Log(f.rate/f.share) + 0.5 }},
	{"flow.fluid_fill", func(f *flowFacts) float64 { return 3.5*f.rate/f.bottleneck - 2 }},
	{"flow.fluid_window", func(f *flowFacts) float64 { return 1.3 * math.Log(f.window()/200) }},
	{"flow.fluid_wait", func(f *flowFacts) float64 { return 6*math.Sqrt(f.Wait/f.rtt()) - 2 }},
	{"flow.fluid_spread", func(f *flowFacts) float64 { return 6*math.Pow(max(f.LogSquare-f.LogRate*f.LogRate, 0), 0.25) - 1.5 }},
	{"flow.fluid_reductions", func(f *flowFacts) float64 { return 1.5*math.Log1p(f.Reductions) - 2 }},
	{"flow.fluid_timeouts", func(f *flowFacts) float64 { return 2*math.Log1p(f.Timeouts) - 0.5 }},
	{"flow.opening_window", func(f *flowFacts) float64 { return 2*math.Log((f.opening.Window+2)/(f.window()+2)) + 0.5 }},
}

var portFeatures = []feature[portFacts]{
	{"queue", func(*portFacts) float64 { return 1 }},
	{"queue.bandwidth", func(p *portFacts) float64 { return 1.5 * math.Log(p.Rate/3800) }},
	{"queue.size", func(p *portFacts) float64 { return 1.5 * math.Log(p.Limit/70) }},
	{"queue.flows", func(p *portFacts) float64 { return 2*math.Log(p.flows) - 0.5 }},
	{"queue.burst", func(p *portFacts) float64 { return 1.5 * math.Log(p.burst/p.Rate) }},
	{"queue.fluid_load", func(p *portFacts) float64 { return 3*p.load() - 1.2 }},
	{"queue.fluid_cubic", func(p *portFacts) float64 { return 2*p.cubic/p.carried - 1 }},
	{"queue.fluid_use", func(p *portFacts) float64 { return 4*math.Sqrt(p.Use) - 0.5 }},
	{"queue.fluid_busy", func(p *portFacts) float64 { return 3*p.Busy - 0.5 }},
	{"queue.fluid_full", func(p *portFacts) float64 { return 15*math.Sqrt(p.Full) - 0.5 }},
	{"queue.fluid_reverse_use", func(p *portFacts) float64 { return 4 * math.Sqrt(p.reverseUse) }},
}

// The columns of the nodes that only representations 2 and 3 have.
var otherFeatures = []string{"path", "path.index", "device"}

// The last columns, of models with a longer opening, set what was simulated against the estimate of the whole
// run. What favoured a flow in the opening tends to go on doing so, and a fluid knows nothing of it.
var (
	flowOpeningFeatures = []feature[flowFacts]{
		{"flow.opening_share", func(f *flowFacts) float64 { return 6*f.opened - 2 }},
		{"flow.opening_rate", func(f *flowFacts) float64 { return f.lean(5 * math.Log(f.openingRate/f.rate)) }},
		{"flow.opening_rtt", func(f *flowFacts) float64 { return f.lean(30 * math.Log(f.opening.MeanRTT/f.rtt())) }},
		{"flow.opening_doubt", func(f *flowFacts) float64 {
			return f.lean(4*math.Sqrt(math.Abs(math.Log(f.openingRate/f.rate))) - 1)
		}},
	}
	portOpeningFeatures = []feature[portFacts]{
		{"queue.opening_share", func(p *portFacts) float64 { return 6*p.opened - 2 }},
		{"queue.opening_use", func(p *portFacts) float64 { return 30 * (math.Sqrt(p.openingUse) - math.Sqrt(p.Use)) }},
	}
)

// lean is 0 for a flow of which the opening shows nothing.
func (f *flowFacts) lean(x float64) float64 {
	if f.openingRate == 0 || f.opening.MeanRTT == 0 {
		return 0
	}
	return x
}

// maxFeature keeps a network that is far outside the training range from driving the cells far outside theirs.
const maxFeature = 6

func describe[T any](row []float64, features []feature[T], facts *T) {
	for i, f := range features {
		row[i] = max(-maxFeature, min(f.of(facts), maxFeature))
	}
}

func names[T any](features []feature[T]) (names []string) {
	for _, f := range features {
		names = append(names, f.name)
	}
	return names
}

// Features names the columns of a graph's nodes.
func (s Shape) Features() []string {
	all := slices.Concat(names(flowFeatures), names(portFeatures), otherFeatures)
	if s.Opening == 0 {
		return all
	}
	return slices.Concat(all, names(flowOpeningFeatures), names(portOpeningFeatures))
}

func (s Shape) featureCount() int { return len(s.Features()) }
