// Package dataflow describes a neural network as a list of matrix operations.
// One description is trained, evaluated in float or in integers, and written as
// ONNX. A matrix has a row for each example or graph node, and any number of them.
package dataflow

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/matrix"
)

// Value names the result of an operation, by its place in the program.
type Value int

// Kind is what an operation computes from its arguments a, b and c.
type Kind string

// The operations.
const (
	Input   Kind = "input"   // dense input number Source
	Dense   Kind = "dense"   // the sum of each argument times its weights, and a bias; then the activation
	Gather  Kind = "gather"  // sparse input number Source, times a
	Add     Kind = "add"     // a + b; then the activation
	Mul     Kind = "mul"     // a·b, element by element
	Blend   Kind = "blend"   // (1-c)·a + c·b
	Apply   Kind = "apply"   // the activation of a
	Dropout Kind = "dropout" // a; in training, without a share Rate of its elements
)

// Activation is a function of each element.
type Activation string

// The activations.
const (
	Linear    Activation = ""
	Sigmoid   Activation = "sigmoid"
	Tanh      Activation = "tanh"
	LeakyReLU Activation = "leaky_relu"
)

// apply replaces each value by its activation.
func (a Activation) apply(values []float64) {
	switch a {
	case Sigmoid:
		matrix.Sigmoid(values)
	case Tanh:
		matrix.Tanh(values)
	case LeakyReLU:
		matrix.LeakyReLU(values)
	}
}

// Op is an operation on the results of earlier ones.
type Op struct {
	Kind       Kind       `json:"kind"`
	Arguments  []Value    `json:"arguments,omitempty"`
	Columns    int        `json:"columns"`
	Activation Activation `json:"activation,omitempty"`
	Parameters []int      `json:"parameters,omitempty"` // of Dense: weights for each argument, then the bias
	Source     int        `json:"source,omitempty"`
	Rate       float64    `json:"rate,omitempty"`
}

// Parameter is a matrix to be learnt. Training starts it at Start, plus noise
// of the standard deviation Spread.
type Parameter struct {
	Name          string  `json:"name"`
	Rows          int     `json:"rows"`
	Columns       int     `json:"columns"`
	Start, Spread float64 `json:"-"`
	Identity      bool    `json:"-"` // it has ones on its diagonal, and is not learnt
}

// Program is a network without its weights. Its methods append to it.
type Program struct {
	Ops        []Op        `json:"operations"`
	Parameters []Parameter `json:"parameters"`
	Outputs    []Value     `json:"outputs"`
}

// Inputs are what a program runs on.
type Inputs struct {
	Dense  []matrix.Matrix
	Sparse []matrix.Sparse
}

// Weights holds a matrix for each parameter, by name.
type Weights map[string]matrix.Matrix

// Clone returns a copy that shares no values.
func (w Weights) Clone() Weights {
	clone := Weights{}
	for name, m := range w {
		m.Values = slices.Clone(m.Values)
		clone[name] = m
	}
	return clone
}

// maxWeight is far above what training reaches, and keeps sums finite.
const maxWeight = 1e6

// Check checks that weights are those of the program.
func (p *Program) Check(weights Weights) error {
	for _, want := range p.Parameters {
		w := weights[want.Name]
		if w.Rows != want.Rows || w.Columns != want.Columns || len(w.Values) != w.Rows*w.Columns {
			return fmt.Errorf("weights %q must have %d rows of %d values", want.Name, want.Rows, want.Columns)
		}
		if slices.ContainsFunc(w.Values, func(x float64) bool { return !(math.Abs(x) <= maxWeight) }) {
			return fmt.Errorf("weights %q must lie within ±%g", want.Name, maxWeight)
		}
	}
	if len(weights) != len(p.Parameters) {
		return fmt.Errorf("there are %d matrices of weights, and the network has %d", len(weights), len(p.Parameters))
	}
	return nil
}

// LastUses returns for each value the operation after which it is not needed.
func (p *Program) LastUses() []int {
	last := make([]int, len(p.Ops))
	for i, op := range p.Ops {
		for _, argument := range op.Arguments {
			last[argument] = i
		}
	}
	for _, output := range p.Outputs {
		last[output] = len(p.Ops)
	}
	return last
}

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
