package autodiff

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
)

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
