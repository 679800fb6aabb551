package autodiff

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/matrix"
)

// Affine returns x·weights, with the one row of bias added to every row.
func (t *Tape) Affine(x, weights, bias *Tensor) *Tensor {
	y := t.Zeros(x.Rows, weights.Columns)
	y.dense(y.Value).Mul(x.dense(x.Value), weights.dense(weights.Value))
	for i := range y.Rows {
		floats.Add(y.Row(i), bias.Value)
	}
	t.record(func() {
		grad := y.dense(y.Grad).RawMatrix()
		blas64.Gemm(blas.NoTrans, blas.Trans, 1, grad, weights.dense(weights.Value).RawMatrix(), 1, x.dense(x.Grad).RawMatrix())
		blas64.Gemm(blas.Trans, blas.NoTrans, 1, x.dense(x.Value).RawMatrix(), grad, 1, weights.dense(weights.Grad).RawMatrix())
		for i := range y.Rows {
			floats.Add(bias.Grad, y.gradRow(i))
		}
	})
	return y
}

// Add returns the sum of two tensors of one shape.
func (t *Tape) Add(a, b *Tensor) *Tensor {
	y := t.Zeros(a.Rows, a.Columns)
	floats.AddTo(y.Value, a.Value, b.Value)
	t.record(func() {
		floats.Add(a.Grad, y.Grad)
		floats.Add(b.Grad, y.Grad)
	})
	return y
}

// Mul returns the product of two tensors of one shape, element by element.
func (t *Tape) Mul(a, b *Tensor) *Tensor {
	y := t.Zeros(a.Rows, a.Columns)
	floats.MulTo(y.Value, a.Value, b.Value)
	t.record(func() { undoMul(a, b, y) })
	return y
}

func undoMul(a, b, y *Tensor) {
	n := len(y.Grad)
	aValue, bValue, aGrad, bGrad := a.Value[:n], b.Value[:n], a.Grad[:n], b.Grad[:n]
	for i, grad := range y.Grad {
		aGrad[i] += grad * bValue[i]
		bGrad[i] += grad * aValue[i]
	}
}

// Tanh returns the hyperbolic tangent of every element.
func (t *Tape) Tanh(x *Tensor) *Tensor {
	y := t.Zeros(x.Rows, x.Columns)
	for i, value := range x.Value {
		y.Value[i] = math.Tanh(value)
	}
	t.record(func() {
		for i, value := range y.Value {
			x.Grad[i] += y.Grad[i] * (1 - value*value)
		}
	})
	return y
}

// Harden moves every element a share of the way to its sign; zero counts as
// positive. The sign has no useful slope, so the gradient passes straight
// through, as if nothing had moved.
func (t *Tape) Harden(x *Tensor, share float64) *Tensor {
	y := t.Zeros(x.Rows, x.Columns)
	for i, value := range x.Value {
		y.Value[i] = (1-share)*value + math.Copysign(share, value+0) // -0 + 0 is +0
	}
	t.record(func() { floats.Add(x.Grad, y.Grad) })
	return y
}

// CrossEntropy returns the mean, over the rows of scores, of minus the
// logarithm of the softmax probability of the row's class.
func (t *Tape) CrossEntropy(scores *Tensor, classes []int) *Tensor {
	loss, slopes := t.Zeros(1, 1), t.Zeros(scores.Rows, scores.Columns)
	for i, class := range classes {
		row, slope := scores.Row(i), slopes.Row(i)
		top := floats.Max(row)
		for j, score := range row {
			slope[j] = math.Exp(score - top)
		}
		total := floats.Sum(slope)
		floats.Scale(1/total, slope)
		slope[class]--
		loss.Value[0] += (top + math.Log(total) - row[class]) / float64(scores.Rows)
	}
	t.record(func() { floats.AddScaled(scores.Grad, loss.Grad[0]/float64(scores.Rows), slopes.Value) })
	return loss
}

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
