package mlp

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
)

const tableRate = 0.02

// tableNetwork is a tanh network in training on the rows of a table, which has
// no packets to make views of. It sees each column with mean 0 and deviation 1.
type tableNetwork struct {
	model           *model.Model
	data            *traffic.Dataset
	random          *rand.Rand
	mean, deviation []float64

	weights, biases [2]*autodiff.Tensor
	optimizer       *autodiff.Adam
	tape            autodiff.Tape
}

// newTableNetwork gives a blank model the table's columns for its inputs.
func newTableNetwork(m *model.Model, data *traffic.Dataset, options Options) (*tableNetwork, error) {
	if cmp.Or(options.Preset, Default) != Default || options.Ports {
		return nil, errors.New("a preset and ports choose features, and a table brings its own")
	}
	m.Features, m.Statistics = nil, data.Columns
	m.Layers[0] = blankLayer(model.Tanh, len(data.Columns), len(m.Layers[0].Bias))
	if err := m.Validate(); err != nil {
		return nil, err
	}
	n := &tableNetwork{model: m, data: data, random: rand.New(rand.NewPCG(options.Seed, 0))}
	column := make([]float64, len(data.Samples))
	for input := range data.Columns {
		for i, sample := range data.Samples {
			column[i] = float64(sample.Values[input])
		}
		mean, deviation := stat.PopMeanStdDev(column, nil)
		n.mean, n.deviation = append(n.mean, mean), append(n.deviation, max(deviation, 1))
	}
	for i, layer := range m.Layers {
		n.weights[i], n.biases[i] = autodiff.NewTensor(len(layer.Weights), len(layer.Bias)), autodiff.NewTensor(1, len(layer.Bias))
		for j := range n.weights[i].Value {
			n.weights[i].Value[j] = initialScale * n.random.NormFloat64()
		}
	}
	n.optimizer = autodiff.NewAdam(weightDecay, n.weights[0], n.biases[0], n.weights[1], n.biases[1])
	return n, nil
}

func (n *tableNetwork) learn(progress float64) {
	t := &n.tape
	t.Reset()
	batch, classes := t.Zeros(batchSize, len(n.mean)), make([]int, batchSize)
	for i := range classes {
		sample, row := &n.data.Samples[n.random.IntN(len(n.data.Samples))], batch.Row(i)
		for input, value := range sample.Values {
			row[input] = (float64(value) - n.mean[input]) / n.deviation[input]
		}
		classes[i] = sample.Class
	}
	activated := t.Tanh(t.Affine(batch, n.weights[0], n.biases[0]))
	t.Backward(t.CrossEntropy(t.Affine(activated, n.weights[1], n.biases[1]), classes))
	n.optimizer.Step(annealed(tableRate, progress))
}

func annealed(peak, progress float64) float64 { return peak * (1 + math.Cos(math.Pi*progress)) / 2 }

// store folds the standardization into the first layer.
func (n *tableNetwork) store() {
	for i, layer := range n.model.Layers {
		copy(layer.Bias, n.biases[i].Value)
		for input, row := range layer.Weights {
			copy(row, n.weights[i].Row(input))
		}
	}
	hidden := n.model.Layers[0]
	for input, row := range hidden.Weights {
		floats.Scale(1/n.deviation[input], row)
		floats.AddScaled(hidden.Bias, -n.mean[input], row)
	}
}
