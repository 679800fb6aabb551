package accuracy

import (
	"testing"

	"github.com/wiresum/wiresum/traffic"
)

func TestCalibrationOutlastsAMisleadingStart(t *testing.T) {
	const small, large = 10, 1000
	m := majority("small", "large")
	data := &traffic.Dataset{Classes: m.Classes, Samples: []traffic.Sample{sample(0, 0, small, small, small), sample(1, 0, large, large, large)}}
	if err := Calibrate(m, data); err != nil {
		t.Fatal(err)
	}
	misleading := &traffic.Dataset{Classes: m.Classes, Samples: []traffic.Sample{sample(1, 0, small, large, large)}}
	if r, err := Evaluate(m, misleading); err != nil || r.Settling.Settled != 1 || r.Settling.Right != 0 || r.Settling.OnFirstPayload != 1 {
		t.Fatalf("with a margin of %g, got %+v, %v; want it to settle at once, wrongly", m.Decision.Settle, r.Settling, err)
	}
	data.Samples = append(data.Samples, misleading.Samples...)
	if err := Calibrate(m, data); err != nil {
		t.Fatal(err)
	}
	if r, err := Evaluate(m, misleading); err != nil || r.Accuracy != 1 {
		t.Errorf("with a margin of %g, got %+v, %v", m.Decision.Settle, r.Score, err)
	}
}

func TestAFewRightFlowsGiveAWideInterval(t *testing.T) {
	few, many := confusion{{0, 3, 0}, {0, 0, 3}}.interval(), confusion{{0, 900, 100}, {0, 100, 900}}.interval()
	if few[0] > 0.85 || few[1] != 1 || many[0] < 0.88 || many[0] >= 0.9 || many[1] <= 0.9 || many[1] > 0.92 {
		t.Errorf("6 of 6 give %v, and 1,800 of 2,000 %v", few, many)
	}
}
