//go:build !amd64

package matrix

var tilers []tiler

func logisticPrefix([]float64, float64, float64) int { return 0 }

func addRowsFast(Matrix, []Term, Matrix, bool) bool { return false }

func adamPrefix(_ *Adam, _, _, _, _ []float64) int { return 0 }
