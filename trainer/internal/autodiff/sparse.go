package autodiff

import "gonum.org/v1/gonum/floats"

// Sparse is a constant matrix that is mostly zero, built a row at a time. The
// zero Sparse has no rows.
type Sparse struct {
	terms []term
	ends  []int // of each row, in terms
}

type term struct {
	column int
	weight float64
}

// Add adds weight to one column of the row being built.
func (s *Sparse) Add(column int, weight float64) { s.terms = append(s.terms, term{column, weight}) }

// EndRow finishes a row and begins the next.
func (s *Sparse) EndRow() { s.ends = append(s.ends, len(s.terms)) }

// Reset removes all rows.
func (s *Sparse) Reset() { s.terms, s.ends = s.terms[:0], s.ends[:0] }

func (s *Sparse) row(i int) []term {
	if i == 0 {
		return s.terms[:s.ends[0]]
	}
	return s.terms[s.ends[i-1]:s.ends[i]]
}

// SumRows returns s·table: for each row of s, the weighted sum of the rows of
// table that it names. It costs nothing for the zeros of s, which must not
// change before Backward.
func (t *Tape) SumRows(s *Sparse, table *Tensor) *Tensor {
	y := t.Zeros(len(s.ends), table.Columns)
	for i := range y.Rows {
		sum := y.Row(i)
		for _, term := range s.row(i) {
			floats.AddScaled(sum, term.weight, table.Row(term.column))
		}
	}
	t.record(func() {
		for i := range y.Rows {
			grad := y.gradRow(i)
			for _, term := range s.row(i) {
				floats.AddScaled(table.gradRow(term.column), term.weight, grad)
			}
		}
	})
	return y
}
