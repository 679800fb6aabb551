package dataflow

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/matrix"
)

// Run returns the program's outputs, in float64.
func (p *Program) Run(weights Weights, in Inputs) []matrix.Matrix {
	values, lastUses := make([]matrix.Matrix, len(p.Ops)), p.LastUses()
	var spare [][]float64
	var arguments []matrix.Matrix
	for i, op := range p.Ops {
		arguments = arguments[:0]
		for _, argument := range op.Arguments {
			arguments = append(arguments, values[argument])
		}
		y := matrix.Matrix{Rows: op.Rows(in, arguments), Columns: op.Columns}
		if last := len(spare) - 1; last >= 0 {
			y.Values, spare = spare[last], spare[:last]
		}
		y.Values = slices.Grow(y.Values[:0], y.Rows*y.Columns)[:y.Rows*y.Columns]
		for _, parameter := range op.Parameters {
			arguments = append(arguments, weights[p.Parameters[parameter].Name])
		}
		op.Compute(y, in, arguments)
		values[i] = y
		for _, argument := range op.Arguments {
			if lastUses[argument] == i && values[argument].Values != nil {
				spare, values[argument].Values = append(spare, values[argument].Values), nil
			}
		}
	}
	outputs := make([]matrix.Matrix, len(p.Outputs))
	for i, output := range p.Outputs {
		outputs[i] = values[output]
	}
	return outputs
}

// Rows returns the height of the operation's result.
func (op *Op) Rows(in Inputs, arguments []matrix.Matrix) int {
	switch op.Kind {
	case Input:
		return in.Dense[op.Source].Rows
	case Gather:
		return in.Sparse[op.Source].Rows
	}
	return arguments[0].Rows
}

// Compute sets y to the operation's result. The operands are its arguments, and then its parameters.
func (op *Op) Compute(y matrix.Matrix, in Inputs, operands []matrix.Matrix) {
	switch op.Kind {
	case Input:
		copy(y.Values, in.Dense[op.Source].Values)
	case Dense:
		for i := range y.Rows {
			copy(y.Row(i), operands[len(operands)-1].Values)
		}
		for i := range op.Arguments {
			y.AddProduct(operands[i], operands[len(op.Arguments)+i])
		}
	case Gather:
		clear(y.Values)
		y.AddSparseProduct(in.Sparse[op.Source], operands[0])
	case Add:
		floats.AddTo(y.Values, operands[0].Values, operands[1].Values)
	case Mul:
		floats.MulTo(y.Values, operands[0].Values, operands[1].Values)
	case Blend:
		a, b, c := operands[0].Values[:len(y.Values)], operands[1].Values[:len(y.Values)], operands[2].Values[:len(y.Values)]
		for i := range y.Values {
			y.Values[i] = a[i] + c[i]*(b[i]-a[i])
		}
	case Apply, Dropout:
		copy(y.Values, operands[0].Values)
	}
	op.Activation.apply(y.Values)
}
