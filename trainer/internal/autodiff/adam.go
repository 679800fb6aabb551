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
	moments    [][]moment
	decay      float64
	steps      float64
}

type moment struct{ mean, square float64 }

// NewAdam returns an optimizer that, besides following the gradient, shrinks
// the parameters by decay times the rate at every step.
func NewAdam(decay float64, parameters ...*Tensor) *Adam {
	a := &Adam{parameters: parameters, decay: decay}
	for _, p := range parameters {
		a.moments = append(a.moments, make([]moment, len(p.Value)))
	}
	return a
}

// Step moves the parameters against their gradients, and clears those.
func (a *Adam) Step(rate float64) {
	a.steps++
	kept := 1 - rate*a.decay
	// The moments start at zero, which makes them too small at first.
	rate *= math.Sqrt(1-math.Pow(squareMemory, a.steps)) / (1 - math.Pow(meanMemory, a.steps))
	for i, p := range a.parameters {
		moments, values := a.moments[i][:len(p.Grad)], p.Value[:len(p.Grad)]
		for j, grad := range p.Grad {
			if grad == 0 {
				continue
			}
			m := &moments[j]
			m.mean = meanMemory*m.mean + (1-meanMemory)*grad
			m.square = squareMemory*m.square + (1-squareMemory)*grad*grad
			values[j] = kept*values[j] - rate*m.mean/(math.Sqrt(m.square)+epsilon)
		}
		clear(p.Grad)
	}
}
