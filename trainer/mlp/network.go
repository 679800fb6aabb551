package mlp

import (
	"math"
	"math/rand/v2"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

const (
	batchSize    = 256
	peakRate     = 0.03
	weightDecay  = 0.05
	unitDropout  = 0.05
	initialScale = 0.15

	// Between these shares of the training, tanh turns into the sign.
	hardenFrom = 0.3
	hardenTo   = 0.8
)

// The default format of the compiler, 1+2+13 bits.
const (
	weightStep    = 1.0 / (1 << 13)
	largestWeight = 4 - weightStep
)

// network is a model in training.
type network struct {
	model   *model.Model
	forSign bool
	random  *rand.Rand
	sampler *views.Sampler
	index   eventIndex

	basis                      *basis
	hidden, output, outputBias *autodiff.Tensor
	optimizer                  *autodiff.Adam

	tape    autodiff.Tape
	counts  autodiff.Sparse // of the batch: a row per view, a column per input
	classes []int           // of the batch
	events  []int
}

func newNetwork(m *model.Model, data *traffic.Dataset, seed uint64) *network {
	random := rand.New(rand.NewPCG(seed, 0))
	n := &network{
		model: m, forSign: m.Layers[0].Activation == model.Sign,
		random: random, sampler: views.NewSampler(data, m.Window, random), index: newEventIndex(m.Features),
	}
	if n.forSign {
		n.basis = smoothBasis(m.Features)
	} else {
		n.basis, n.sampler.AsRecorded = plainBasis(m.Features), true // as in the paper
	}
	// The hidden bias is the row of one more input, which every flow has once.
	n.basis.addFreeRow()

	units, classes := len(m.Layers[0].Bias), len(m.Classes)
	n.hidden, n.output, n.outputBias = autodiff.NewTensor(n.basis.parameters, units), autodiff.NewTensor(units, classes), autodiff.NewTensor(1, classes)
	parameters := []*autodiff.Tensor{n.hidden, n.output}
	for _, p := range parameters {
		for i := range p.Value {
			p.Value[i] = initialScale * random.NormFloat64()
		}
	}
	clear(n.hidden.Row(n.hidden.Rows - 1)) // the bias, which the paper's network never moves
	if n.forSign {
		parameters = append(parameters, n.outputBias)
	}
	n.optimizer = autodiff.NewAdam(weightDecay, parameters...)
	return n
}

// learn takes one step, at some share of the way through the training.
func (n *network) learn(progress float64) {
	n.drawBatch()
	t := &n.tape
	t.Reset()
	activated := t.Tanh(t.SumRows(&n.counts, t.SumRows(&n.basis.Sparse, n.hidden)))
	if n.forSign {
		hardness := min(max((progress-hardenFrom)/(hardenTo-hardenFrom), 0), 1)
		activated = n.dropUnits(t.Harden(activated, hardness))
	}
	t.Backward(t.CrossEntropy(t.Affine(activated, n.output, n.outputBias), n.classes))
	n.optimizer.Step(annealed(peakRate, progress))
	clip(n.output.Value)
	clip(n.outputBias.Value)
}

func (n *network) drawBatch() {
	n.counts.Reset()
	n.classes = n.classes[:0]
	biasInput := n.model.Features.Inputs()
	for range batchSize {
		class, view := n.sampler.Next()
		n.classes, n.events = append(n.classes, class), n.events[:0]
		for i := range view {
			n.events = n.index.appendEvents(n.events, &view[i])
		}
		weight := 1.0
		if n.forSign {
			// The sign ignores a positive factor. This one keeps long flows
			// from saturating the tanh that stands in for it.
			weight = 1 / math.Sqrt(float64(len(view)))
			n.counts.Add(biasInput, weight)
		}
		for _, event := range n.events {
			n.counts.Add(event, weight)
		}
		n.counts.EndRow()
	}
}

// dropUnits silences units at random, so that no verdict hangs on one sign.
func (n *network) dropUnits(activated *autodiff.Tensor) *autodiff.Tensor {
	mask := n.tape.Zeros(activated.Rows, activated.Columns)
	for i := range mask.Value {
		if n.random.Float64() >= unitDropout {
			mask.Value[i] = 1 / (1 - unitDropout)
		}
	}
	return n.tape.Mul(activated, mask)
}

// clip keeps weights in the format's range while the others can still make up for it.
func clip(weights []float64) {
	for i, weight := range weights {
		weights[i] = min(max(weight, -largestWeight), largestWeight)
	}
}

// store writes the weights to the model.
func (n *network) store() {
	n.tape.Reset()
	hidden, output := n.model.Layers[0], n.model.Layers[1]
	rows := n.tape.SumRows(&n.basis.Sparse, n.hidden)
	if n.forSign {
		fillRange(rows)
		roundToFormat(rows, n.output, n.outputBias)
	}
	for input, row := range hidden.Weights {
		copy(row, rows.Row(input))
	}
	copy(hidden.Bias, rows.Row(len(hidden.Weights)))
	for unit, row := range output.Weights {
		copy(row, n.output.Row(unit))
	}
	copy(output.Bias, n.outputBias.Value)
}

// fillRange scales each unit until its largest weight is the format's. No sign
// changes, and a narrower format loses the least.
func fillRange(rows *autodiff.Tensor) {
	largest := make([]float64, rows.Columns)
	for i, weight := range rows.Value {
		largest[i%rows.Columns] = max(largest[i%rows.Columns], math.Abs(weight), weightStep)
	}
	for i := range rows.Value {
		rows.Value[i] *= largestWeight / largest[i%rows.Columns]
	}
}

func roundToFormat(tensors ...*autodiff.Tensor) {
	for _, t := range tensors {
		for i, weight := range t.Value {
			t.Value[i] = math.Round(weight/weightStep) * weightStep
		}
	}
}
