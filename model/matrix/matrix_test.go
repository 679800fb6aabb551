package matrix

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func normal(random *rand.Rand, rows, columns int) (Matrix, *mat.Dense) {
	m := New(rows, columns)
	for i := range m.Values {
		m.Values[i] = random.NormFloat64()
	}
	return m, mat.NewDense(rows, columns, m.Values)
}

func TestProductsMatchGonum(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 300 {
		rows, depth, columns := 1+random.IntN(11), 1+random.IntN(9), 1+random.IntN(140)
		a, denseA := normal(random, rows, depth)
		b, denseB := normal(random, depth, columns)
		got, start := normal(random, rows, columns)
		var want mat.Dense
		want.Mul(denseA, denseB)
		want.Scale(2, &want)
		want.Add(&want, start)
		transposed := New(depth, rows)
		transposed.Transpose(a)
		got.AddProduct(a, b)
		got.AddTransposedProduct(transposed, b)
		if !floats.EqualApprox(got.Values, want.RawMatrix().Data, 1e-12) {
			t.Fatalf("%d×%d by %d×%d: got %v, want %v", rows, depth, depth, columns, got.Values, want.RawMatrix().Data)
		}
	}
}

func TestActivationsMatchTheirDefinitions(t *testing.T) {
	inputs := append([]float64{math.Inf(-1), -1e300, -800, 0, 800, 1e300, math.Inf(1), math.NaN()}, floats.Span(make([]float64, 1003), -40, 40)...)
	sigmoid, tanh := slices.Clone(inputs), slices.Clone(inputs)
	Sigmoid(sigmoid)
	Tanh(tanh)
	for i, x := range inputs {
		if gap := math.Abs(sigmoid[i]-1/(1+math.Exp(-x))) + math.Abs(tanh[i]-math.Tanh(x)); gap > 1e-14 || math.IsNaN(gap) != math.IsNaN(x) {
			t.Errorf("at %g: sigmoid %g, tanh %g", x, sigmoid[i], tanh[i])
		}
	}
}

// BenchmarkMatrixProduct multiplies the shapes of a graph network's step.
func BenchmarkMatrixProduct(b *testing.B) {
	const rows, width, repeats = 128, 32, 5
	random := rand.New(rand.NewPCG(1, 1))
	x, denseX := normal(random, rows, width)
	w, denseW := normal(random, width, width)
	y, denseY := normal(random, rows, width)
	fastest := func(product func()) (seconds float64) {
		seconds = math.Inf(1)
		for range 200 {
			start := time.Now()
			for range repeats {
				product()
			}
			seconds = min(seconds, time.Since(start).Seconds()/repeats)
		}
		return seconds
	}
	for b.Loop() {
		ours, gonum := fastest(func() { y.AddProduct(x, w) }), fastest(func() { denseY.Mul(denseX, denseW) })
		b.ReportMetric(2*rows*width*width/ours/1e9, "GFLOPS")
		b.ReportMetric(gonum/ours, "x-gonum")
	}
}
