package mlp

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/background"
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

// The same, for a model that reads payloads.
const (
	headBatchSize   = 128
	headRate        = 0.02
	headUnitDropout = 0.1
	headScale       = 7
	headInit        = 0.05
	// Beyond so many steps, the rate falls with their square root, and long training ends at a better model.
	headFullRateSteps = 3000
	// headStep is coarser than the format, which makes the many rows shorter to store.
	headStep = 1.0 / (1 << 6)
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
	inputs  int // that index has

	basis                      *basis
	hidden, output, outputBias *autodiff.Tensor
	head                       *autodiff.Tensor // nil unless the model reads payloads
	optimizer                  *autodiff.Adam
	batchSize                  int
	rate, dropout              float64

	tape       autodiff.Tape
	counts     autodiff.Sparse // of the batch: a row per view, a column per input
	classes    []int           // of the batch
	events     []int
	heads      autodiff.Sparse // like counts, with a column per parameter of head
	parameters []int
}

func newNetwork(m *model.Model, data *traffic.Dataset, seed uint64) (*network, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	features := slices.DeleteFunc(slices.Clone(m.Features), func(f traffic.Feature) bool { return f.Axes[0].Field.InHead() })
	n := &network{
		model: m, forSign: m.Layers[0].Activation == model.Sign,
		random: random, sampler: views.NewSampler(data, m.Window, random), index: newEventIndex(features),
		batchSize: batchSize, rate: peakRate, dropout: unitDropout, inputs: features.Inputs(),
	}
	if n.forSign {
		n.basis = smoothBasis(features)
	} else {
		n.basis, n.sampler.AsRecorded = plainBasis(features), true // as in the paper
	}
	// The hidden bias is the row of one more input, which every flow has once.
	n.basis.addFreeRow()

	units, classes := len(m.Layers[0].Bias), m.Outputs()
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
	if m.ReadsPayload() {
		if err := n.readPayloads(data); err != nil {
			return nil, err
		}
		parameters = append(parameters, n.head)
	}
	n.optimizer = autodiff.NewAdam(weightDecay, parameters...)
	return n, nil
}

// readPayloads adds the parameters of bytes. They start at zero, and so stay
// there for the bytes that the captures were too short to have.
func (n *network) readPayloads(data *traffic.Dataset) error {
	taught, err := background.Taught()
	if err != nil {
		return err
	}
	foreign, err := background.Foreign(taught, data.Classes, data)
	if err != nil {
		return err
	}
	if data, err = background.WithKin(data); err != nil {
		return err
	}
	n.sampler.ReadPayloads(data, append(foreign, data.Foreign...))
	n.head, n.batchSize, n.rate, n.dropout = autodiff.NewTensor(headParameters, n.hidden.Columns), headBatchSize, headRate, headUnitDropout
	floats.Scale(headInit/initialScale, n.hidden.Value)
	return nil
}

// learn takes one step, at some share of the way through the training.
func (n *network) learn(progress float64) {
	n.drawBatch()
	t := &n.tape
	t.Reset()
	sums := t.SumRows(&n.counts, t.SumRows(&n.basis.Sparse, n.hidden))
	if n.head != nil {
		sums = t.Add(sums, t.SumRows(&n.heads, n.head))
	}
	activated := t.Tanh(sums)
	if n.forSign {
		hardness := min(max((progress-hardenFrom)/(hardenTo-hardenFrom), 0), 1)
		activated = n.dropUnits(t.Harden(activated, hardness))
	}
	t.Backward(t.CrossEntropy(t.Affine(activated, n.output, n.outputBias), n.classes))
	n.optimizer.Step(annealed(n.rate, progress))
	clip(n.output.Value)
	clip(n.outputBias.Value)
}

func (n *network) drawBatch() {
	n.counts.Reset()
	n.heads.Reset()
	n.classes = n.classes[:0]
	for range n.batchSize {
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
			if n.head != nil {
				weight = n.addHeads(view)
			}
			n.counts.Add(n.inputs, weight) // the bias
		}
		for _, event := range n.events {
			n.counts.Add(event, weight)
		}
		n.counts.EndRow()
	}
}

// addHeads adds a view's payloads to the batch, and returns the factor of all its rows.
func (n *network) addHeads(view []traffic.Observation) (weight float64) {
	n.parameters = appendHeads(n.parameters[:0], view, n.random)
	weight = headScale / math.Sqrt(float64(len(n.parameters)+3*len(n.events)+8))
	for _, parameter := range n.parameters {
		n.heads.Add(parameter, weight)
	}
	n.heads.EndRow()
	return weight
}

// dropUnits silences units at random, so that no verdict hangs on one sign.
func (n *network) dropUnits(activated *autodiff.Tensor) *autodiff.Tensor {
	mask := n.tape.Zeros(activated.Rows, activated.Columns)
	for i := range mask.Value {
		if n.random.Float64() >= n.dropout {
			mask.Value[i] = 1 / (1 - n.dropout)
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
	rows, step := n.tape.SumRows(&n.basis.Sparse, n.hidden), weightStep
	if n.head != nil { // whose features come last, and so before the bias
		bias := n.inputs * rows.Columns
		rows.Value, step = slices.Insert(slices.Clone(rows.Value), bias, n.tape.SumRows(headBasis(), n.head).Value...), headStep
	}
	if n.forSign {
		fillRange(rows, step)
		roundTo(step, rows)
		roundTo(weightStep, n.output, n.outputBias)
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
func fillRange(rows *autodiff.Tensor, step float64) {
	largest := make([]float64, rows.Columns)
	for i, weight := range rows.Value {
		largest[i%rows.Columns] = max(largest[i%rows.Columns], math.Abs(weight), weightStep)
	}
	for i := range rows.Value {
		rows.Value[i] *= (largestWeight + weightStep - step) / largest[i%rows.Columns]
	}
}

func roundTo(step float64, tensors ...*autodiff.Tensor) {
	for _, t := range tensors {
		for i, weight := range t.Value {
			t.Value[i] = math.Round(weight/step)*step + 0 // -0 + 0 is +0
		}
	}
}
