package forecast

import (
	"context"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/lstm"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
)

const (
	batchSize   = 8 // offline
	maxGradient = 5
	// averagedSteps is about how many steps' weights a forecast uses the mean of.
	// Each step follows one noisy example, and the mean takes that noise out.
	averagedSteps = 32
)

// adaptive is ADP-LSTM: trained on a port's first values, and then tuned on each new one.
type adaptive struct {
	model      lstm.Model // with the averaged weights
	program    *dataflow.Program
	parameters []*autodiff.Tensor
	adam       *autodiff.Adam
	tape       autodiff.Tape
}

func untrained(o *Options, random *rand.Rand) *adaptive {
	a := &adaptive{program: o.Program()}
	a.model = lstm.Model{Shape: o.Shape, Weights: autodiff.InitialWeights(a.program, random)}
	a.parameters = autodiff.Parameters(a.program, a.model.Weights.Clone())
	a.adam = autodiff.NewAdam(0, a.parameters...)
	return a
}

// newAdaptive trains offline, on all that the port remembers.
func newAdaptive(ctx context.Context, o *Options, p *port) *adaptive {
	random := rand.New(rand.NewPCG(o.Seed, 0))
	a := untrained(o, random)
	a.model.Scale = p.Seen.scale()
	var examples [][]float64
	for end := o.Lags + 1; end <= len(p.Recent); end++ {
		examples = append(examples, p.Recent[:end])
	}
	for epoch := 0; epoch < o.Epochs && ctx.Err() == nil; epoch++ {
		random.Shuffle(len(examples), func(i, j int) { examples[i], examples[j] = examples[j], examples[i] })
		for batch := range slices.Chunk(examples, batchSize) {
			a.learn(o.LearningRate, batch...)
		}
	}
	a.average(1)
	a.tape = autodiff.Tape{} // from now on it needs room for one example only
	return a
}

func (a *adaptive) tune(o *Options, p *port, measured bool) {
	if a.model.Scale = p.Seen.scale(); measured {
		a.learn(o.LearningRate, p.Recent)
		a.average(1.0 / averagedSteps)
	}
}

// average moves the model's weights a share of the way to those being learnt.
func (a *adaptive) average(share float64) {
	for i, parameter := range a.parameters {
		mean := a.averaged(i)
		floats.Scale(1-share, mean)
		floats.AddScaled(mean, share, parameter.Value)
	}
}

func (a *adaptive) averaged(parameter int) []float64 {
	return a.model.Weights[a.program.Parameters[parameter].Name].Values
}

// learn takes a step towards forecasting the last value of each example.
func (a *adaptive) learn(rate float64, examples ...[]float64) {
	windows := make([][]float64, len(examples))
	for i, example := range examples {
		windows[i] = example[:len(example)-1]
	}
	a.tape.Reset()
	outputs := a.tape.Run(a.program, a.parameters, a.model.Inputs(windows...), nil)
	a.tape.Backward(a.tape.Loss(outputs, func(_, i int, output float64) (loss, slope float64) {
		miss := output - a.model.Scale.In(examples[i][len(windows[i])])
		return miss * miss / float64(len(examples)), 2 * miss / float64(len(examples))
	}))
	a.adam.Clip(maxGradient)
	a.adam.Step(rate)
}

// forecast fills the steps of the delay with forecasts. They are made afresh
// from the newest values, and bounded, so that an error cannot feed on itself.
func (a *adaptive) forecast(recent []float64, delay int) float64 {
	window := slices.Clone(recent[len(recent)-a.model.Shape.Lags:])
	for range delay {
		output := a.program.Run(a.model.Weights, a.model.Inputs(window))[0]
		window = append(window, a.model.Scale.Out(output.Values[0]))
	}
	return window[len(window)-1]
}
