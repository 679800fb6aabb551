package matrix

import "golang.org/x/sys/cpu"

var hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// tilers are those that this processor has, the fastest first.
var tilers = func() (list []tiler) {
	if cpu.X86.HasAVX512F {
		list = append(list, tiler{64, true, stripAVX512}, tiler{32, false, wideTileAVX512}, tiler{16, false, tileAVX512})
	}
	if hasAVX2 {
		list = append(list, tiler{32, true, stripAVX2}, tiler{8, false, tileAVX2})
	}
	return list
}()

// logisticPrefix does logistic's work on the first values, and returns how many.
func logisticPrefix(values []float64, scale, shift float64) int {
	count := len(values) &^ 3
	if !hasAVX2 || count == 0 {
		return 0
	}
	logisticAVX2(&values[0], count, scale, shift)
	return count
}

//go:noescape
func tileAVX2(c, a, b *float64, depth, cRow, aRow, aDepth, bRow int)

//go:noescape
func tileAVX512(c, a, b *float64, depth, cRow, aRow, aDepth, bRow int)

//go:noescape
func wideTileAVX512(c, a, b *float64, depth, cRow, aRow, aDepth, bRow int)

//go:noescape
func stripAVX2(c, a, b *float64, depth, cRow, aRow, aDepth, bRow int)

//go:noescape
func stripAVX512(c, a, b *float64, depth, cRow, aRow, aDepth, bRow int)

//go:noescape
func logisticAVX2(values *float64, count int, scale, shift float64)
