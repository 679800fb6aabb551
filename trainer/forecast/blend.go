package forecast

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/internal/matrix"
	"github.com/wiresum/wiresum/trainer/forecast/internal/kernelridge"
)

const (
	blendLags   = 13
	blendInputs = kernelridge.Views + blendLags
)

// blendRidge is how many examples the mean of the hints is worth.
var BlendRidge = 50.0

// blend is the second stage of Best: an online ridge regression of a port's
// value on its hints and its own lags, drawn towards the mean of the hints.
type blend struct {
	Examples   int      `json:"examples"`
	Means      packed   `json:"means"`      // of the inputs, and then of the outcome
	Covariance packed   `json:"covariance"` // of the same
	Error      float64  `json:"error"`      // the mean square of its own
	Waiting    []packed `json:"waiting"`    // for their outcomes: inputs, and then the forecast

	factor matrix.Matrix
}

func newBlend() *blend {
	const size = blendInputs + 1
	return &blend{Means: make(packed, size), Covariance: make(packed, size*size), factor: matrix.New(blendInputs, blendInputs)}
}

func (b *blend) covariance(i int) []float64 { return b.Covariance[i*len(b.Means):][:len(b.Means)] }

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
	return forecast
}

func (b *blend) learn(example []float64, outcome float64) {
	b.Examples++
	weight, miss := share(b.Examples), example[blendInputs]-outcome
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
	ridge := max(BlendRidge*share(b.Examples)*b.Error, 1e-12*b.covariance(blendInputs)[blendInputs])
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
