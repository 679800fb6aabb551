package accuracy

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Payloads that vote in majority's model.
const (
	small  = 10
	medium = 100 // abstains
	large  = 1000
)

// majority names its first class if a flow has more small packets than large
// ones, its second if it has fewer, and otherwise none.
func majority(classes ...string) *model.Model {
	row := func(first, second float64) []float64 {
		return append([]float64{first, second}, make([]float64, len(classes)-2)...)
	}
	return &model.Model{
		Kind: model.MLP, Classes: classes, Window: 8, Decision: model.Decision{Rule: model.Margin, Threshold: 0.5},
		Features: traffic.Features{{Name: "payload", Axes: []traffic.Axis{{Field: traffic.Payload, Edges: []uint16{medium, large}}}}},
		Layers: []model.Layer{
			{Activation: model.Sign, Bias: []float64{-0.5, -0.5}, Weights: [][]float64{{1, -1}, {0, 0}, {-1, 1}}},
			{Activation: model.Identity, Bias: row(1, 1), Weights: [][]float64{row(1, 0), row(0, 1)}},
		},
	}
}

// sample returns a UDP flow. A negative payload is an answer.
func sample(class, capture int, payloads ...int) traffic.Sample {
	s := traffic.Sample{Flow: traffic.Flow{Key: traffic.Key{Protocol: traffic.UDP}}, Class: class, Capture: capture}
	for _, p := range payloads {
		size := uint16(max(p, -p))
		s.Steps = append(s.Steps, traffic.Step{Length: 28 + size, Payload: size, FromHigh: p < 0})
	}
	return s
}

func TestEvaluate(t *testing.T) {
	got, err := Evaluate(majority("a", "b", "absent"), &traffic.Dataset{Classes: []string{"b", "new", "a"}, Samples: []traffic.Sample{
		sample(2, 0, small),
		sample(2, 0, small, small, -large),  // a, a, a
		sample(2, 0, small, -large),         // a, unknown
		sample(2, 0, small, -large, -large), // a, unknown, b
		sample(0, 0, large),
		sample(1, 0, large),
		sample(1, 0, medium),
	}})
	if err != nil {
		t.Fatal(err)
	}
	want := &Report{
		Score: Score{Flows: 5, MacroF1: 2.0 / 3, Accuracy: 0.6},
		Classes: []ClassScore{
			{Name: "a", Flows: 4, Precision: 1, Recall: 0.5, F1: 2.0 / 3, Verdicts: []int{2, 1, 0}, Unknown: 1},
			{Name: "b", Flows: 1, Precision: 0.5, Recall: 1, F1: 2.0 / 3, Verdicts: []int{0, 1, 0}},
			{Name: "absent", Verdicts: []int{0, 0, 0}},
		},
		Midstream:      Score{Flows: 3},
		OneWay:         Score{Flows: 8, MacroF1: (8.0/11 + 2.0/5) / 2, Accuracy: 5.0 / 8},
		Baseline:       Baseline{"most common class", Score{Flows: 5, MacroF1: 4.0 / 9, Accuracy: 0.8}},
		Stability:      Stability{Changes: 0.6, Reversed: 0.2, SettledBy: 3},
		FloatAgreement: 1,
		Foreign:        []Foreign{{Name: "new", Flows: 2, Accepted: 1, As: map[string]int{"b": 1}}},
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-12), cmpopts.IgnoreFields(Report{}, "Interval", "Unseen")); diff != "" {
		t.Error(diff)
	}
	// A model that goes by size alone has a name for nearly everything.
	if f := got.Unseen; f.Flows < 100 || f.Accepted < f.Flows*9/10 {
		t.Errorf("of the background, %+v", f)
	}
}

func TestTheQuantizedModelIsScored(t *testing.T) {
	m := majority("a", "b")
	m.Layers[0].Weights[1][0] = 0.5 - 1e-6 // only rounding lifts the sum to zero
	got, err := Evaluate(m, &traffic.Dataset{Classes: m.Classes, Samples: []traffic.Sample{sample(0, 0, medium), sample(1, 0, large)}})
	if err != nil {
		t.Fatal(err)
	}
	if got.MacroF1 != 1 || got.FloatAgreement != 0.5 {
		t.Errorf("macro-F1 %g, agreement %g; want 1 and 0.5", got.MacroF1, got.FloatAgreement)
	}
}

func TestEvaluateNeedsACommonClass(t *testing.T) {
	_, err := Evaluate(majority("a", "b"), &traffic.Dataset{Classes: []string{"c"}, Samples: []traffic.Sample{sample(0, 0, small)}})
	if err == nil || !strings.Contains(err.Error(), "(c) has none of the model's classes (a, b)") {
		t.Errorf("got %v", err)
	}
}
