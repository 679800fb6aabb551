package onnx

import (
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/matrix"
)

// Sparse names the values that hold a sparse input in an ONNX graph.
type Sparse struct {
	Rows, Columns, Weights string // int64 [terms], int64 [terms] and float [terms]
	Height                 string // int64 [1]
}

// Program adds a program to the graph, in float32, and returns its outputs.
func (b *Builder) Program(p *dataflow.Program, weights dataflow.Weights, dense []string, sparse []Sparse) []string {
	parameters := make([]string, len(p.Parameters))
	for i, parameter := range p.Parameters {
		rows, columns := int64(parameter.Rows), int64(parameter.Columns)
		parameters[i] = b.Floats(parameter.Name, Float, weights[parameter.Name].Values, rows, columns)
	}
	values := make([]string, len(p.Ops))
	for i, op := range p.Ops {
		var x []string
		for _, argument := range op.Arguments {
			x = append(x, values[argument])
		}
		var y string
		switch op.Kind {
		case dataflow.Input:
			y = dense[op.Source]
		case dataflow.Dense:
			y = parameters[op.Parameters[len(x)]]
			for j := range x {
				y = b.Op("Gemm", x[j], parameters[op.Parameters[j]], y)
			}
		case dataflow.Gather:
			y = b.gather(sparse[op.Source], x[0], op.Columns)
		case dataflow.Add:
			y = b.Op("Add", x...)
		case dataflow.Mul:
			y = b.Op("Mul", x...)
		case dataflow.Blend:
			y = b.Op("Add", x[0], b.Op("Mul", x[2], b.Op("Sub", x[1], x[0])))
		case dataflow.Apply, dataflow.Dropout:
			y = x[0]
		}
		values[i] = b.activate(op.Activation, y)
	}
	outputs := make([]string, len(p.Outputs))
	for i, output := range p.Outputs {
		outputs[i] = values[output]
	}
	return outputs
}

// gather uses ScatterElements, since onnxruntime's ScatterND adds to one row from several threads.
func (b *Builder) gather(s Sparse, x string, columns int) string {
	asColumn := func(list string) string { return b.Op("Unsqueeze", list, b.Ints("axes", []int64{1}, 1)) }
	terms := b.Op("Mul", b.Op("Gather", x, s.Columns), asColumn(s.Weights))
	width := b.Ints("columns", []int64{int64(columns)}, 1)
	shape := b.OpWith("Concat", []string{s.Height, width}, IntAttribute("axis", 0))
	rows := b.Op("Expand", asColumn(s.Rows), b.Op("Shape", terms))
	zeros := b.Op("ConstantOfShape", shape)
	return b.OpWith("ScatterElements", []string{zeros, rows, terms}, TextAttribute("reduction", "add"))
}

func (b *Builder) activate(activation dataflow.Activation, x string) string {
	switch activation {
	case dataflow.Sigmoid:
		return b.Op("Sigmoid", x)
	case dataflow.Tanh:
		return b.Op("Tanh", x)
	case dataflow.LeakyReLU:
		return b.OpWith("LeakyRelu", []string{x}, FloatAttribute("alpha", matrix.Leak))
	}
	return x
}
