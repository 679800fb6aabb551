package autodiff

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
)

func normal(random *rand.Rand, rows, columns int) *Tensor {
	x := NewTensor(rows, columns)
	for i := range x.Value {
		x.Value[i] = random.NormFloat64()
	}
	return x
}

type term struct {
	column int
	weight float64
}

func sparse(rows ...[]term) *Sparse {
	s := &Sparse{}
	for _, row := range rows {
		for _, t := range row {
			s.Add(t.column, t.weight)
		}
		s.EndRow()
	}
	return s
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	table, gate, weights, bias := normal(random, 5, 4), normal(random, 3, 4), normal(random, 4, 2), normal(random, 1, 2)
	rows := sparse([]term{{0, 1}, {3, -0.5}, {0, 0.25}}, nil, []term{{4, 2}, {3, 1}})
	var tape Tape
	loss := func() *Tensor {
		tape.Reset()
		hidden := tape.Tanh(tape.SumRows(rows, table))
		// Using hidden twice checks that gradients add up.
		return tape.CrossEntropy(tape.Affine(tape.Mul(tape.Mul(hidden, gate), hidden), weights, bias), []int{1, 0, 0})
	}
	tape.Backward(loss())
	for name, p := range map[string]*Tensor{"table": table, "gate": gate, "weights": weights, "bias": bias} {
		at := slices.Clone(p.Value)
		want := fd.Gradient(nil, func(x []float64) float64 { copy(p.Value, x); return loss().Value[0] }, at, &fd.Settings{Formula: fd.Central})
		copy(p.Value, at)
		if floats.Norm(want, 2) == 0 || !floats.EqualApprox(p.Grad, want, 1e-7) {
			t.Errorf("%s: gradient %v, want %v", name, p.Grad, want)
		}
	}
}

func TestSumRows(t *testing.T) {
	table := NewTensor(2, 2)
	copy(table.Value, []float64{1, 2, 10, 20})
	got := new(Tape).SumRows(sparse([]term{{0, 1}, {1, 2}}, nil, []term{{1, -1}}), table).Value
	if want := []float64{21, 42, 0, 0, -10, -20}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHardenPassesTheGradientThrough(t *testing.T) {
	for share, want := range map[float64][]float64{0: {-0.5, 0, 0.5}, 0.5: {-0.75, 0.5, 0.75}, 1: {-1, 1, 1}} {
		var tape Tape
		x := NewTensor(1, 3)
		copy(x.Value, []float64{-0.5, math.Copysign(0, -1), 0.5})
		y := tape.Harden(x, share)
		tape.Backward(tape.CrossEntropy(y, []int{0}))
		if !slices.Equal(y.Value, want) || !slices.Equal(x.Grad, y.Grad) || x.Grad[0] >= 0 {
			t.Errorf("share %g: values %v, want %v; gradient %v from %v", share, y.Value, want, x.Grad, y.Grad)
		}
	}
}

func TestCrossEntropyOfLargeScores(t *testing.T) {
	scores := NewTensor(2, 2)
	copy(scores.Value, []float64{1000, 1000, 1000, -1000})
	got := new(Tape).CrossEntropy(scores, []int{0, 1}).Value[0]
	if want := (math.Ln2 + 2000) / 2; math.Abs(got-want) > 1e-9 {
		t.Errorf("loss %g, want %g", got, want)
	}
}

func TestAdamsFirstStepIsTheRate(t *testing.T) {
	p := NewTensor(1, 3)
	copy(p.Value, []float64{1, 1, 1})
	copy(p.Grad, []float64{100, -0.1, 0})
	NewAdam(0.5, p).Step(0.1)
	if want := []float64{0.85, 1.05, 1}; !floats.EqualApprox(p.Value, want, 1e-6) || floats.Norm(p.Grad, 1) != 0 {
		t.Errorf("values %v, want %v; gradients %v", p.Value, want, p.Grad)
	}
}

func TestAdamFindsAMinimum(t *testing.T) {
	p, want := NewTensor(1, 2), []float64{3, -2}
	adam := NewAdam(0, p)
	for range 500 {
		floats.SubTo(p.Grad, p.Value, want)
		adam.Step(0.05)
	}
	if !floats.EqualApprox(p.Value, want, 1e-3) {
		t.Errorf("ended at %v, want %v", p.Value, want)
	}
}
