package matrix

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// A row of 8 takes the fast path where there is one, and a row of 1 never does.
func TestFastPathsRoundAsThePlainOnes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() []float64 {
		values := make([]float64, 16)
		for i := range values {
			values[i] = max(0, random.NormFloat64())
		}
		return values
	}
	adam := Adam{0.9, 0.1, 0.999, 0.001, 0.99, 0.02, 1e-8}
	fast := [4][]float64{draw(), draw(), draw(), draw()}
	plain := [4][]float64{slices.Clone(fast[0]), slices.Clone(fast[1]), slices.Clone(fast[2]), slices.Clone(fast[3])}
	adam.Step(fast[0], fast[1], fast[2], fast[3])
	for i := range plain[0] {
		adam.Step(plain[0][i:], plain[1][i:i+1], plain[2][i:], plain[3][i:])
	}
	for i := range fast {
		if !slices.Equal(fast[i], plain[i]) {
			t.Errorf("Adam gives %v, and one at a time %v", fast[i], plain[i])
		}
	}

	sum, rows := New(2, 8), Matrix{2, 8, draw()}
	sum.AddTransposedSparseProduct(Sparse{Terms: []Term{{0, 1, 0.5}, {1, 1, -2}}}, rows)
	for i, got := range sum.Row(1) {
		if want := 0.5*rows.Row(0)[i] - 2*rows.Row(1)[i]; got != want || sum.Row(0)[i] != 0 {
			t.Errorf("column %d is %g and %g, want 0 and %g", i, sum.Row(0)[i], got, want)
		}
	}
}
