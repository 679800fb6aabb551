package ggnn

import (
	"strings"

	"github.com/wiresum/wiresum/model/internal/onnx"
	"github.com/wiresum/wiresum/model/matrix"
)

// ONNXInputs are the inputs of an exported model, under their names there.
type ONNXInputs struct {
	Nodes        [][]float64 `json:"nodes"`
	EdgeTargets  []int       `json:"edge_targets"`
	EdgeSources  []int       `json:"edge_sources"`
	EdgeWeights  []float64   `json:"edge_weights"`
	DelayTargets []int       `json:"delay_targets"`
	DelaySources []int       `json:"delay_sources"`
	DelayWeights []float64   `json:"delay_weights"`
	FluidRTT     []float64   `json:"fluid_rtt"`
	FluidRate    []float64   `json:"fluid_rate"`
	FluidUse     []float64   `json:"fluid_use"` // of the Queues
}

// ONNXInputs returns the graph as an exported model takes it.
func (g *Graph) ONNXInputs() *ONNXInputs {
	in := &ONNXInputs{FluidRTT: g.Baseline.RTT, FluidRate: g.Baseline.Rate}
	for i := range g.Inputs.Dense[0].Rows {
		in.Nodes = append(in.Nodes, g.Inputs.Dense[0].Row(i))
	}
	in.EdgeTargets, in.EdgeSources, in.EdgeWeights = lists(g.Inputs.Sparse[edgesInput])
	in.DelayTargets, in.DelaySources, in.DelayWeights = lists(g.Inputs.Sparse[delaysInput])
	for _, port := range g.Queues {
		in.FluidUse = append(in.FluidUse, g.Baseline.Use[port])
	}
	return in
}

func lists(s matrix.Sparse) (rows, columns []int, weights []float64) {
	rows, columns, weights = make([]int, len(s.Terms)), make([]int, len(s.Terms)), make([]float64, len(s.Terms))
	for i, t := range s.Terms {
		rows[i], columns[i], weights[i] = t.Row, t.Column, t.Weight
	}
	return rows, columns, weights
}

// ONNX returns the model as an ONNX file, for graphs of any size. Its outputs
// are rtt and rate for each flow, and use for each of the Queues.
func (m *Model) ONNX() []byte {
	b := onnx.NewBuilder("tcp")
	b.Metadata["features"] = strings.Join(m.Shape.Features(), ",")
	nodes := b.Input("nodes", onnx.Float, onnx.Dynamic, int64(m.Shape.featureCount()))
	outputs := b.Program(m.Shape.Program(), m.Weights, []string{nodes}, m.sparseONNX(b, nodes))

	scalar := func(x float64) string { return b.Floats("scalar", onnx.Float, []float64{x}) }
	list := func(n int64) string { return b.Ints("list", []int64{n}, 1) }
	rows := func(metric Metric, from, count string, scale float64) string {
		all := b.Op("Clip", b.Op("Reshape", outputs[metric], list(-1)), scalar(-maxOutput), scalar(maxOutput))
		return b.Op("Mul", b.Op("Slice", all, from, b.Op("Add", from, count)), scalar(scale))
	}
	rtt, rate, use := b.Input("fluid_rtt", onnx.Float, onnx.Dynamic), b.Input("fluid_rate", onnx.Float, onnx.Dynamic), b.Input("fluid_use", onnx.Float, onnx.Dynamic)
	flows := b.Op("Shape", rtt)
	b.Output("rtt", b.Op("Mul", rtt, b.Op("Exp", rows(RTT, list(0), flows, rttScale))), onnx.Float, onnx.Dynamic)
	b.Output("rate", b.Op("Mul", rate, b.Op("Exp", rows(Rate, list(0), flows, 1))), onnx.Float, onnx.Dynamic)
	root := b.Op("Add", b.Op("Sqrt", use), rows(Use, flows, b.Op("Shape", use), useScale))
	b.Output("use", b.Op("Min", b.Op("Mul", root, root), scalar(1)), onnx.Float, onnx.Dynamic)
	return b.Encode()
}

func (m *Model) sparseONNX(b *onnx.Builder, nodes string) []onnx.Sparse {
	height := b.OpWith("Shape", []string{nodes}, onnx.IntAttribute("end", 1))
	input := func(name string) onnx.Sparse {
		return onnx.Sparse{
			Rows: b.Input(name+"_targets", onnx.Int64, onnx.Dynamic), Columns: b.Input(name+"_sources", onnx.Int64, onnx.Dynamic),
			Weights: b.Input(name+"_weights", onnx.Float, onnx.Dynamic), Height: height,
		}
	}
	edges := input("edge")
	sparse := []onnx.Sparse{edgesInput: edges, delaysInput: input("delay")}
	if m.Shape.Cell != Residual {
		return sparse
	}
	count := b.Op("Shape", edges.Rows)
	each := b.Op("Range", b.Ints("first", []int64{0}), b.Op("Size", edges.Rows), b.Ints("step", []int64{1}))
	ones := b.Op("Expand", b.Floats("one", onnx.Float, []float64{1}), count)
	return append(sparse,
		onnx.Sparse{Rows: each, Columns: edges.Columns, Weights: ones, Height: count},
		onnx.Sparse{Rows: each, Columns: edges.Rows, Weights: ones, Height: count},
		onnx.Sparse{Rows: edges.Rows, Columns: each, Weights: edges.Weights, Height: height})
}
