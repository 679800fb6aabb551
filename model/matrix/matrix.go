// Package matrix has the kernels of small neural networks, whose matrices fit
// in the cache. There gonum's products spend most of their time in calls.
package matrix

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// Matrix is stored row by row.
type Matrix struct {
	Rows    int       `json:"rows"`
	Columns int       `json:"columns"`
	Values  []float64 `json:"values"`
}

// New returns zeros.
func New(rows, columns int) Matrix { return Matrix{rows, columns, make([]float64, rows*columns)} }

// Row returns a row, in place.
func (m Matrix) Row(i int) []float64 { return m.Values[i*m.Columns:][:m.Columns] }

// Transpose sets m to the transpose of a.
func (m Matrix) Transpose(a Matrix) {
	for i := range a.Rows {
		for j, value := range a.Row(i) {
			m.Values[j*a.Rows+i] = value
		}
	}
}

// AddProduct adds a·b to m.
func (m Matrix) AddProduct(a, b Matrix) { m.addProduct(a, a.Columns, 1, b) }

// AddTransposedProduct adds aᵀ·b to m.
func (m Matrix) AddTransposedProduct(a, b Matrix) { m.addProduct(a, 1, a.Columns, b) }

// A tiler adds a product to four rows of some width. The steps are in elements;
// b and c have rows of the same length.
type tiler struct {
	width int
	strip bool // it adds to one row only, and is for a matrix of one
	add   func(c, a, b *float64, depth, cRow, aRow, aDepth, bRow int)
}

// addProduct reads element (i, k) of the left factor at i·aRow + k·aDepth.
func (m Matrix) addProduct(a Matrix, aRow, aDepth int, b Matrix) {
	if m.Columns != b.Columns || len(m.Values) != m.Rows*m.Columns || len(a.Values) != m.Rows*b.Rows || len(b.Values) != b.Rows*b.Columns {
		panic("matrix: the shapes of a product do not fit")
	}
	if len(a.Values) == 0 {
		return
	}
	j := 0
	for _, tile := range tilers {
		for ; j+tile.width <= m.Columns && (!tile.strip || m.Rows == 1); j += tile.width {
			i := 0
			for ; i+4 <= m.Rows; i += 4 {
				tile.add(&m.Values[i*m.Columns+j], &a.Values[i*aRow], &b.Values[j], b.Rows, m.Columns, aRow, aDepth, b.Columns)
			}
			for ; i < m.Rows; i++ { // four times the same row
				tile.add(&m.Values[i*m.Columns+j], &a.Values[i*aRow], &b.Values[j], b.Rows, 0, 0, aDepth, b.Columns)
			}
		}
	}
	for i := 0; i < m.Rows && j < m.Columns; i++ {
		rest := m.Row(i)[j:]
		for k := range b.Rows {
			if factor := a.Values[i*aRow+k*aDepth]; len(rest) == 1 {
				rest[0] += factor * b.Values[k*b.Columns+j]
			} else {
				floats.AddScaled(rest, factor, b.Row(k)[j:])
			}
		}
	}
}

// Sigmoid replaces each value by its logistic function.
func Sigmoid(values []float64) { logistic(values, 1, 0) }

// Tanh replaces each value by its hyperbolic tangent.
func Tanh(values []float64) { logistic(values, 2, -1) }

// logistic replaces x by scale / (1 + exp(-scale·x)) + shift.
func logistic(values []float64, scale, shift float64) {
	rest := values[logisticPrefix(values, scale, shift):]
	for i, x := range rest {
		rest[i] = scale/(1+math.Exp(-scale*x)) + shift
	}
}

// Leak is the slope of LeakyReLU below zero. It is a shift in fixed point.
const Leak = 1.0 / 64

// LeakyReLU multiplies the negative values by Leak.
func LeakyReLU(values []float64) {
	for i, x := range values {
		values[i] = (1+Leak)/2*x + (1-Leak)/2*math.Abs(x) // a branch would be mispredicted
	}
}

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

// Term is an element of a sparse matrix.
type Term struct {
	Row, Column int
	Weight      float64
}

// Sparse is a matrix that is zero but for its terms, which add up.
type Sparse struct {
	Rows, Columns int
	Terms         []Term
}

// Add appends a term.
func (s *Sparse) Add(row, column int, weight float64) {
	s.Terms = append(s.Terms, Term{row, column, weight})
}

// AppendBlock extends s along its diagonal.
func (s *Sparse) AppendBlock(block Sparse) {
	for _, t := range block.Terms {
		s.Add(s.Rows+t.Row, s.Columns+t.Column, t.Weight)
	}
	s.Rows, s.Columns = s.Rows+block.Rows, s.Columns+block.Columns
}

// AddSparseProduct adds s·b to m.
func (m Matrix) AddSparseProduct(s Sparse, b Matrix) { m.addRows(s.Terms, b, false) }

// AddTransposedSparseProduct adds sᵀ·b to m.
func (m Matrix) AddTransposedSparseProduct(s Sparse, b Matrix) { m.addRows(s.Terms, b, true) }

func (m Matrix) addRows(terms []Term, b Matrix, transposed bool) {
	if addRowsFast(m, terms, b, transposed) {
		return
	}
	for _, t := range terms {
		if transposed {
			t.Row, t.Column = t.Column, t.Row
		}
		floats.AddScaled(m.Row(t.Row), t.Weight, b.Row(t.Column))
	}
}

// Adam is the factors of one step of that optimizer.
type Adam struct{ MeanKept, MeanNew, SquareKept, SquareNew, ValueKept, Rate, Epsilon float64 }

// Step updates the moments and the values whose gradients are not zero, and clears those.
func (a Adam) Step(values, grads, means, squares []float64) {
	values, means, squares = values[:len(grads)], means[:len(grads)], squares[:len(grads)]
	for j := adamPrefix(&a, values, grads, means, squares); j < len(grads); j++ {
		if grad := grads[j]; grad != 0 {
			means[j] = a.MeanKept*means[j] + a.MeanNew*grad
			squares[j] = a.SquareKept*squares[j] + a.SquareNew*grad*grad
			values[j], grads[j] = a.ValueKept*values[j]-a.Rate*means[j]/(math.Sqrt(squares[j])+a.Epsilon), 0
		}
	}
}
