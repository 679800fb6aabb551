package matrix

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// SolveRidge replaces b by the x for which (m + ridge·I)·x = b. It reads and
// destroys the lower half of m, and fails unless the sum is positive definite.
func (m Matrix) SolveRidge(ridge float64, b []float64) bool {
	for i := range m.Rows {
		m.Row(i)[i] += ridge
	}
	root, ok := lapack64.Potrf(blas64.Symmetric{N: m.Rows, Stride: m.Columns, Uplo: blas.Lower, Data: m.Values})
	if ok {
		x := blas64.Vector{N: len(b), Inc: 1, Data: b}
		blas64.Trsv(blas.NoTrans, root, x)
		blas64.Trsv(blas.Trans, root, x)
	}
	return ok
}
