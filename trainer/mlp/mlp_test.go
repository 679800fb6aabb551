package mlp

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// exchanges returns UDP flows whose classes differ in the sizes of requests
// and answers. The last two have the same sizes, in opposite directions.
func exchanges(seed uint64, flowsPerClass int) *traffic.Dataset {
	random := rand.New(rand.NewPCG(seed, 0))
	data := &traffic.Dataset{Classes: []string{"ping", "download", "upload"}}
	for class, sizes := range [][2]int{{20, 20}, {60, 900}, {900, 60}} {
		for range flowsPerClass {
			flow := traffic.Flow{Key: traffic.Key{Protocol: traffic.UDP}}
			for i := range 2 + 2*random.IntN(5) {
				payload := uint16(sizes[i%2] + random.IntN(sizes[i%2]/4))
				flow.Steps = append(flow.Steps, traffic.Step{Length: 28 + payload, Payload: payload, FromHigh: i%2 == 1})
			}
			data.Samples = append(data.Samples, traffic.Sample{Flow: flow, Class: class})
		}
	}
	return data
}

func train(t *testing.T, options Options) *model.Model {
	t.Helper()
	m, err := Train(t.Context(), exchanges(1, 20), options)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// recalls returns the share of unseen flows of each class that m gets right.
func recalls(m *model.Model) []float64 {
	const flows = 64
	right := make([]float64, len(m.Classes))
	for _, s := range exchanges(2, flows).Samples {
		if m.Evaluate(s.AppendObservations(nil, s.Steps)).Verdict.Class() == s.Class {
			right[s.Class] += 1.0 / flows
		}
	}
	return right
}

func TestDefaultLearnsOnTheFormatsGrid(t *testing.T) {
	m := train(t, Options{Hidden: 12, Steps: 120})
	if got := recalls(m); slices.Min(got) < 0.98 {
		t.Errorf("recalls %v", got)
	}
	if m.Layers[0].Activation != model.Sign || m.Decision.Rule != model.Margin {
		t.Errorf("activation %s, rule %s", m.Layers[0].Activation, m.Decision.Rule)
	}
	for _, layer := range m.Layers {
		for _, weight := range append(slices.Concat(layer.Weights...), layer.Bias...) {
			if steps := math.Ldexp(weight, 13); steps != math.Round(steps) || math.Abs(steps) >= 1<<15 {
				t.Fatalf("%g is no number of 1+2+13 bits", weight)
			}
		}
	}
}

func TestPaperPreset(t *testing.T) {
	m := train(t, Options{Preset: Paper, Steps: 80})
	hidden, output := m.Layers[0], m.Layers[1]
	if len(hidden.Weights) != 50 || hidden.Activation != model.Tanh || m.Decision != (model.Decision{Rule: model.Softmax, Threshold: 0.1}) {
		t.Errorf("%d inputs, %s, %v", len(hidden.Weights), hidden.Activation, m.Decision)
	}
	if !slices.Equal(hidden.Bias, make([]float64, 8)) || !slices.Equal(output.Bias, make([]float64, 3)) {
		t.Errorf("biases %v and %v, want 8 and 3 zeros", hidden.Bias, output.Bias)
	}
	// Sizes alone cannot tell a download from an upload, and the threshold says so.
	if got := recalls(m); got[0] < 0.98 || got[1]+got[2] > 0.5 {
		t.Errorf("recalls %v", got)
	}
}

func TestSeedAloneDecidesTheBytes(t *testing.T) {
	encode := func(seed uint64, cores int) []byte {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
		data, err := train(t, Options{Seed: seed, Hidden: 64, Steps: 2}).Encode()
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	first := encode(1, 1)
	if !bytes.Equal(first, encode(1, 8)) {
		t.Error("the number of cores changes the model")
	}
	if bytes.Equal(first, encode(2, 1)) {
		t.Error("the seed changes nothing")
	}
}

func TestOptionsReachTheModel(t *testing.T) {
	var calls [][2]int
	m := train(t, Options{Hidden: 5, Window: 7, Threshold: new(0.0), Steps: 2, Progress: func(done, total int) { calls = append(calls, [2]int{done, total}) }})
	if len(m.Layers[0].Bias) != 5 || m.Window != 7 || m.Decision.Threshold != 0 {
		t.Errorf("%d units, window %d, %v", len(m.Layers[0].Bias), m.Window, m.Decision)
	}
	if want := [][2]int{{1, 2}, {2, 2}}; !reflect.DeepEqual(calls, want) {
		t.Errorf("progress %v, want %v", calls, want)
	}
}

func TestBadInput(t *testing.T) {
	for want, spoil := range map[string]func(*traffic.Dataset, *Options){
		`no preset "best"`:          func(_ *traffic.Dataset, o *Options) { o.Preset = "best" },
		"65 hidden units":           func(_ *traffic.Dataset, o *Options) { o.Hidden = 65 },
		"-1 hidden units":           func(_ *traffic.Dataset, o *Options) { o.Hidden = -1 },
		"window is -1":              func(_ *traffic.Dataset, o *Options) { o.Window = -1 },
		"-1 steps":                  func(_ *traffic.Dataset, o *Options) { o.Steps = -1 },
		"threshold is NaN":          func(_ *traffic.Dataset, o *Options) { o.Threshold = new(math.NaN()) },
		"softmax threshold is 2":    func(_ *traffic.Dataset, o *Options) { o.Preset, o.Threshold = Paper, new(2.0) },
		`"ping" is the only class`:  func(d *traffic.Dataset, _ *Options) { d.Classes = d.Classes[:1] },
		`class "ping" has no flow`:  func(d *traffic.Dataset, _ *Options) { d.Samples = d.Samples[1:] },
		"flow 2 has no packets":     func(d *traffic.Dataset, _ *Options) { d.Samples[1].Steps = nil },
		"flow 1 is of class 3, and": func(d *traffic.Dataset, _ *Options) { d.Samples[0].Class = 3 },
	} {
		data, options := exchanges(1, 1), Options{}
		spoil(data, &options)
		if _, err := Train(t.Context(), data, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := Train(ctx, exchanges(1, 1), Options{Progress: func(int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// A change here means that new models no longer fit programs that are deployed.
func TestDefaultFeaturesKeepTheirShape(t *testing.T) {
	if features := append(sizeFeatures(), headFeatures()...); len(features) != 38 || features.Inputs() != 8476 {
		t.Errorf("%d features with %d cells", len(features), features.Inputs())
	}
}

func TestEventIndexEqualsTheDefinition(t *testing.T) {
	features := append(sizeFeatures(), traffic.PaperFeatures()...)
	index := newEventIndex(features)
	rapid.Check(t, func(t *rapid.T) {
		number, flag := rapid.OneOf(rapid.Uint16Max(1700), rapid.Uint16()), rapid.Uint16Max(1)
		o := &traffic.Observation{
			Size: number.Draw(t, "size"), Payload: number.Draw(t, "payload"), Position: number.Draw(t, "position"),
			Direction: flag.Draw(t, "direction"), Transport: flag.Draw(t, "transport"), Midstream: flag.Draw(t, "midstream"),
		}
		if got, want := index.appendEvents(nil, o), features.AppendEvents(nil, o); !slices.Equal(got, want) {
			t.Fatalf("events %v, want %v", got, want)
		}
	})
}
