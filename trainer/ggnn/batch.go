package ggnn

import (
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/model/matrix"
)

// metricWeights make the errors of the metrics count about alike.
var metricWeights = [...]float64{ggnn.RTT: 4, ggnn.Rate: 1, ggnn.Use: 4}

// target is what one output of one node should correct, and to what.
type target struct {
	estimate, truth float64
	unit            float64 // of the error; 0 if the node has no such metric
}

// sample is an example as a graph, or several side by side.
type sample struct {
	dataflow.Inputs
	targets [][len(metricWeights)]target // by node
}

func newSample(e Example, shape ggnn.Shape) *sample {
	s := &sample{Inputs: e.Graph(shape).Inputs}
	s.targets = make([][len(metricWeights)]target, s.Dense[0].Rows)
	for i, f := range e.Run.Flows {
		if measurable(f) {
			s.targets[i][ggnn.RTT] = target{e.Baseline.RTT[i], f.RTT, f.RTT}
			s.targets[i][ggnn.Rate] = target{e.Baseline.Rate[i], f.Rate, f.Rate}
		}
	}
	for i, port := range e.Queues {
		s.targets[len(e.Run.Flows)+i][ggnn.Use] = target{e.Baseline.Use[port], e.Run.Queues[port].Use, 1}
	}
	return s
}

// join makes s the first samples, until they have enough nodes, and returns the others.
func (s *sample) join(samples []*sample, enough int) []*sample {
	if s.Dense == nil {
		s.Dense, s.Sparse = []matrix.Matrix{{Columns: samples[0].Dense[0].Columns}}, make([]matrix.Sparse, len(samples[0].Sparse))
	}
	nodes := &s.Dense[0]
	nodes.Rows, nodes.Values, s.targets = 0, nodes.Values[:0], s.targets[:0]
	for i := range s.Sparse {
		s.Sparse[i] = matrix.Sparse{Terms: s.Sparse[i].Terms[:0]}
	}
	for ; len(samples) > 0 && nodes.Rows < enough; samples = samples[1:] {
		next := samples[0]
		nodes.Rows, nodes.Values = nodes.Rows+next.Dense[0].Rows, append(nodes.Values, next.Dense[0].Values...)
		s.targets = append(s.targets, next.targets...)
		for i := range s.Sparse {
			s.Sparse[i].AppendBlock(next.Sparse[i])
		}
	}
	return samples
}

// loss returns the loss of one output, and its slope.
func (s *sample) loss(kind Loss, metric ggnn.Metric, node int, output float64) (loss, slope float64) {
	t := s.targets[node][metric]
	if t.unit == 0 {
		return 0, 0
	}
	scale := metricWeights[metric] / t.unit
	value, valueSlope := metric.Correct(t.estimate, output)
	loss, slope = kind.of(scale * (value - t.truth))
	return loss, slope * scale * valueSlope
}
