//go:build !amd64

package matrix

var tilers []tiler

func logisticPrefix([]float64, float64, float64) int { return 0 }
