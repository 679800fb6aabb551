// Package kernelridge forecasts every port from the recent past of all of them,
// by kernel ridge regression: what followed when the network last looked like
// this? The ports share one kernel matrix, so the cost is linear in their number.
package kernelridge

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// MaxRows is how many rows are remembered. The regression is rebuilt, with new
// scales and without its oldest rows, when it has doubled or grown by a stride.
const (
	MaxRows = 1024
	stride  = 256
)

// maxDeviation keeps a burst on one port from hiding all the others.
const maxDeviation = 5

// Views is how many forecasts a port gets: one by how the network came to be
// as it is, and one by how it looks now.
const Views = 2

// A kernel is 1 + exp(-sharpness·d), where d is the mean square distance of two pasts.
type kernel struct {
	memory    float64 // the weight of a row, relative to the one after it
	sharpness float64
	ridge     float64
}

var kernels = [Views]kernel{{memory: 0.85, sharpness: 0.25, ridge: 0.03}, {memory: 0.3, sharpness: 0.5, ridge: 0.1}}

// Regression is a function of its Rows and Built alone, which are all its state.
type Regression struct {
	Rows  [][]float64 // oldest first; NaN until a port's first value
	Built int         // the rows that the scales are from

	delay   int
	targets []int

	mean, deviation []float64
	points          [][]float64 // the rows, scaled, without the constant ports
	lengths         []float64   // their squares
	views           [Views]view
}

// A view holds the Cholesky factor L of its kernel matrix, which grows by a row
// at each step. A forecast is the newest row of L times L⁻¹·outcomes.
type view struct {
	kernel
	distances []float64 // from the newest point: to a past of mean values, then to each point
	factor    [][]float64
	solved    [][]float64 // for each target
}

// New returns a regression that forecasts the target columns some steps ahead,
// and goes on from the Rows and Built of another, if there are any.
func New(targets []int, delay int, rows [][]float64, built int) *Regression {
	r := &Regression{Rows: rows, Built: built, delay: delay, targets: targets}
	if len(rows) > 0 {
		r.rebuild()
	}
	return r
}

// Observe takes a row, in which NaN repeats the last value, and returns the forecasts of each target.
func (r *Regression) Observe(row []float64) [][Views]float64 {
	row = slices.Clone(row)
	for i, value := range row {
		if math.IsNaN(value) && len(r.Rows) > 0 {
			row[i] = r.Rows[len(r.Rows)-1][i]
		}
	}
	if r.Rows = append(r.Rows, row); len(r.Rows) >= r.Built+min(r.Built, stride) {
		r.Rows = slices.Delete(r.Rows, 0, max(0, len(r.Rows)-(MaxRows-stride)))
		r.Built = len(r.Rows)
		r.rebuild()
	} else {
		r.add(row)
	}
	forecasts := make([][Views]float64, len(r.targets))
	for v, view := range r.views {
		newest := view.factor[len(view.factor)-1]
		for i, solved := range view.solved {
			forecasts[i][v] = r.mean[r.targets[i]] + floats.Dot(newest[:len(solved)], solved)
		}
	}
	return forecasts
}

func (r *Regression) rebuild() {
	r.mean, r.deviation = make([]float64, len(r.Rows[0])), make([]float64, len(r.Rows[0]))
	var column []float64
	for i := range r.mean {
		column = column[:0]
		for _, row := range r.Rows[:r.Built] {
			if !math.IsNaN(row[i]) {
				column = append(column, row[i])
			}
		}
		if len(column) > 0 {
			r.mean[i] = column[0]
			if floats.Min(column) < floats.Max(column) {
				r.mean[i], r.deviation[i] = stat.PopMeanStdDev(column, nil)
			}
		}
	}
	r.points, r.lengths = nil, nil
	for v, kernel := range kernels {
		r.views[v] = view{kernel: kernel, distances: []float64{0}, solved: make([][]float64, len(r.targets))}
	}
	for _, row := range r.Rows {
		r.add(row)
	}
}

func (r *Regression) centred(row []float64, column int) float64 {
	if math.IsNaN(row[column]) {
		return 0
	}
	return row[column] - r.mean[column]
}

func (r *Regression) add(row []float64) {
	point := make([]float64, 0, len(row))
	for i, deviation := range r.deviation {
		if deviation > 0 {
			point = append(point, max(-maxDeviation, min(r.centred(row, i)/deviation, maxDeviation)))
		}
	}
	floats.Scale(1/math.Sqrt(float64(len(point))), point)
	length := floats.Dot(point, point)
	r.points, r.lengths = append(r.points, point), append(r.lengths, length)
	apart := append(make([]float64, 0, len(r.points)+1), length)
	for i, other := range r.points {
		apart = append(apart, length+r.lengths[i]-2*floats.Dot(point, other))
	}
	for v := range r.views {
		view := &r.views[v]
		view.extend(apart)
		// This row is the outcome of the point that is a delay old.
		if cause := len(r.points) - 1 - r.delay; cause >= 0 {
			factor := view.factor[cause]
			for i, solved := range view.solved {
				view.solved[i] = append(solved, (r.centred(row, r.targets[i])-floats.Dot(factor[:cause], solved))/factor[cause])
			}
		}
	}
}

// extend adds a point, given its squared distances to the mean and to each point, itself included.
func (v *view) extend(apart []float64) {
	n := len(v.factor)
	// Two pasts are as far apart as their last rows, and the pasts before those.
	v.distances = append(v.distances, 0)
	for i := range slices.Backward(v.distances) {
		v.distances[i] = (1-v.memory)*apart[i] + v.memory*v.distances[max(0, i-1)]
	}
	row := make([]float64, n+1)
	for i, earlier := range v.factor {
		row[i] = (1 + math.Exp(-v.sharpness*v.distances[i+1]) - floats.Dot(row[:i], earlier[:i])) / earlier[i]
	}
	row[n] = math.Sqrt(2 + v.ridge - floats.Dot(row, row))
	v.factor = append(v.factor, row)
}
