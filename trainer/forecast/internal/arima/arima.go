// Package arima fits ARIMA models by exact maximum likelihood, again and again
// as a window slides.
package arima

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/model/matrix"
)

const (
	coldIterations = 50
	warmIterations = 5    // the window has moved by one value
	tolerance      = 0.01 // a gain of log-likelihood that ends a fit
	firstDamping   = 1e-3
)

// Fitter is the room to fit models of one order in.
type Fitter struct {
	p, d, q int
	filter  *filter

	values, residuals, tried []float64
	slopes                   matrix.Matrix // of the residuals, a row for each parameter
	curvature, factor        matrix.Matrix
	gradient, trial          []float64
}

// NewFitter returns a fitter of ARIMA(p,d,q).
func NewFitter(p, d, q int) *Fitter {
	n := p + q
	if d == 0 {
		n++
	}
	return &Fitter{
		p: p, d: d, q: q, filter: newFilter(p, q),
		curvature: matrix.New(n, n), factor: matrix.New(n, n), gradient: make([]float64, n), trial: make([]float64, n),
	}
}

// Parameters returns how many a model has: AR, then MA, then, unless it takes
// differences, its mean, in standard deviations from the window's.
func (f *Fitter) Parameters() int { return len(f.trial) }

// Forecast fits the parameters to a window, starting from those of the last
// one, and returns the value that is some steps ahead. With restart it also
// starts from nothing, since the likelihood has many summits, which move.
func (f *Fitter) Forecast(parameters, window []float64, steps int, restart bool) float64 {
	f.values = append(f.values[:0], window...)
	ends := make([]float64, f.d) // the last value, the last difference, and so on
	for i := range ends {
		ends[i] = f.values[len(f.values)-1]
		for t := range len(f.values) - 1 {
			f.values[t] = f.values[t+1] - f.values[t]
		}
		f.values = f.values[:len(f.values)-1]
	}
	centre := 0.0
	if f.d == 0 {
		centre = stat.Mean(f.values, nil)
		floats.AddConst(-centre, f.values)
	}
	scale := floats.Norm(f.values, 2) / math.Sqrt(float64(len(f.values)))
	if scale > 0 {
		floats.Scale(1/scale, f.values)
		f.refit(parameters, restart)
	}
	f.run(&f.residuals, parameters)
	var value float64
	for range steps {
		value = centre + scale*(f.mean(parameters)+f.filter.next())
		for i := range slices.Backward(ends) {
			value += ends[i]
			ends[i] = value
		}
	}
	return value
}

func (f *Fitter) refit(parameters []float64, restart bool) {
	if len(parameters) == 0 {
		return
	}
	squares := f.climb(parameters, warmIterations)
	if restart || math.IsInf(squares, 1) {
		if fresh := make([]float64, len(parameters)); f.climb(fresh, coldIterations) < squares {
			copy(parameters, fresh)
		}
	}
}

func (f *Fitter) mean(parameters []float64) float64 {
	if f.d > 0 {
		return 0
	}
	return parameters[f.p+f.q]
}

func (f *Fitter) run(residuals *[]float64, parameters []float64) float64 {
	*residuals = slices.Grow((*residuals)[:0], len(f.values))[:len(f.values)]
	return f.filter.run(*residuals, f.values, parameters, f.mean(parameters))
}

// climb is the method of Levenberg and Marquardt. It returns the sum of squares.
func (f *Fitter) climb(parameters []float64, iterations int) float64 {
	squares, damping := f.run(&f.residuals, parameters), firstDamping
	for ; iterations > 0 && !math.IsInf(squares, 1); iterations-- {
		f.linearize(parameters)
		better := math.Inf(1)
		for ; !(better < squares); damping *= 8 {
			if damping > 1e3 {
				return squares
			}
			if f.propose(parameters, damping*squares) {
				better = f.runStationary(f.trial)
			}
		}
		damping /= 8 * 4
		copy(parameters, f.trial)
		f.residuals, f.tried = f.tried, f.residuals
		gained := float64(len(f.values)) / 2 * math.Log(squares/better) // of log-likelihood
		if squares = better; gained < tolerance {
			break
		}
	}
	return squares
}

// runStationary first draws in the roots of a trial that has crossed the unit
// circle. Periodic traffic has its best fit there, and the climb must go along it.
func (f *Fitter) runStationary(trial []float64) float64 {
	squares := f.run(&f.tried, trial)
	for pull := 1e-5; math.IsInf(squares, 1) && pull < 0.01; pull *= 4 {
		factor := 1.0
		for i := range f.p {
			factor *= 1 - pull
			trial[i] *= factor
		}
		squares = f.run(&f.tried, trial)
	}
	return squares
}

// linearize sets the gradient and curvature of the squares, from finite differences.
func (f *Fitter) linearize(parameters []float64) {
	const nudge = 1e-6
	if f.slopes.Columns != len(f.values) {
		f.slopes = matrix.New(len(parameters), len(f.values))
	}
	for i := range parameters {
		slopes := f.slopes.Row(i)
		copy(f.trial, parameters)
		if f.trial[i] += nudge; math.IsInf(f.run(&slopes, f.trial), 1) {
			copy(slopes, f.residuals)
		}
		floats.Sub(slopes, f.residuals)
		floats.Scale(1/nudge, slopes)
		f.gradient[i] = floats.Dot(slopes, f.residuals)
		for j := range i + 1 {
			f.curvature.Row(i)[j] = floats.Dot(slopes, f.slopes.Row(j))
		}
	}
}

// propose sets the trial, unless rounding has made the curvature singular.
func (f *Fitter) propose(parameters []float64, damping float64) bool {
	copy(f.factor.Values, f.curvature.Values)
	copy(f.trial, f.gradient)
	ok := f.factor.SolveRidge(damping, f.trial)
	floats.SubTo(f.trial, parameters, f.trial)
	return ok
}
