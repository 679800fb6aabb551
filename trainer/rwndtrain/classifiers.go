package rwndtrain

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
	"github.com/wiresum/wiresum/trainer/internal/trees"
)

type example struct {
	inputs      [rwnd.Inputs]float64
	rule, label rwnd.Load
}

// examplesOf labels each observation with the load so many intervals later.
func examplesOf(runs [][]Observation, ahead int) (examples []example) {
	for _, run := range runs {
		for i := range len(run) - ahead {
			examples = append(examples, example{run[i].Inputs(), run[i].Rule(), run[i+ahead].Rule()})
		}
	}
	return examples
}

var errNoExamples = errors.New("the runs are too short to learn from")

func trainForest(ctx context.Context, examples []example, seed uint64) (forest rwnd.Forest, err error) {
	if len(examples) == 0 {
		return nil, errNoExamples
	}
	data := trees.Data{Classes: rwnd.Loads}
	for i := range examples {
		data.Rows, data.Labels = append(data.Rows, examples[i].inputs[:]), append(data.Labels, int(examples[i].label))
	}
	grown, err := trees.Train(ctx, data, trees.Options{Trees: 21, Depth: 10, Leaves: 48, Inputs: 6, Seed: seed})
	for _, tree := range grown {
		branch := func(b model.Branch) model.Branch {
			if leaf, ok := b.Leaf(); ok {
				return model.ToLeaf(floats.MaxIdx(tree.Leaves[leaf]))
			}
			return b
		}
		var t rwnd.Tree
		if len(tree.Nodes) == 0 {
			tree.Nodes = []model.NodeOf[float64]{{Below: ^0, Above: ^0}}
		}
		for _, n := range tree.Nodes {
			t.Inputs, t.Thresholds = append(t.Inputs, n.Input), append(t.Thresholds, n.Threshold)
			t.Below, t.Above = append(t.Below, branch(n.Below)), append(t.Above, branch(n.Above))
		}
		forest = append(forest, t)
	}
	return forest, err
}

type classifier func(*example) rwnd.Load

// standardizer returns a function that squeezes the inputs' tails, and gives
// each a mean of 0 and a deviation of 1.
func standardizer(examples []example) func(*example) []float64 {
	var means, deviations [rwnd.Inputs]float64
	column := make([]float64, len(examples))
	for input := range means {
		for i := range examples {
			column[i] = math.Asinh(examples[i].inputs[input])
		}
		means[input], deviations[input] = stat.PopMeanStdDev(column, nil)
	}
	return func(e *example) []float64 {
		row := make([]float64, rwnd.Inputs)
		for i := range row {
			row[i] = (math.Asinh(e.inputs[i]) - means[i]) / max(deviations[i], 1e-3)
		}
		return row
	}
}

func trainMLP(examples []example, random *rand.Rand) classifier {
	const hidden, batch, steps, rate = 32, 64, 3000, 0.01
	standardize := standardizer(examples)
	layer := func(rows, columns int) (weights, bias *autodiff.Tensor) {
		weights = autodiff.NewTensor(rows, columns)
		for i := range weights.Value {
			weights.Value[i] = random.NormFloat64() / math.Sqrt(float64(rows))
		}
		return weights, autodiff.NewTensor(1, columns)
	}
	w1, b1 := layer(rwnd.Inputs, hidden)
	w2, b2 := layer(hidden, rwnd.Loads)
	var tape autodiff.Tape
	scores := func(x *autodiff.Tensor) *autodiff.Tensor {
		return tape.Affine(tape.Tanh(tape.Affine(x, w1, b1)), w2, b2)
	}
	adam, labels := autodiff.NewAdam(0, w1, b1, w2, b2), make([]int, batch)
	for step := range steps {
		tape.Reset()
		x := tape.Zeros(batch, rwnd.Inputs)
		for i := range labels {
			e := &examples[random.IntN(len(examples))]
			copy(x.Row(i), standardize(e))
			labels[i] = int(e.label)
		}
		tape.Backward(tape.CrossEntropy(scores(x), labels))
		adam.Step(rate * (1 - float64(step)/steps))
	}
	return func(e *example) rwnd.Load {
		tape.Reset()
		x := tape.Zeros(1, rwnd.Inputs)
		copy(x.Value, standardize(e))
		return rwnd.Load(floats.MaxIdx(scores(x).Value))
	}
}

// trainSVM fits one machine with a Gaussian kernel for each load against the
// rest, by coordinate descent on the dual. Its cost is quadratic, so it takes a sample.
func trainSVM(examples []example, random *rand.Rand) classifier {
	const sample, passes, penalty = 2000, 30, 10
	type vector struct {
		row     []float64
		label   rwnd.Load
		weights [rwnd.Loads]float64
	}
	kernel := func(a, b []float64) float64 {
		var distance float64
		for i := range a {
			distance += (a[i] - b[i]) * (a[i] - b[i])
		}
		return math.Exp(-distance/rwnd.Inputs) + 1 // the 1 stands for a bias
	}
	standardize := standardizer(examples)
	var vectors []vector
	for _, i := range random.Perm(len(examples))[:min(sample, len(examples))] {
		vectors = append(vectors, vector{row: standardize(&examples[i]), label: examples[i].label})
	}
	gram := make([][]float64, len(vectors))
	for i := range vectors {
		for j := range vectors {
			gram[i] = append(gram[i], kernel(vectors[i].row, vectors[j].row))
		}
	}
	for load := range rwnd.Load(rwnd.Loads) {
		outputs := make([]float64, len(vectors))
		for turn := range passes * len(vectors) {
			i, sign := turn%len(vectors), -1.0
			if vectors[i].label == load {
				sign = 1
			}
			old := vectors[i].weights[load]
			if weight := sign * min(max(sign*(old+(sign-outputs[i])/gram[i][i]), 0), penalty); weight != old {
				vectors[i].weights[load] = weight
				floats.AddScaled(outputs, weight-old, gram[i])
			}
		}
	}
	vectors = slices.DeleteFunc(vectors, func(v vector) bool { return v.weights == [rwnd.Loads]float64{} })
	return func(e *example) rwnd.Load {
		var scores [rwnd.Loads]float64
		row := standardize(e)
		for i := range vectors {
			floats.AddScaled(scores[:], kernel(row, vectors[i].row), vectors[i].weights[:])
		}
		return rwnd.Load(floats.MaxIdx(scores[:]))
	}
}

// Comparison is how well classifiers name a port's load in runs that they never saw.
type Comparison struct {
	Intervals int             `json:"intervals"` // that were tested
	Loads     [rwnd.Loads]int `json:"loads"`     // how many were Low, Medium, High and Congested
	Scores    []Score         `json:"classifiers"`
}

// Score is one classifier's part of a Comparison. The rule defines the present
// load, and for the next interval it assumes no change.
type Score struct {
	Name        string  `json:"name"`
	Now         float64 `json:"accuracy"`
	Next        float64 `json:"next_accuracy"`
	Nanoseconds float64 `json:"nanoseconds"` // for one port
}

// Compare trains on the first run, the third and so on, and tests on the others.
func Compare(ctx context.Context, runs [][]Observation, seed uint64) (*Comparison, error) {
	var halves [2][][]Observation
	for i, run := range runs {
		halves[i%2] = append(halves[i%2], run)
	}
	c := &Comparison{Scores: []Score{{Name: "rule"}, {Name: "forest"}, {Name: "mlp"}, {Name: "svm"}}}
	random := rand.New(rand.NewPCG(seed, 4))
	for _, ahead := range []int{1, 0} {
		train, test := examplesOf(halves[0], ahead), examplesOf(halves[1], ahead)
		if len(test) == 0 {
			return nil, errors.New("a comparison needs two runs, of two intervals or more")
		}
		forest, err := trainForest(ctx, train, seed)
		if err != nil {
			return nil, err
		}
		for i, classify := range []classifier{
			func(e *example) rwnd.Load { return e.rule },
			func(e *example) rwnd.Load { return forest.Classify(&e.inputs) },
			trainMLP(train, random), trainSVM(train, random),
		} {
			began, score := time.Now(), &c.Scores[i]
			if share := accuracy(classify, test); ahead > 0 {
				score.Next = share
			} else {
				score.Now, score.Nanoseconds = share, float64(time.Since(began))/float64(len(test))
			}
		}
	}
	for _, e := range examplesOf(halves[1], 0) {
		c.Intervals++
		c.Loads[e.label]++
	}
	return c, ctx.Err()
}

func accuracy(classify classifier, test []example) float64 {
	right := 0
	for i := range test {
		if classify(&test[i]) == test[i].label {
			right++
		}
	}
	return float64(right) / float64(len(test))
}
