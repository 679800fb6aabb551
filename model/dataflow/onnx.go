package dataflow

import (
	"github.com/wiresum/wiresum/internal/matrix"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

// ONNXSparse names the values that hold a sparse input in an ONNX graph.
type ONNXSparse struct {
	Rows, Columns, Weights string // int64 [terms], int64 [terms] and float [terms]
	Height                 string // int64 [1]
}

// WriteONNX adds the program to a graph, in float32, and returns its outputs.
func (p *Program) WriteONNX(b *onnx.Builder, weights Weights, dense []string, sparse []ONNXSparse) []string {
	parameters := make([]string, len(p.Parameters))
	for i, parameter := range p.Parameters {
		parameters[i] = b.Floats(parameter.Name, onnx.Float, weights[parameter.Name].Values, int64(parameter.Rows), int64(parameter.Columns))
	}
	values := make([]string, len(p.Ops))
	for i, op := range p.Ops {
		var x []string
		for _, argument := range op.Arguments {
			x = append(x, values[argument])
		}
		var y string
		switch op.Kind {
		case Input:
			y = dense[op.Source]
		case Dense:
			y = parameters[op.Parameters[len(x)]]
			for j := range x {
				y = b.Op("Gemm", x[j], parameters[op.Parameters[j]], y)
			}
		case Gather:
			y = gatherONNX(b, sparse[op.Source], x[0], op.Columns)
		case Add:
			y = b.Op("Add", x...)
		case Mul:
			y = b.Op("Mul", x...)
		case Blend:
			y = b.Op("Add", x[0], b.Op("Mul", x[2], b.Op("Sub", x[1], x[0])))
		case Apply, Dropout:
			y = x[0]
		}
		values[i] = activateONNX(b, op.Activation, y)
	}
	outputs := make([]string, len(p.Outputs))
	for i, output := range p.Outputs {
		outputs[i] = values[output]
	}
	return outputs
}

// gatherONNX uses ScatterElements, since onnxruntime's ScatterND adds to one row from several threads.
func gatherONNX(b *onnx.Builder, s ONNXSparse, x string, columns int) string {
	asColumn := func(list string) string { return b.Op("Unsqueeze", list, b.Ints("axes", []int64{1}, 1)) }
	terms := b.Op("Mul", b.Op("Gather", x, s.Columns), asColumn(s.Weights))
	shape := b.OpWith("Concat", []string{s.Height, b.Ints("columns", []int64{int64(columns)}, 1)}, onnx.IntAttribute("axis", 0))
	rows := b.Op("Expand", asColumn(s.Rows), b.Op("Shape", terms))
	return b.OpWith("ScatterElements", []string{b.Op("ConstantOfShape", shape), rows, terms}, onnx.TextAttribute("reduction", "add"))
}

func activateONNX(b *onnx.Builder, activation Activation, x string) string {
	switch activation {
	case Sigmoid:
		return b.Op("Sigmoid", x)
	case Tanh:
		return b.Op("Tanh", x)
	case LeakyReLU:
		return b.OpWith("LeakyRelu", []string{x}, onnx.FloatAttribute("alpha", matrix.Leak))
	}
	return x
}
