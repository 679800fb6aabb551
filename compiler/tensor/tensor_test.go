package tensor

import (
	"bytes"
	"go/scanner"
	"go/token"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/matrix"
)

func normal(random *rand.Rand, rows, columns int) matrix.Matrix {
	m := matrix.New(rows, columns)
	for i := range m.Values {
		m.Values[i] = random.NormFloat64() / 2
	}
	return m
}

// everyOperation returns a recurrent network of some width, with weights and inputs.
func everyOperation(width int) (*dataflow.Program, dataflow.Weights, dataflow.Inputs) {
	const rows = 6
	p := new(dataflow.Program)
	state := p.Dropout(0.5, p.Dense(dataflow.Layer{Name: "in", Columns: width, Activation: dataflow.LeakyReLU},
		p.Input(0, 3)))
	memory := state
	for range 4 {
		state, memory = p.LSTM("lstm", p.GRU("gru", p.Gather(0, state), state), state, memory)
	}
	p.Outputs = []dataflow.Value{state, memory}
	random, weights, edges := rand.New(rand.NewPCG(1, 1)), dataflow.Weights{}, matrix.Sparse{Rows: rows, Columns: rows}
	for _, parameter := range p.Parameters {
		weights[parameter.Name] = normal(random, parameter.Rows, parameter.Columns)
	}
	for range 2 * rows {
		edges.Add(random.IntN(rows), random.IntN(rows), random.NormFloat64())
	}
	return p, weights, dataflow.Inputs{Dense: []matrix.Matrix{normal(random, rows, 3)}, Sparse: []matrix.Sparse{edges}}
}

func mustQuantize(t testing.TB, p *dataflow.Program, weights dataflow.Weights, bits int) *Network {
	t.Helper()
	n, err := Quantize(p, weights, bits)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestMoreBitsComeCloserToFloat(t *testing.T) {
	p, weights, in := everyOperation(8)
	want := p.Run(weights, in)
	for bits, within := range map[int][2]float64{6: {1e-2, 0.5}, 16: {0, 5e-4}, 24: {0, 2e-4}} {
		got, saturated := mustQuantize(t, p, weights, bits).Run(in)
		gap := max(floats.Distance(got[0].Values, want[0].Values, math.Inf(1)),
			floats.Distance(got[1].Values, want[1].Values, math.Inf(1)))
		if gap <= within[0] || gap > within[1] || saturated > 0 {
			t.Errorf("%d bits: %g from float, want %v; %d saturated", bits, gap, within, saturated)
		}
	}
}

func TestTheLargestSumSaturatesAlikeForBothSigns(t *testing.T) {
	p := new(dataflow.Program)
	p.Outputs = []dataflow.Value{p.Dense(dataflow.Layer{Name: "sum", Columns: 1}, p.Input(0, maxDepth))}
	weights := dataflow.Weights{
		"sum.0":    {Rows: maxDepth, Columns: 1, Values: slices.Repeat([]float64{1 - 1e-9}, maxDepth)},
		"sum.bias": matrix.New(1, 1),
	}
	x := matrix.Matrix{
		Rows: 2, Columns: maxDepth, Values: append(slices.Repeat([]float64{1e9}, maxDepth),
			slices.Repeat([]float64{-1e9}, maxDepth)...),
	}
	got, saturated := mustQuantize(t, p, weights, maxBits).Run(dataflow.Inputs{Dense: []matrix.Matrix{x}})
	if most := 2048 - 1.0/65536; !slices.Equal(got[0].Values, []float64{most, -most}) || saturated != 2*maxDepth+2 {
		t.Errorf("got %v, with %d saturated", got[0].Values, saturated)
	}
}

func TestWordsAreSignAndMagnitude(t *testing.T) {
	p := new(dataflow.Program)
	p.Outputs = []dataflow.Value{p.Dense(dataflow.Layer{Name: "w", Columns: 3}, p.Input(0, 1))}
	weights := dataflow.Weights{
		"w.0": {Rows: 1, Columns: 3, Values: []float64{1.5, -1.5, -1e-9}}, "w.bias": matrix.New(1, 3),
	}
	if w := mustQuantize(t, p, weights, 8).Weights[0]; w.Frac != 6 || !slices.Equal(w.Words, []Word{0x60, 0xe0, 0}) {
		t.Errorf("got %+v", w)
	}
	weights["w.0"].Values[0] = 128
	if _, err := Quantize(p, weights, 8); err == nil {
		t.Error("128 fitted 8 bits")
	}
}

func TestTheMachineHasNoFloat(t *testing.T) {
	source, err := os.ReadFile("machine.go")
	if err != nil {
		t.Fatal(err)
	}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), source, nil, 0)
	for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
		if kind == token.FLOAT || strings.HasPrefix(text, "float") || text == "math" || text == "matrix" {
			t.Errorf("machine.go has %s", text)
		}
	}
}

func TestVersion1StillRuns(t *testing.T) {
	p, weights, in := everyOperation(1)
	data, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	n, err := Decode("v1", data, p)
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := n.Run(in); !floats.EqualApprox(got[0].Values, p.Run(weights, in)[0].Values, 1e-3) {
		t.Errorf("got %v", got[0].Values)
	}
	for old, damage := range map[string]string{`"blend"`: `"mul"`, `"bits": 16`: `"bits": 64`,
		`"words": [`: `"words": [1,`, `"tanh": [0`: `"tanh": [99999`} {
		if _, err := Decode("v1", bytes.Replace(data, []byte(old), []byte(damage), 1), p); err == nil {
			t.Errorf("%s was accepted", damage)
		}
	}
}

func FuzzDecode(f *testing.F) {
	p, weights, in := everyOperation(1)
	data, err := mustQuantize(f, p, weights, 16).Encode()
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	f.Fuzz(func(_ *testing.T, data []byte) {
		if n, err := Decode("fuzz", data, p); err == nil {
			n.Run(in)
		}
	})
}
