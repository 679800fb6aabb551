package ggnn

import (
	"context"
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"gonum.org/v1/gonum/diff/fd"

	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/trainer/netsim"
)

func TestMain(m *testing.M) { modeltest.Main(m) }

func examplesOf(t testing.TB, runs []netsim.Run) []Example {
	return must.Get(analyzeRuns(context.Background(), runs, DefaultOptions().Shape, func(int, int) {}))(t)
}

func stored(t testing.TB, set string) []netsim.Run {
	return must.Get(netsim.ReadRuns("../../examples/tcp/ns3/" + set + ".jsonl.gz"))(t)
}

var skewedExamples []Example // made once

// skewed returns examples whose truth follows a rule that the fluid model does not
// know: CUBIC is slower, and Reno faster.
func skewed(t testing.TB) []Example {
	if skewedExamples != nil {
		return skewedExamples
	}
	g := must.Get(netsim.Preset("D2"))(t)
	g.Duration, g.Flows.Max = 0.3, 3
	runs := make([]netsim.Run, 40)
	for i := range runs {
		runs[i].Topology = *must.Get(g.Generate(string(rune('A' + i))))(t)
	}
	examples := examplesOf(t, runs)
	for _, e := range examples {
		for i, flow := range e.Network.Flows {
			factor := map[ggnn.Algorithm]float64{ggnn.Cubic: 0.7, ggnn.Reno: 1.3}[flow.Algorithm]
			e.Run.Flows = append(e.Run.Flows, netsim.FlowResult{RTT: 1.05 * e.Baseline.RTT[i], Rate: factor * e.Baseline.Rate[i]})
		}
		for _, use := range e.Baseline.Use {
			e.Run.Queues = append(e.Run.Queues, netsim.QueueResult{Use: use})
		}
	}
	skewedExamples = examples
	return examples
}

func small() Options {
	o := DefaultOptions()
	o.Shape.Hidden, o.Shape.Steps, o.Epochs, o.BatchSize, o.LearningRate, o.Split = 8, 1, 12, 4, 0.02, 0.75
	return o
}

func finish(t *testing.T, training *Training) (*ggnn.Model, Errors) {
	must.Do(t, training.Run(t.Context(), "", func(Errors) {}))
	return training.Model()
}

func TestEveryVariantLearns(t *testing.T) {
	for name, change := range map[string]func(*Options){
		"gru":      func(*Options) {},
		"lstm":     func(o *Options) { o.Shape.Cell, o.Shape.Representation, o.Loss = ggnn.LSTM, ggnn.Paths, Huber },
		"residual": func(o *Options) { o.Shape.Cell, o.Shape.Representation = ggnn.Residual, ggnn.Devices },
		"dropout":  func(o *Options) { o.Shape.Dropout, o.Shape.CellDropout, o.Shape.Layers = 0.05, 0.05, 2 },
		"padded": func(o *Options) {
			o.Shape.LinearInput, o.Shape.Hidden, o.Shape.Bounded, o.Loss = false, 36, true, Squared
		},
	} {
		options := small()
		change(&options)
		training := must.Get(NewTraining(skewed(t), options))(t)
		_, got := finish(t, training)
		if baseline := training.Baseline(); got.Rate > baseline.Rate/2 || got.RTT > baseline.RTT/2 {
			t.Errorf("%s: errors %+v, and %+v before training", name, got, baseline)
		}
	}
}

func TestImportanceFindsTheRule(t *testing.T) {
	m, _ := finish(t, must.Get(NewTraining(skewed(t), small()))(t))
	if first := importances(m, skewed(t))[0]; first.Feature != "flow.cubic" || first.Rate < 0.1 {
		t.Errorf("the first is %+v", first)
	}
}

func TestLossSlopes(t *testing.T) {
	s := &sample{targets: [][3]target{{{100, 101, 101}, {5, 7, 7}, {0.2, 0.21, 1}}}}
	for _, kind := range []Loss{Absolute, Squared, Huber} {
		for metric := range ggnn.Use + 1 {
			_, got := s.loss(kind, metric, 0, 0.05)
			want := fd.Derivative(func(x float64) float64 { loss, _ := s.loss(kind, metric, 0, x); return loss }, 0.05, &fd.Settings{Formula: fd.Central})
			if want == 0 || math.Abs(got-want) > 1e-6 {
				t.Errorf("%s of metric %d: slope %g, want %g", kind, metric, got, want)
			}
		}
	}
}

func TestResumingChangesNothing(t *testing.T) {
	options, path := small(), filepath.Join(t.TempDir(), "checkpoint.json")
	options.Epochs, options.Shape.Dropout = 3, 0.1
	whole := must.Get(NewTraining(skewed(t), options))(t)
	must.Get(whole.Step(t.Context()))(t)
	if err := whole.save(path); err != nil {
		t.Fatal(err)
	}
	resumed := must.Get(NewTraining(skewed(t), options))(t)
	if err := resumed.resume(path); err != nil || resumed.Epoch != 1 {
		t.Fatal(resumed.Epoch, err)
	}
	finish(t, whole)
	finish(t, resumed)
	if diff := cmp.Diff(whole.progress, resumed.progress); diff != "" {
		t.Error(diff)
	}
	otherSeed := options
	otherSeed.Seed++
	for _, other := range []*Training{must.Get(NewTraining(skewed(t)[1:], options))(t),
		must.Get(NewTraining(skewed(t), otherSeed))(t)} {
		if err := other.resume(path); err == nil || !strings.Contains(err.Error(), "other options or runs") {
			t.Errorf("got %v", err)
		}
	}
}

func TestStoredCheckpointsResume(t *testing.T) {
	for _, path := range []string{"testdata/checkpoint-v1.json", "testdata/checkpoint-v2.json"} {
		options := small()
		options.Shape.Hidden, options.Shape.Opening = 1, must.Get(OpeningOf(path))(t)
		examples := must.Get(analyzeRuns(t.Context(), stored(t, "D2")[:2], options.Shape, func(int, int) {}))(t)
		training := must.Get(NewTraining(examples, options))(t)
		if err := training.resume(path); err != nil || training.Epoch != 1 {
			t.Fatal(training.Epoch, err)
		}
	}
}

func TestSearchKeepsTheBestTrial(t *testing.T) {
	given := small()
	given.LearningRate = 1e-9
	var trials []Trial
	best := must.Get(Search(t.Context(), skewed(t)[:12], given, 2,
		func(trial Trial) { trials = append(trials, trial) }))(t)
	if len(trials) != 2 || trials[0].Options.LearningRate != given.LearningRate || best.Shape != trials[1].Options.Shape || best.Epochs != given.Epochs {
		t.Errorf("chose %+v of %+v", best, trials)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Search(ctx, skewed(t), given, 1, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestEvaluate(t *testing.T) {
	e := Example{
		&ggnn.Analysis{
			Network:  &ggnn.Network{Flows: []ggnn.Flow{{Path: []int{0}}, {Path: []int{0, 2}}, {Path: []int{2}}}},
			Baseline: ggnn.Prediction{RTT: []float64{110, 140, 1}, Rate: []float64{1, 4, 1}, Use: []float64{0.5, 0.9, 0.1, 0}},
			Queues:   []int{0, 2},
		},
		&netsim.Run{Flows: []netsim.FlowResult{{RTT: 100, Rate: 2}, {RTT: 200, Rate: 4}, {}}, Queues: []netsim.QueueResult{{Use: 0.4}, {}, {Use: 0.1}, {}}},
	}
	v, approx := Evaluate([]Example{e}, fluidAlone), cmpopts.EquateApprox(1e-9, 0)
	diff := cmp.Diff(Errors{0.2, 0.25, 0.05}, v.Errors, approx) +
		cmp.Diff(Errors{0.3, 0.5, 0.1}, v.quantile(0.9), approx) +
		cmp.Diff([]PathErrors{{1, 1, 0.1, 0.5}, {2, 1, 0.3, 0}}, v.byPathLength(), approx)
	if diff != "" || v.Skipped != 1 {
		t.Error(v.Skipped, diff)
	}
}
