package autodiff

import "github.com/wiresum/wiresum/model/matrix"

// Sparse is a constant matrix that is mostly zero, built a row at a time. The
// zero Sparse has no rows.
type Sparse struct{ built matrix.Sparse }

// Add adds weight to one column of the row being built.
func (s *Sparse) Add(column int, weight float64) { s.built.Add(s.built.Rows, column, weight) }

// EndRow finishes a row and begins the next.
func (s *Sparse) EndRow() { s.built.Rows++ }

// Reset removes all rows.
func (s *Sparse) Reset() { s.built = matrix.Sparse{Terms: s.built.Terms[:0]} }

// SumRows returns s·table: for each row of s, the weighted sum of the rows of
// table that it names. It costs nothing for the zeros of s, which must not
// change before Backward.
func (t *Tape) SumRows(s *Sparse, table *Tensor) *Tensor {
	y := t.Zeros(s.built.Rows, table.Columns)
	y.value().AddSparseProduct(s.built, table.value())
	t.record(func() { table.grad().AddTransposedSparseProduct(s.built, y.grad()) })
	return y
}
