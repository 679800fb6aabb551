// Package tensor evaluates neural networks that multiply, with integers alone.
// They run on a controller, not for each packet, and so bypass package ir.
//
// Numbers are sign and magnitude: the magnitude is rounded and saturated, so x
// and -x are treated alike. Weights have a format for each matrix. All other
// values have ValueFormat.
package tensor

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/matrix"
)

// With these limits no sum of products overflows 64 bits: 27 + 23 + 12 < 63.
const (
	valueBits = 28
	valueFrac = 16
	minBits   = 4
	maxBits   = 24
	maxDepth  = 1<<12 - 1 // the products in one sum, which also has a bias
	maxFrac   = 30
)

// ValueFormat returns the format of inputs, states and outputs.
func ValueFormat() compiler.Format { return compiler.Format{Bits: valueBits, Frac: valueFrac} }

// Word is a number as it is stored: its format's highest bit is the sign.
type Word uint32

func wordOf(n int64, bits int) Word {
	if n < 0 {
		return Word(-n) | 1<<(bits-1)
	}
	return Word(n)
}

func (w Word) number(bits int) int64 {
	if sign := Word(1) << (bits - 1); w >= sign {
		return -int64(w - sign)
	}
	return int64(w)
}

// Weights is a matrix of the program, row by row.
type Weights struct {
	compiler.Format
	Words []Word `json:"words"`
}

// Network is a program with integer weights.
type Network struct {
	Program *dataflow.Program `json:"program"`
	Weights []Weights         `json:"weights"` // for each of the program's parameters
	Tanh    []Word            `json:"tanh"`    // from 0 to 8, in steps of 1/64
}

const (
	tanhStepBits = valueFrac - 6
	tanhEntries  = 8<<6 + 1
)

// Quantize rounds a program's weights to some bits, the sign included. The
// weights of a layer get as many after the point as the largest leaves room for.
func Quantize(p *dataflow.Program, weights dataflow.Weights, bits int) (*Network, error) {
	if bits < minBits || bits > maxBits {
		return nil, fmt.Errorf("weights of %d bits; there must be %d to %d", bits, minBits, maxBits)
	}
	if err := p.Check(weights); err != nil {
		return nil, err
	}
	n := &Network{Program: p, Weights: make([]Weights, len(p.Parameters))}
	for _, op := range p.Ops {
		largest := 0.0
		for _, i := range op.Parameters {
			largest = max(largest, floats.Norm(weights[p.Parameters[i].Name].Values, math.Inf(1)))
		}
		_, whole := math.Frexp(largest)
		format := compiler.Format{Bits: bits, Frac: min(bits-1-whole, maxFrac)}
		for _, i := range op.Parameters {
			if format.Frac < 0 {
				return nil, fmt.Errorf("the layer of %q has a weight of %g, which does not fit %d bits",
					p.Parameters[i].Name, largest, bits)
			}
			n.Weights[i] = Weights{format, words(weights[p.Parameters[i].Name].Values, format)}
		}
	}
	tanh := floats.Span(make([]float64, tanhEntries), 0, 8)
	matrix.Tanh(tanh)
	n.Tanh = words(tanh, ValueFormat())
	return n, n.check()
}

func words(values []float64, format compiler.Format) []Word {
	out := make([]Word, len(values))
	for i, x := range values {
		out[i] = wordOf(quantize(x, format), format.Bits)
	}
	return out
}

func quantize(x float64, format compiler.Format) int64 {
	most := float64(int64(1)<<(format.Bits-1) - 1)
	return int64(max(-most, min(math.Round(math.Ldexp(x, format.Frac)), most)))
}

// Run rounds the inputs to ValueFormat, evaluates the network in integers, and
// returns the numbers that the outputs stand for, and how many values saturated.
func (n *Network) Run(in dataflow.Inputs) (outputs []matrix.Matrix, saturated int) {
	m := newMachine(n)
	for _, dense := range in.Dense {
		x := block{dense.Columns, make([]int64, len(dense.Values))}
		for i, value := range dense.Values {
			x.values[i] = m.input(value)
		}
		m.dense = append(m.dense, x)
	}
	for _, s := range in.Sparse {
		terms := make([]term, len(s.Terms))
		for i, t := range s.Terms {
			terms[i] = term{t.Row, t.Column, m.input(t.Weight)}
		}
		m.sparse = append(m.sparse, sparse{s.Rows, terms})
	}
	for _, y := range m.run() {
		output := matrix.New(y.rows(), y.columns)
		for i, value := range y.values {
			output.Values[i] = math.Ldexp(float64(value), -valueFrac)
		}
		outputs = append(outputs, output)
	}
	return outputs, m.saturated
}

// input rounds with a bit to spare, so that saturation is counted.
func (m *machine) input(x float64) int64 {
	return m.saturate(quantize(x, compiler.Format{Bits: valueBits + 1, Frac: valueFrac}))
}

var header = jsonfile.Header{Format: "wiresum tensor network", Version: 1}

type file struct {
	jsonfile.Header
	Values compiler.Format `json:"values"`
	Network
}

// Encode returns the network's file. The same network gives the same bytes.
func (n *Network) Encode() ([]byte, error) { return jsonfile.Encode(file{header, ValueFormat(), *n}) }

// Decode reads the file of a network, which must have been made of the program. The name appears in errors.
func Decode(name string, data []byte, p *dataflow.Program) (*Network, error) {
	var f file
	if err := header.Decode(name, data, &f); err != nil {
		return nil, err
	}
	if f.Values != ValueFormat() || f.Program == nil || !reflect.DeepEqual(f.Program.Ops, p.Ops) ||
		!slices.Equal(f.Program.Outputs, p.Outputs) {
		return nil, fmt.Errorf("%s: its operations are not those of the model", name)
	}
	f.Program = p
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &f.Network, nil
}

func (n *Network) check() error {
	if len(n.Weights) != len(n.Program.Parameters) || len(n.Tanh) != tanhEntries || slices.Max(n.Tanh) > one {
		return errors.New("its weights or its table of tanh are not whole")
	}
	for _, op := range n.Program.Ops {
		depth := -1 // the bias is no product
		for _, i := range op.Parameters {
			w, parameter := n.Weights[i], n.Program.Parameters[i]
			if w.Bits < minBits || w.Bits > maxBits || w.Frac < 0 || w.Frac > maxFrac ||
				w.Format != n.Weights[op.Parameters[0]].Format {
				return fmt.Errorf("weights %q: their format is out of range, or not that of their layer",
					parameter.Name)
			}
			if len(w.Words) != parameter.Rows*parameter.Columns || slices.Max(w.Words)>>w.Bits != 0 {
				return fmt.Errorf("weights %q must be %d words of %d bits",
					parameter.Name, parameter.Rows*parameter.Columns, w.Bits)
			}
			if depth += parameter.Rows; depth > maxDepth {
				return fmt.Errorf("the layer of %q has more than %d inputs", parameter.Name, maxDepth)
			}
		}
	}
	return nil
}
