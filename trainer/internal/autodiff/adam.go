package autodiff

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/matrix"
)

// The constants that Kingma and Ba recommend.
const (
	meanMemory   = 0.9
	squareMemory = 0.999
	epsilon      = 1e-8
)

// Adam is the optimizer of Kingma and Ba, with decoupled weight decay. It is
// lazy: an element without a gradient, such as a row that no example of the
// batch summed, is left as it is.
type Adam struct {
	parameters []*Tensor
	decay      float64
	state      AdamState // with the moments of one parameter after another
}

// NewAdam returns an optimizer that, besides following the gradient, shrinks
// the parameters by decay times the rate at every step.
func NewAdam(decay float64, parameters ...*Tensor) *Adam {
	size := 0
	for _, p := range parameters {
		size += len(p.Value)
	}
	return &Adam{parameters, decay, AdamState{Means: make([]float64, size), Squares: make([]float64, size)}}
}

// Step moves the parameters against their gradients, and clears those.
func (a *Adam) Step(rate float64) {
	a.state.Steps++
	kept := 1 - rate*a.decay
	// The moments start at zero, which makes them too small at first.
	rate *= math.Sqrt(1-math.Pow(squareMemory, a.state.Steps)) / (1 - math.Pow(meanMemory, a.state.Steps))
	factors, at := matrix.Adam{
		MeanKept: meanMemory, MeanNew: 1 - meanMemory, SquareKept: squareMemory, SquareNew: 1 - squareMemory,
		ValueKept: kept, Rate: rate, Epsilon: epsilon,
	}, 0
	for _, p := range a.parameters {
		factors.Step(p.Value, p.Grad, a.state.Means[at:], a.state.Squares[at:])
		at += len(p.Grad)
	}
}

// AdamState is what an optimizer needs to go on where another stopped.
type AdamState struct {
	Steps   float64   `json:"steps"`
	Means   []float64 `json:"means"`
	Squares []float64 `json:"squares"`
}

// State returns the optimizer's state, which is valid until the next step.
func (a *Adam) State() AdamState { return a.state }

// Restore takes over the state of an optimizer of the same parameters.
func (a *Adam) Restore(state AdamState) error {
	size := len(a.state.Means)
	if len(state.Means) != size || len(state.Squares) != size || state.Steps < 0 || floats.Min(state.Squares) < 0 {
		return errors.New("the optimizer's state does not fit the weights")
	}
	a.state = state
	return nil
}

// Clip shrinks the gradients, if need be, so that together their length is at most limit.
func (a *Adam) Clip(limit float64) {
	square := 0.0
	for _, p := range a.parameters {
		square += floats.Dot(p.Grad, p.Grad)
	}
	if length := math.Sqrt(square); length > limit {
		for _, p := range a.parameters {
			floats.Scale(limit/length, p.Grad)
		}
	}
}
