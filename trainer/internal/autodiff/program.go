package autodiff

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/matrix"
)

func (x *Tensor) value() matrix.Matrix {
	return matrix.Matrix{Rows: x.Rows, Columns: x.Columns, Values: x.Value}
}

func (x *Tensor) grad() matrix.Matrix {
	return matrix.Matrix{Rows: x.Rows, Columns: x.Columns, Values: x.Grad}
}

// InitialWeights draws the weights that a program's training starts from.
func InitialWeights(p *dataflow.Program, random *rand.Rand) dataflow.Weights {
	weights := dataflow.Weights{}
	for _, parameter := range p.Parameters {
		w := matrix.New(parameter.Rows, parameter.Columns)
		for i := range w.Values {
			w.Values[i] = parameter.Start + parameter.Spread*random.NormFloat64()
		}
		for i := 0; parameter.Identity && i < w.Rows; i++ {
			w.Row(i)[i] = 1
		}
		weights[parameter.Name] = w
	}
	return weights
}

// Parameters returns tensors that share their values with the weights, in the program's order.
func Parameters(p *dataflow.Program, weights dataflow.Weights) []*Tensor {
	tensors := make([]*Tensor, len(p.Parameters))
	for i, parameter := range p.Parameters {
		w := weights[parameter.Name]
		tensors[i] = &Tensor{w.Rows, w.Columns, w.Values, make([]float64, len(w.Values))}
	}
	return tensors
}

// Run returns the outputs of a program. Dropout draws from random.
func (t *Tape) Run(p *dataflow.Program, parameters []*Tensor, in dataflow.Inputs, random *rand.Rand) []*Tensor {
	r := &run{t, p, parameters, in, make([]*Tensor, len(p.Ops)), make([]*Tensor, len(parameters))}
	var operands []matrix.Matrix
	for i := range p.Ops {
		op := &p.Ops[i]
		operands = operands[:0]
		for _, argument := range op.Arguments {
			operands = append(operands, r.values[argument].value())
		}
		for _, parameter := range op.Parameters {
			operands = append(operands, parameters[parameter].value())
		}
		y := t.unset(op.Rows(in, operands), op.Columns)
		op.Compute(y.value(), in, operands)
		t.record(func() { r.undo(op, y) })
		if r.values[i] = y; op.Kind == dataflow.Dropout {
			t.lend(y)
			r.values[i] = t.Mul(y, t.mask(y, op.Rate, random))
		}
	}
	outputs := make([]*Tensor, len(p.Outputs))
	for i, output := range p.Outputs {
		outputs[i] = r.values[output]
		t.lend(outputs[i])
	}
	return outputs
}

func (t *Tape) mask(like *Tensor, rate float64, random *rand.Rand) *Tensor {
	mask := t.Zeros(like.Rows, like.Columns)
	for i := range mask.Value {
		if random.Float64() >= rate {
			mask.Value[i] = 1 / (1 - rate)
		}
	}
	return mask
}

type run struct {
	tape       *Tape
	program    *dataflow.Program
	parameters []*Tensor
	in         dataflow.Inputs
	values     []*Tensor
	transposes []*Tensor // of the parameters, made when first needed
}

// undo keeps a gradient only from its first use to its last.
func (r *run) undo(op *dataflow.Op, y *Tensor) {
	r.tape.lend(y)
	defer r.tape.takeBack(y)
	for _, argument := range op.Arguments {
		r.tape.lend(r.values[argument])
	}
	undoActivation(op.Activation, y)
	argument := func(i int) *Tensor { return r.values[op.Arguments[i]] }
	switch op.Kind {
	case dataflow.Dense:
		r.undoDense(op, y)
	case dataflow.Gather:
		argument(0).grad().AddTransposedSparseProduct(r.in.Sparse[op.Source], y.grad())
	case dataflow.Add, dataflow.Apply, dataflow.Dropout:
		for i := range op.Arguments {
			floats.Add(argument(i).Grad, y.Grad)
		}
	case dataflow.Mul:
		undoMul(argument(0), argument(1), y)
	case dataflow.Blend:
		n := len(y.Grad)
		a, b, c := argument(0).Value[:n], argument(1).Value[:n], argument(2).Value[:n]
		aGrad, bGrad, cGrad := argument(0).Grad[:n], argument(1).Grad[:n], argument(2).Grad[:n]
		for i, grad := range y.Grad {
			aGrad[i] += grad - grad*c[i]
			bGrad[i] += grad * c[i]
			cGrad[i] += grad * (b[i] - a[i])
		}
	}
}

func (r *run) undoDense(op *dataflow.Op, y *Tensor) {
	for i, argument := range op.Arguments {
		x, index := r.values[argument], op.Parameters[i]
		weights := r.parameters[index]
		if !r.program.Parameters[index].Identity {
			weights.grad().AddTransposedProduct(x.value(), y.grad())
		}
		if r.program.Ops[argument].Kind == dataflow.Input {
			continue
		}
		if r.transposes[index] == nil {
			r.transposes[index] = r.tape.Zeros(weights.Columns, weights.Rows)
			r.transposes[index].value().Transpose(weights.value())
		}
		x.grad().AddProduct(y.grad(), r.transposes[index].value())
	}
	bias := r.parameters[op.Parameters[len(op.Arguments)]]
	for i := range y.Rows {
		floats.Add(bias.Grad, y.gradRow(i))
	}
}

// undoActivation turns y's gradient into that of the activation's argument.
func undoActivation(activation dataflow.Activation, y *Tensor) {
	grad := y.Grad[:len(y.Value)]
	switch activation {
	case dataflow.Sigmoid:
		for i, value := range y.Value {
			grad[i] *= value * (1 - value)
		}
	case dataflow.Tanh:
		for i, value := range y.Value {
			grad[i] *= 1 - value*value
		}
	case dataflow.LeakyReLU:
		slopes := [2]float64{1, matrix.Leak}
		for i, value := range y.Value {
			grad[i] *= slopes[math.Float64bits(value)>>63]
		}
	}
}

// Loss returns the sum of a function of each element of several tensors. The
// function returns its value and its slope.
func (t *Tape) Loss(tensors []*Tensor, of func(tensor, element int, value float64) (loss, slope float64)) *Tensor {
	total := t.Zeros(1, 1)
	for i, x := range tensors {
		slopes := t.Zeros(x.Rows, x.Columns)
		for j, value := range x.Value {
			loss, slope := of(i, j, value)
			total.Value[0] += loss
			slopes.Value[j] = slope
		}
		t.record(func() { floats.AddScaled(x.Grad, total.Grad[0], slopes.Value) })
	}
	return total
}
