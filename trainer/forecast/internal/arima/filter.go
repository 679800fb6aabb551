package arima

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// maxVariance, in units of the noise's, keeps a model so far from a unit root
// that the filter's differences still have digits.
const maxVariance = 1e7

// filter is the Kalman filter of a stationary ARMA process, in the form of
// Morf, Sidhu and Kailath, which updates vectors instead of a covariance matrix.
// Its vectors have a spare zero at the end, so that they can be shifted.
type filter struct {
	p, q                    int
	ar, state, gain, change []float64
	reflected               [][]float64 // the autoregression of each lower order
	arCovariance, ma, gamma []float64
}

func newFilter(p, q int) *filter {
	size := max(p, q) + 1
	vector := func() []float64 { return make([]float64, size) }
	f := &filter{
		p: p, q: q, ar: vector(), state: vector(), gain: vector(), change: vector(), gamma: vector(),
		arCovariance: make([]float64, size+q), ma: make([]float64, q+1),
	}
	for order := range p + 1 {
		f.reflected = append(f.reflected, make([]float64, order))
	}
	return f
}

// autoregress finds the autocovariances of the AR part, by running Levinson's
// recursion down and up again. It reports whether that part is stationary.
func (f *filter) autoregress() bool {
	copy(f.reflected[f.p], f.ar)
	variance := 1.0
	for order := f.p; order > 0; order-- {
		higher := f.reflected[order]
		last := higher[order-1]
		left := 1 - last*last
		if variance /= left; !(left > 0 && variance < maxVariance) {
			return false
		}
		for i := range order - 1 {
			f.reflected[order-1][i] = (higher[i] + last*higher[order-2-i]) / left
		}
	}
	f.arCovariance[0] = variance
	for lag := 1; lag < len(f.arCovariance); lag++ {
		sum := 0.0
		for i, weight := range f.reflected[min(lag, f.p)] {
			sum += weight * f.arCovariance[lag-1-i]
		}
		f.arCovariance[lag] = sum
	}
	return true
}

// start sets the filter to the process's stationary distribution.
func (f *filter) start(coefficients []float64) bool {
	copy(f.ar, coefficients[:f.p])
	f.ma[0] = 1
	copy(f.ma[1:], coefficients[f.p:])
	if !f.autoregress() {
		return false
	}
	clear(f.gamma)
	for shift := -f.q; shift <= f.q; shift++ {
		distance := max(shift, -shift)
		weight := floats.Dot(f.ma[distance:], f.ma[:f.q+1-distance])
		for lag := range f.gamma {
			f.gamma[lag] += weight * f.arCovariance[max(lag+shift, -lag-shift)]
		}
	}
	for i := range len(f.gain) - 1 {
		f.gain[i] = f.gamma[i+1]
		for j := range i {
			f.gain[i] -= f.ar[j] * f.gamma[i-j]
		}
	}
	copy(f.change, f.gain)
	clear(f.state)
	return true
}

// run sets residuals whose sum of squares is least where the exact likelihood
// is greatest, and returns that sum. It is infinite for a model that cannot be.
func (f *filter) run(residuals, values, coefficients []float64, mean float64) float64 {
	if !f.start(coefficients) {
		return math.Inf(1)
	}
	size := len(f.ar) - 1
	ar, gain, state, change := f.ar[:size], f.gain[:size], f.state[:size+1], f.change[:size+1]
	variance, product, logarithm := f.gamma[0], 1.0, 0.0
	for t, value := range values {
		predicted, first, precision := state[0], change[0], 1/variance
		residuals[t] = (value - mean - predicted) * math.Sqrt(precision)
		surprise, reflection := (value-mean-predicted)*precision, first*precision
		for i, weight := range ar {
			shifted, g := change[i+1]+weight*first, gain[i]
			state[i] = state[i+1] + weight*predicted + g*surprise
			change[i], gain[i] = shifted-reflection*g, g-reflection*shifted
		}
		if product *= variance; product > 1e100 {
			logarithm, product = logarithm+math.Log(product), 1
		}
		variance -= first * reflection
	}
	floats.Scale(math.Exp((logarithm+math.Log(product))/float64(2*len(values))), residuals)
	if sum := floats.Dot(residuals, residuals); !math.IsNaN(sum) {
		return sum
	}
	return math.Inf(1)
}

// next returns the forecast that follows a run, less the mean, and moves on by a step.
func (f *filter) next() float64 {
	predicted := f.state[0]
	for i := range len(f.state) - 1 {
		f.state[i] = f.state[i+1] + f.ar[i]*predicted
	}
	return predicted
}
