package matrix

import "unsafe"

// addRowsFast does addRows's work if it can, with the same roundings.
func addRowsFast(m Matrix, terms []Term, b Matrix, transposed bool) bool {
	if !hasAVX2 || len(terms) == 0 || m.Columns == 0 || m.Columns%8 != 0 || m.Columns != b.Columns {
		return false
	}
	to, from := unsafe.Offsetof(Term{}.Row), unsafe.Offsetof(Term{}.Column)
	if transposed {
		to, from = from, to
	}
	// It stops at a term that lies outside a matrix.
	if addRowsAVX2(m.Values, b.Values, terms, m.Columns, to, from) != 0 {
		panic("matrix: a term lies outside its matrix")
	}
	return true
}

// adamPrefix does Adam.Step's work on the first values, with the same roundings, and returns how many.
func adamPrefix(a *Adam, values, grads, means, squares []float64) int {
	count := len(grads) &^ 3
	if !hasAVX2 || count == 0 {
		return 0
	}
	adamAVX2(a, &values[0], &grads[0], &means[0], &squares[0], count)
	return count
}

//go:noescape
func addRowsAVX2(m, b []float64, terms []Term, columns int, to, from uintptr) (left int)

//go:noescape
func adamAVX2(a *Adam, values, grads, means, squares *float64, count int)
