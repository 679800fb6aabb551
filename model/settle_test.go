package model_test

import (
	"testing"

	"github.com/wiresum/wiresum/model"
)

func TestWhenAVerdictSettles(t *testing.T) {
	// A packet is "." without payload, "p" with, and in capitals if the model is sure; "S" has no payload.
	for _, test := range []struct {
		name, packets string
		settling      model.Settling
		want          uint16 // 0 if it never does
	}{
		{"on the first sure payload", "..pPP", model.Settling{Window: 8, ByMargin: true}, 4},
		{"not on a handshake, however sure", "SSSpS", model.Settling{Window: 8, ByMargin: true}, 0},
		{"at the end of the window", "p...P", model.Settling{Window: 4, ByMargin: true}, 4},
		{"never without payload", "....p", model.Settling{Window: 4}, 0},
		{"no sooner than the operator allows", "PPSP", model.Settling{Window: 8, ByMargin: true, Earliest: 3}, 4},
		{"without a margin, at the end", "PPPP", model.Settling{Window: 4}, 4},
		{"or where the operator says", "p...", model.Settling{Window: 8, Earliest: 3}, 3},
		{"but not before payload", "...p", model.Settling{Window: 8, Earliest: 1}, 4},
	} {
		var course model.Course
		for _, p := range test.packets {
			if test.settling.Open(&course) {
				test.settling.Take(&course, p == 'p' || p == 'P', model.VerdictFor(0), p == 'P' || p == 'S')
			}
		}
		if course.Settled != (test.want > 0) || course.Settled && course.Packets != test.want {
			t.Errorf("%s: got %+v", test.name, course)
		}
	}
}

func TestTheLastScoreRejects(t *testing.T) {
	d := model.Decision{Rule: model.Margin, Threshold: 1, Reject: true, Settle: 3}
	for _, test := range []struct {
		scores []float64
		want   model.Verdict
		sure   bool
	}{
		{[]float64{0, 3, 0}, model.VerdictFor(1), true},
		{[]float64{0, 3, 1}, model.VerdictFor(1), false},
		{[]float64{0, 3, 2.5}, model.Unknown, false},
		{[]float64{0, 3, 9}, model.Unknown, false},
	} {
		if got, sure := d.Decide(test.scores), d.Sure(test.scores); got != test.want || sure != test.sure {
			t.Errorf("%v gives %d, sure %t", test.scores, got, sure)
		}
	}
}

func TestVersion2Opens(t *testing.T) {
	m, err := model.Load("testdata/v2.json")
	if err != nil {
		t.Fatal(err)
	}
	if !m.ReadsPayload() || m.Outputs() != 3 || m.Decision.Settle != 2 || m.Features[0].Payloads != 1 || m.Inputs() != 26 {
		t.Errorf("got %+v", m)
	}
	d, err := model.LoadDeclaration("testdata/declaration-v2.json")
	if err != nil || len(d.Inputs()) != 26 {
		t.Errorf("got %+v, %v", d, err)
	}
}
