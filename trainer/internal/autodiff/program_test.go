package autodiff

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/matrix"
)

func TestProgramGradientsMatchFiniteDifferences(t *testing.T) {
	const nodes, width = 5, 9
	p := new(dataflow.Program)
	x := p.Input(0, 3)
	state := p.Dropout(0.3, p.Dense(dataflow.Layer{Name: "in", Columns: width, Activation: dataflow.LeakyReLU}, x))
	memory := p.Pad("pad", x, width)
	for range 2 { // shared weights check that gradients add up
		state, memory = p.LSTM("lstm", p.Gather(0, state), p.GRU("gru", p.Gather(0, memory), state), memory)
	}
	p.Outputs = []dataflow.Value{p.Dense(dataflow.Layer{Name: "out", Columns: 1}, state), memory}

	random := rand.New(rand.NewPCG(1, 1))
	edges := matrix.Sparse{Rows: nodes}
	for range 8 {
		edges.Add(random.IntN(nodes), random.IntN(nodes), random.NormFloat64())
	}
	in := dataflow.Inputs{Dense: []matrix.Matrix{normal(random, nodes, 3).value()}, Sparse: []matrix.Sparse{edges}}
	parameters := Parameters(p, InitialWeights(p, random))
	var tape Tape
	loss := func() *Tensor {
		tape.Reset()
		outputs := tape.Run(p, parameters, in, rand.New(rand.NewPCG(2, 2)))
		return tape.Loss(outputs, func(_, i int, y float64) (float64, float64) { return math.Sincos(y + float64(i)) })
	}
	tape.Backward(loss())
	for i, w := range parameters {
		at, want := slices.Clone(w.Value), make([]float64, len(w.Value))
		if !p.Parameters[i].Identity {
			fd.Gradient(want, func(x []float64) float64 { copy(w.Value, x); return loss().Value[0] }, at, &fd.Settings{Formula: fd.Central})
			copy(w.Value, at)
		}
		if (floats.Norm(want, 2) == 0) != p.Parameters[i].Identity || !floats.EqualApprox(w.Grad, want, 1e-7) {
			t.Errorf("%s: gradient %v, want %v", p.Parameters[i].Name, w.Grad, want)
		}
	}
}

func TestClip(t *testing.T) {
	a, b := NewTensor(1, 1), NewTensor(1, 1)
	a.Grad[0], b.Grad[0] = 3, -4
	adam := NewAdam(0, a, b)
	for _, limit := range []float64{10, 2.5, 4} {
		adam.Clip(limit)
	}
	if a.Grad[0] != 1.5 || b.Grad[0] != -2 {
		t.Errorf("gradients %v and %v, want 1.5 and -2", a.Grad, b.Grad)
	}
}
