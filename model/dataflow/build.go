package dataflow

import (
	"math"
	"slices"
	"strconv"
)

func (p *Program) append(op Op) Value {
	if op.Columns == 0 {
		op.Columns = p.Ops[op.Arguments[0]].Columns
	}
	p.Ops = append(p.Ops, op)
	return Value(len(p.Ops) - 1)
}

func (p *Program) parameter(want Parameter) int {
	if i := slices.IndexFunc(p.Parameters, func(have Parameter) bool { return have.Name == want.Name }); i >= 0 {
		return i
	}
	p.Parameters = append(p.Parameters, want)
	return len(p.Parameters) - 1
}

// Layer describes a Dense operation. Those of one name share their weights.
type Layer struct {
	Name       string
	Columns    int
	Activation Activation
	Bias       float64 // before training
	Quiet      bool    // its weights start near zero
}

// Dense applies a layer to its arguments, side by side.
func (p *Program) Dense(layer Layer, arguments ...Value) Value {
	op := Op{Kind: Dense, Arguments: arguments, Columns: layer.Columns, Activation: layer.Activation}
	for i, argument := range arguments {
		rows := p.Ops[argument].Columns
		spread := 1 / math.Sqrt(float64(rows*len(arguments)))
		if layer.Quiet {
			spread /= 32
		}
		op.Parameters = append(op.Parameters, p.parameter(Parameter{Name: layer.Name + "." + strconv.Itoa(i), Rows: rows, Columns: layer.Columns, Spread: spread}))
	}
	op.Parameters = append(op.Parameters, p.parameter(Parameter{Name: layer.Name + ".bias", Rows: 1, Columns: layer.Columns, Start: layer.Bias}))
	return p.append(op)
}

// Pad widens a value with zeros.
func (p *Program) Pad(name string, a Value, columns int) Value {
	weights := p.parameter(Parameter{Name: name, Rows: p.Ops[a].Columns, Columns: columns, Identity: true})
	bias := p.parameter(Parameter{Name: name + ".bias", Rows: 1, Columns: columns})
	return p.append(Op{Kind: Dense, Arguments: []Value{a}, Columns: columns, Parameters: []int{weights, bias}})
}

// Input returns a dense input.
func (p *Program) Input(source, columns int) Value {
	return p.append(Op{Kind: Input, Source: source, Columns: columns})
}

// Gather returns a sparse input times a.
func (p *Program) Gather(source int, a Value) Value {
	return p.append(Op{Kind: Gather, Source: source, Arguments: []Value{a}})
}

// Add returns the activation of a + b.
func (p *Program) Add(activation Activation, a, b Value) Value {
	return p.append(Op{Kind: Add, Activation: activation, Arguments: []Value{a, b}})
}

// Mul returns a·b, element by element.
func (p *Program) Mul(a, b Value) Value { return p.append(Op{Kind: Mul, Arguments: []Value{a, b}}) }

// apply returns the activation of a.
func (p *Program) apply(activation Activation, a Value) Value {
	return p.append(Op{Kind: Apply, Activation: activation, Arguments: []Value{a}})
}

// Dropout returns a, of which training leaves out a share.
func (p *Program) Dropout(rate float64, a Value) Value {
	if rate == 0 {
		return a
	}
	return p.append(Op{Kind: Dropout, Rate: rate, Arguments: []Value{a}})
}

// GRU returns the next state of a gated recurrent unit.
func (p *Program) GRU(name string, input, state Value) Value {
	width := p.Ops[state].Columns
	reset := p.Dense(Layer{Name: name + ".reset", Columns: width, Activation: Sigmoid}, input, state)
	keep := p.Dense(Layer{Name: name + ".keep", Columns: width, Activation: Sigmoid, Bias: 1}, input, state)
	candidate := p.Dense(Layer{Name: name + ".candidate", Columns: width, Activation: Tanh}, input, p.Mul(reset, state))
	return p.append(Op{Kind: Blend, Arguments: []Value{candidate, state, keep}})
}

// LSTM returns the next state and memory of a long short-term memory cell.
func (p *Program) LSTM(name string, input, state, memory Value) (Value, Value) {
	gate := func(part string, activation Activation, bias float64) Value {
		return p.Dense(Layer{Name: name + "." + part, Columns: p.Ops[state].Columns, Activation: activation, Bias: bias}, input, state)
	}
	memory = p.Add(Linear, p.Mul(gate("forget", Sigmoid, 1), memory), p.Mul(gate("input", Sigmoid, 0), gate("candidate", Tanh, 0)))
	return p.Mul(gate("output", Sigmoid, 0), p.apply(Tanh, memory)), memory
}
