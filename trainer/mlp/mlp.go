// Package mlp trains the flow classifier: a network with one hidden layer,
// whose input is how often each event occurred in a flow so far.
package mlp

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

// maxHidden is below model.MaxUnits, since every flow keeps a sum for each of these units.
const maxHidden = 64

// Preset is a choice of features, activation and decision rule.
type Preset string

// The presets.
const (
	// Default is Sizes, and also reads the first bytes of a flow's first payloads.
	// It learns to reject foreign traffic from a recorded background.
	Default Preset = "default"
	// Sizes sees payload size, direction, transport and position. It is
	// trained for the sign activation and the margin rule, and its weights are
	// numbers of 1+2+13 bits, so the default compilation changes no verdict.
	Sizes Preset = "sizes"
	// Paper is the network of Pant et al.: 50 size bins, 8 tanh units, no
	// biases, and softmax with a threshold of 0.1.
	Paper Preset = "paper"
)

// Options are the choices of a training. The zero Options are the defaults.
type Options struct {
	Preset    Preset
	Hidden    int      // units
	Window    int      // packets
	Threshold *float64 // of the preset's decision rule
	Steps     int      // of gradient descent
	Ports     bool     // let the model see the lower of a flow's two ports
	Seed      uint64

	// Progress, if set, is called after every step.
	Progress func(done, total int)
}

const (
	defaultUnits  = 32
	manyClasses   = 24 // beyond which a model that reads payloads gets twice the units
	defaultMargin = 0.25
	defaultSteps  = 1500
	stepsPerClass = 60 // more, for a model that reads payloads
	// leastSettling is the settling margin of such a model until calibration raises it: odds of 20 to 1.
	leastSettling = 3

	paperUnits     = 8
	paperThreshold = 0.1
)

// learner is a model in training.
type learner interface {
	learn(progress float64)
	store()
}

// Train fits a model to data, in which every class must have a flow. Flows
// should keep a few windows of steps, so that training can also start in their
// middle. A class named "other" also learns to take flows that resemble none.
// A table gives a tanh network whose inputs are its columns.
// The same data and options give the same model on any number of cores.
func Train(ctx context.Context, data *traffic.Dataset, options Options) (*model.Model, error) {
	m, err := options.blankModel(data)
	if err != nil {
		return nil, err
	}
	if err := views.Check(data); err != nil {
		return nil, err
	}
	var n learner
	if data.Columns == nil {
		n, err = newNetwork(m, data, options.Seed)
	} else {
		n, err = newTableNetwork(m, data, options)
	}
	if err != nil {
		return nil, err
	}
	steps := cmp.Or(options.Steps, defaultSteps)
	if options.Steps == 0 && m.Decision.Reject {
		steps += stepsPerClass * len(m.Classes)
	}
	if net, ok := n.(*network); ok && net.head != nil {
		net.rate *= min(1, math.Sqrt(headFullRateSteps/float64(steps)))
	}
	if err := options.descend(ctx, n, steps); err != nil {
		return nil, err
	}
	return m, nil
}

// descend takes a learner through all its steps, and has it store the result.
func (o Options) descend(ctx context.Context, n learner, steps int) error {
	for step := range steps {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		n.learn(float64(step) / float64(steps))
		if o.Progress != nil {
			o.Progress(step+1, steps)
		}
	}
	n.store()
	return nil
}

// Validate finds the mistakes that Train would, before any data is read.
func (o Options) Validate() error {
	_, err := o.blankModel(&traffic.Dataset{Classes: []string{"a", "b"}})
	return err
}

// blankModel returns a valid model of the right shape, whose weights are zero.
func (o Options) blankModel(data *traffic.Dataset) (*model.Model, error) {
	m := &model.Model{Kind: model.MLP, Classes: slices.Clone(data.Classes), Window: cmp.Or(o.Window, model.DefaultWindow)}
	units, activation := cmp.Or(o.Hidden, defaultUnits), model.Sign
	switch cmp.Or(o.Preset, Default) {
	case Default, Sizes:
		m.Features, m.Decision = sizeFeatures(), model.Decision{Rule: model.Margin, Threshold: defaultMargin}
	case Paper:
		m.Features, m.Decision = traffic.PaperFeatures(), model.Decision{Rule: model.Softmax, Threshold: paperThreshold}
		units, activation, m.SignForTanh = cmp.Or(o.Hidden, paperUnits), model.Tanh, true
	default:
		return nil, fmt.Errorf("there is no preset %q; choose %s, %s or %s", o.Preset, Default, Sizes, Paper)
	}
	if o.Ports {
		m.Features = append(m.Features, portFeature(data))
	}
	if cmp.Or(o.Preset, Default) == Default && data.Columns == nil {
		m.Features, m.Decision.Reject, m.Decision.Settle = append(m.Features, headFeatures()...), true, leastSettling
		if o.Hidden == 0 && len(m.Classes) > manyClasses {
			units *= 2
		}
	}
	switch {
	case units < 1 || units > maxHidden:
		return nil, fmt.Errorf("%d hidden units; there must be 1 to %d", units, maxHidden)
	case o.Steps < 0:
		return nil, fmt.Errorf("%d steps; there must be at least one", o.Steps)
	case o.Threshold != nil:
		m.Decision.Threshold = *o.Threshold
	}
	m.Layers = []model.Layer{blankLayer(activation, m.Features.Inputs(), units), blankLayer(model.Identity, units, m.Outputs())}
	return m, m.Validate()
}

func blankLayer(activation model.Activation, inputs, outputs int) model.Layer {
	l := model.Layer{Activation: activation, Bias: make([]float64, outputs)}
	for range inputs {
		l.Weights = append(l.Weights, make([]float64, outputs))
	}
	return l
}
