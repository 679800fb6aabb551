package ggnn

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/wiresum/wiresum/model/ggnn"
)

// Loss is what training makes small.
type Loss string

// The losses. Each is of the errors that an evaluation reports: relative for RTT and rate, and absolute for use.
const (
	Absolute Loss = "mae"
	Squared  Loss = "mse"
	Huber    Loss = "huber"
)

// of returns the loss of an error, and its slope.
func (l Loss) of(miss float64) (loss, slope float64) {
	const knee = 0.05
	switch {
	case l == Squared:
		return miss * miss, 2 * miss
	case l == Huber && math.Abs(miss) < knee:
		return (miss*miss/knee + knee) / 2, miss / knee
	}
	return math.Abs(miss), math.Copysign(1, miss)
}

// Options decide a training. The same options and examples give the same model on one kind of processor.
type Options struct {
	Shape        ggnn.Shape `json:"shape"`
	Seed         uint64     `json:"seed"`
	Epochs       int        `json:"epochs"`
	BatchSize    int        `json:"batch_size"` // topologies
	LearningRate float64    `json:"learning_rate"`
	RateFactor   float64    `json:"rate_factor"` // the share of it that is left at the end, along a cosine
	WeightDecay  float64    `json:"weight_decay"`
	Clip         float64    `json:"clip"`  // the longest gradient; 0 for no limit
	Split        float64    `json:"split"` // the share of examples to train on; the rest choose the best epoch
	Loss         Loss       `json:"loss"`
}

// DefaultOptions returns the options of the embedded model.
func DefaultOptions() Options {
	return Options{
		Shape: ggnn.Shape{
			Representation: ggnn.Interfaces, Cell: ggnn.GRU, Hidden: 32, Steps: 3, Layers: 1, LinearInput: true,
			Opening: 150_000,
		},
		Seed: 1, Epochs: 20, BatchSize: 16, LearningRate: 0.004, RateFactor: 0.01,
		WeightDecay: 0.05, Clip: 1, Split: 0.9, Loss: Absolute,
	}
}

// Validate reports the first thing that is wrong with the options.
func (o Options) Validate() error {
	within := func(x, most float64) bool { return x >= 0 && x <= most }
	switch {
	case o.Epochs < 1 || o.BatchSize < 1:
		return errors.New("the epochs and the batch size must be at least 1")
	case o.LearningRate == 0 || !within(o.LearningRate, 1) || !within(o.RateFactor, 1) || !within(o.WeightDecay, 1):
		return errors.New("the learning rate must be above 0, and it, its factor and the weight decay from 0 to 1")
	case !within(o.Clip, math.MaxFloat64):
		return fmt.Errorf("the gradient cannot be clipped at %v; 0 is no limit", o.Clip)
	case !(o.Split > 0 && o.Split < 1):
		return fmt.Errorf("the split is %v, and must lie between 0 and 1", o.Split)
	case o.Loss != Absolute && o.Loss != Squared && o.Loss != Huber:
		return fmt.Errorf("there is no loss %q: choose %s, %s or %s", o.Loss, Absolute, Squared, Huber)
	}
	return o.Shape.Validate()
}

// rate returns the learning rate after a share of the training.
func (o Options) rate(done float64) float64 {
	const warmUp = 0.02
	return o.LearningRate * min(1, (done+warmUp/10)/warmUp) * (o.RateFactor + (1-o.RateFactor)*(1+math.Cos(math.Pi*done))/2)
}

// Trial is one short training of a search.
type Trial struct {
	Options Options `json:"options"`
	Errors  Errors  `json:"errors"` // on the examples held out
}

// Search tries the given options and then random variations of them, each for a
// quarter of the epochs. It returns those that did best on the examples held
// out, which are the same in every trial.
func Search(ctx context.Context, examples []Example, given Options, trials int, tried func(Trial)) (Options, error) {
	random := rand.New(rand.NewPCG(given.Seed, math.MaxUint64))
	best, bestScore := given, math.Inf(1)
	for i := range trials {
		options := given
		if i > 0 {
			options = vary(given, random)
		}
		short := options
		short.Epochs = (options.Epochs + 3) / 4
		t, err := NewTraining(examples, short)
		if err == nil {
			err = t.Run(ctx, "", func(Errors) {})
		}
		if err != nil {
			return Options{}, err
		}
		tried(Trial{short, t.BestErrors})
		if score := t.BestErrors.score(); score < bestScore {
			best, bestScore = options, score
		}
	}
	return best, nil
}

func vary(o Options, random *rand.Rand) Options {
	o.Shape.Cell = pick(random, ggnn.GRU, ggnn.LSTM, ggnn.Residual)
	o.Shape.Hidden, o.Shape.Steps = pick(random, 32, 48, 64), pick(random, 2, 3, 4, 6)
	if !o.Shape.LinearInput {
		o.Shape.Hidden = max(o.Shape.Hidden, len(o.Shape.Features()))
	}
	o.LearningRate, o.WeightDecay = pick(random, 0.001, 0.002, 0.004, 0.008), pick(random, 0, 0.05, 0.2)
	return o
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
