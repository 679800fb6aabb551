package forecast

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/matrix"
	"github.com/wiresum/wiresum/trainer/forecast/internal/kernelridge"
)

const (
	blendLags   = 13
	blendInputs = kernelridge.Views + blendLags
	// blendRidge is how many examples the mean of the hints is worth.
	blendRidge = 50
	// An example that is missed by more than outlier times the usual error counts
	// for less, once settled examples have shown what is usual.
	outlier, settled = 4, 30
	// recentSteps is about how long it remembers whether it beats the last value.
	recentSteps = 30
)

// blend is the second stage of Best: an online ridge regression of a port's
// value on its hints and its own lags, drawn towards the mean of the hints.
type blend struct {
	Examples   int      `json:"examples"`
	Means      packed   `json:"means"`          // of the inputs, and then of the outcome
	Covariance packed   `json:"covariance"`     // of the same
	Error      float64  `json:"error"`          // the mean square of its own
	Recent     float64  `json:"recent_error"`   // the same of late,
	Baseline   float64  `json:"baseline_error"` // and that of the last value
	Waiting    []packed `json:"waiting"`        // for their outcomes: inputs, and then the forecast

	factor matrix.Matrix
}

func newBlend() *blend {
	const size = blendInputs + 1
	return &blend{Means: make(packed, size), Covariance: make(packed, size*size), factor: matrix.New(blendInputs, blendInputs)}
}

func (b *blend) covariance(i int) []float64 { return b.Covariance[i*len(b.Means):][:len(b.Means)] }

func (b *blend) variance() float64 { return b.Covariance[len(b.Covariance)-1] } // of the outcome

// step learns from the port's newest value, if it was measured, and forecasts.
func (b *blend) step(p *port, delay int, from hints, measured bool) float64 {
	if len(b.Waiting) == delay && measured {
		b.learn(b.Waiting[0], p.last(1))
	}
	inputs := append(make(packed, 0, blendInputs+1), from[:]...)
	for lag := range blendLags {
		inputs = append(inputs, p.last(min(1+lag, len(p.Recent))))
	}
	forecast := b.forecast(inputs)
	b.Waiting = push(b.Waiting, append(inputs, forecast), delay)
	// After a change of regime the last value does better, until the weights catch up.
	if b.Recent > b.Baseline {
		trust := square(b.Baseline / b.Recent)
		return trust*forecast + (1-trust)*p.last(1)
	}
	return forecast
}

func square(x float64) float64 { return x * x }

func (b *blend) learn(example []float64, outcome float64) {
	b.Examples++
	weight, miss := share(b.Examples), example[blendInputs]-outcome
	b.Recent += (miss*miss - b.Recent) / recentSteps
	b.Baseline += (square(example[kernelridge.Views]-outcome) - b.Baseline) / recentSteps
	// Without noise, every first miss would be an outlier for good.
	if limit := outlier * outlier * max(b.Error, 1e-4*b.variance()); b.Examples > settled && miss*miss > limit && limit > 0 {
		weight *= limit / (miss * miss)
	}
	b.Error += weight * (miss*miss - b.Error)
	deviations := slices.Clone(example)
	deviations[blendInputs] = outcome
	floats.Sub(deviations, b.Means)
	floats.AddScaled(b.Means, weight, deviations)
	for i, deviation := range deviations {
		floats.AddScaled(b.covariance(i), weight*deviation, deviations)
	}
	floats.Scale(1-weight, b.Covariance)
}

func (b *blend) forecast(inputs []float64) float64 {
	if b.Examples == 0 {
		return inputs[kernelridge.Views]
	}
	// A series without noise still needs a ridge that outweighs rounding.
	ridge := max(blendRidge*share(b.Examples)*b.Error, 1e-12*b.variance())
	weights := slices.Clone(b.covariance(blendInputs)[:blendInputs])
	floats.AddConst(ridge/kernelridge.Views, weights[:kernelridge.Views])
	for i := range blendInputs {
		copy(b.factor.Row(i), b.covariance(i))
	}
	if !b.factor.SolveRidge(ridge, weights) {
		return inputs[kernelridge.Views]
	}
	forecast := b.Means[blendInputs]
	for i, weight := range weights {
		forecast += weight * (inputs[i] - b.Means[i])
	}
	return forecast
}
