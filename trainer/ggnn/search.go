package ggnn

import (
	"context"
	"math"
	"math/rand/v2"

	"github.com/wiresum/wiresum/model/ggnn"
)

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
	o.LearningRate, o.WeightDecay = pick(random, 0.001, 0.002, 0.004, 0.008), pick(random, 0, 0.05, 0.2)
	return o
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
