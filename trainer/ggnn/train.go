package ggnn

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
)

// cachedNodes is about how many nodes are differentiated at a time. A whole
// batch would not stay in the processor's cache.
const cachedNodes = 64

// Training is a model on its way, an epoch at a time.
type Training struct {
	progress
	program       *dataflow.Program
	parameters    []*autodiff.Tensor
	adam          *autodiff.Adam
	known         ggnn.Range
	samples       []*sample
	trained, held []Example

	tape   autodiff.Tape
	joined sample
}

// progress is all that changes, and what it depends on.
type progress struct {
	Options    Options          `json:"options"`
	Data       string           `json:"data_sha256"`
	Epoch      int              `json:"epoch"` // how many are done
	Weights    dataflow.Weights `json:"weights"`
	Best       dataflow.Weights `json:"best_weights"`
	BestErrors Errors           `json:"best_errors"`
}

// NewTraining splits the examples, and draws the first weights.
func NewTraining(examples []Example, options Options) (*Training, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	if len(examples) < 2 {
		return nil, errors.New("training needs at least two runs, since some are held out")
	}
	t := &Training{progress: progress{Options: options, Data: fingerprint(examples)}, program: options.Shape.Program(), known: ggnn.Range{}}
	random := rand.New(rand.NewPCG(options.Seed, 0))
	count := max(1, min(int(options.Split*float64(len(examples))), len(examples)-1))
	for place, i := range random.Perm(len(examples)) {
		if place >= count {
			t.held = append(t.held, examples[i])
			continue
		}
		t.trained, t.samples = append(t.trained, examples[i]), append(t.samples, newSample(examples[i], options.Shape))
		t.known.Include(examples[i].Analysis)
	}
	t.Weights = autodiff.InitialWeights(t.program, random)
	t.bind()
	return t, nil
}

func (t *Training) bind() {
	t.parameters = autodiff.Parameters(t.program, t.Weights)
	t.adam = autodiff.NewAdam(t.Options.WeightDecay, t.parameters...)
}

// Run runs the epochs that are left, and calls each with the errors after every one.
// If a checkpoint is named, it goes on from that file, if it exists, and saves each epoch to it.
func (t *Training) Run(ctx context.Context, checkpoint string, each func(Errors)) error {
	if checkpoint != "" {
		if err := t.resume(checkpoint); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for t.Epoch < t.Options.Epochs {
		errs, err := t.Step(ctx)
		if err == nil && checkpoint != "" {
			err = t.save(checkpoint)
		}
		if err != nil {
			return err
		}
		each(errs)
	}
	return nil
}

// Step runs one epoch, and returns the errors on the examples held out. After an error, the training is of no use.
func (t *Training) Step(ctx context.Context) (Errors, error) {
	random := rand.New(rand.NewPCG(t.Options.Seed, uint64(t.Epoch)+1))
	samples := slices.Clone(t.samples)
	random.Shuffle(len(samples), func(i, j int) { samples[i], samples[j] = samples[j], samples[i] })
	seen := 0
	for batch := range slices.Chunk(samples, t.Options.BatchSize) {
		if err := ctx.Err(); err != nil {
			return Errors{}, err
		}
		t.differentiate(batch, random)
		if t.Options.Clip > 0 {
			t.adam.Clip(t.Options.Clip)
		}
		t.adam.Step(t.Options.rate((float64(t.Epoch) + float64(seen)/float64(len(samples))) / float64(t.Options.Epochs)))
		seen += len(batch)
	}
	t.Epoch++
	if err := t.program.Check(t.Weights); err != nil {
		return Errors{}, fmt.Errorf("training diverged in epoch %d; lower the learning rate: %w", t.Epoch, err)
	}
	rounded := round(t.Weights)
	errs := Evaluate(t.held, (&ggnn.Model{Shape: t.Options.Shape, Weights: rounded}).Predict).Errors
	if t.Best == nil || errs.score() < t.BestErrors.score() {
		t.Best, t.BestErrors = rounded, errs
	}
	return errs, nil
}

// differentiate adds up the gradient of a batch's mean loss.
func (t *Training) differentiate(batch []*sample, random *rand.Rand) {
	share := 1 / float64(len(batch))
	for len(batch) > 0 {
		batch = t.joined.join(batch, cachedNodes)
		t.tape.Reset()
		outputs := t.tape.Run(t.program, t.parameters, t.joined.Inputs, random)
		t.tape.Backward(t.tape.Loss(outputs, func(metric, node int, output float64) (float64, float64) {
			loss, slope := t.joined.loss(t.Options.Loss, ggnn.Metric(metric), node, output)
			return share * loss, share * slope
		}))
	}
}

// round copies weights with six decimals, which halves a model's file.
func round(weights dataflow.Weights) dataflow.Weights {
	rounded := weights.Clone()
	for _, w := range rounded {
		for i, value := range w.Values {
			w.Values[i] = math.Round(value*1e6) / 1e6
		}
	}
	return rounded
}

// Model returns the model of the best epoch so far, and its errors on the examples held out.
func (t *Training) Model() (*ggnn.Model, Errors) {
	m := &ggnn.Model{Shape: t.Options.Shape, Range: t.known, Weights: t.Best}
	m.Spreads = spreads(m, t.trained, t.held)
	return m, t.BestErrors
}

// Baseline returns the fluid model's errors on the examples held out.
func (t *Training) Baseline() Errors { return Evaluate(t.held, fluidAlone).Errors }

var checkpointHeader = jsonfile.Header{Format: "wiresum tcp checkpoint", Version: 2}

type checkpoint struct {
	jsonfile.Header
	progress
	Adam autodiff.AdamState `json:"adam"`
}

// OpeningOf returns the Shape.Opening that a checkpoint was begun with.
func OpeningOf(path string) (int, error) {
	var c checkpoint
	err := checkpointHeader.Load(path, &c)
	return c.Options.Shape.Opening, err
}

func fingerprint(examples []Example) string {
	hash := sha256.New()
	for _, e := range examples {
		fmt.Fprintln(hash, e.Network.Ports, e.Network.Flows, e.Run.Flows, e.Run.Queues)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// save writes a checkpoint, after at least one epoch.
func (t *Training) save(path string) error {
	return jsonfile.Save(path, checkpoint{checkpointHeader, t.progress, t.adam.State()})
}

// resume goes on from a checkpoint, and ends as if training had never stopped.
// The examples and the options must be the same, but for the number of epochs.
func (t *Training) resume(path string) error {
	var c checkpoint
	if err := checkpointHeader.Load(path, &c); err != nil {
		return err
	}
	if c.Options.Epochs = t.Options.Epochs; c.Options != t.Options || c.Data != t.Data || c.Epoch < 1 {
		return fmt.Errorf("%s is the checkpoint of other options or runs; remove it to start afresh", path)
	}
	if err := cmp.Or(t.program.Check(c.Weights), t.program.Check(c.Best)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	t.progress = c.progress
	t.bind()
	if err := t.adam.Restore(c.Adam); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
