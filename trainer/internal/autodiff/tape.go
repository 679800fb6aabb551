// Package autodiff is reverse-mode differentiation of matrix expressions, with
// an optimizer. A batch is a matrix with a row per example. Shapes that do not
// fit are the caller's bug, and panic.
package autodiff

import (
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Tensor is a matrix, and the gradient of the loss with respect to it.
type Tensor struct {
	Rows, Columns int
	Value, Grad   []float64 // row by row
}

// NewTensor returns zeros that outlive any tape, as parameters must.
func NewTensor(rows, columns int) *Tensor {
	return &Tensor{rows, columns, make([]float64, rows*columns), make([]float64, rows*columns)}
}

// Row returns one row of the value, in place.
func (x *Tensor) Row(i int) []float64 { return x.Value[i*x.Columns:][:x.Columns] }

func (x *Tensor) gradRow(i int) []float64 { return x.Grad[i*x.Columns:][:x.Columns] }

func (x *Tensor) dense(data []float64) *mat.Dense { return mat.NewDense(x.Rows, x.Columns, data) }

// Tape records operations, so that it can undo them from the loss backwards.
// The zero Tape is ready to use. It serves one goroutine.
type Tape struct {
	undo    []func()
	tensors []*Tensor // kept across Reset, since every step asks for the same shapes
	used    int
	spare   [][]float64 // gradients that have been given back
}

// Zeros returns a tensor that is valid until the tape is reset.
func (t *Tape) Zeros(rows, columns int) *Tensor {
	x := t.unset(rows, columns)
	clear(x.Value)
	t.lend(x)
	return x
}

// unset is Zeros with any values, and without a gradient.
func (t *Tape) unset(rows, columns int) *Tensor {
	if t.used == len(t.tensors) {
		t.tensors = append(t.tensors, &Tensor{})
	}
	x := t.tensors[t.used]
	t.used++
	*x = Tensor{rows, columns, slices.Grow(x.Value[:0], rows*columns)[:rows*columns], nil}
	return x
}

// lend gives x a gradient of zeros, unless it has one. The memory that was
// last given back comes first, since it is still in the cache.
func (t *Tape) lend(x *Tensor) {
	if x.Grad != nil {
		return
	}
	if last := len(t.spare) - 1; last >= 0 {
		x.Grad, t.spare = t.spare[last], t.spare[:last]
	}
	x.Grad = zeroed(x.Grad, len(x.Value))
}

func (t *Tape) takeBack(x *Tensor) {
	if x.Grad != nil {
		t.spare, x.Grad = append(t.spare, x.Grad), nil
	}
}

func zeroed(buffer []float64, length int) []float64 {
	buffer = slices.Grow(buffer[:0], length)[:length]
	clear(buffer)
	return buffer
}

func (t *Tape) record(undo func()) { t.undo = append(t.undo, undo) }

// Backward adds the gradient of a 1×1 loss to the Grad of all that it depends on.
func (t *Tape) Backward(loss *Tensor) {
	loss.Grad[0] = 1
	for _, undo := range slices.Backward(t.undo) {
		undo()
	}
}

// Reset forgets the operations, and takes back the tensors that they returned.
func (t *Tape) Reset() {
	for _, x := range slices.Backward(t.tensors[:t.used]) {
		t.takeBack(x)
	}
	t.undo, t.used = t.undo[:0], 0
}
