package matrix

import "gonum.org/v1/gonum/floats"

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
func (m Matrix) AddSparseProduct(s Sparse, b Matrix) {
	for _, t := range s.Terms {
		floats.AddScaled(m.Row(t.Row), t.Weight, b.Row(t.Column))
	}
}

// AddTransposedSparseProduct adds sᵀ·b to m.
func (m Matrix) AddTransposedSparseProduct(s Sparse, b Matrix) {
	for _, t := range s.Terms {
		floats.AddScaled(m.Row(t.Column), t.Weight, b.Row(t.Row))
	}
}
