package autodiff

import "math"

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
	at := 0
	for _, p := range a.parameters {
		n := len(p.Grad)
		means, squares, values := a.state.Means[at:][:n], a.state.Squares[at:][:n], p.Value[:n]
		for j, grad := range p.Grad {
			if grad == 0 {
				continue
			}
			means[j] = meanMemory*means[j] + (1-meanMemory)*grad
			squares[j] = squareMemory*squares[j] + (1-squareMemory)*grad*grad
			values[j] = kept*values[j] - rate*means[j]/(math.Sqrt(squares[j])+epsilon)
		}
		clear(p.Grad)
		at += n
	}
}
