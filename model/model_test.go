package model_test

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// The file is of format version 1, and must open in every release.
const version1 = "testdata/v1.json"

func TestVersion1OpensAndEvaluates(t *testing.T) {
	m, err := model.Load(version1)
	if err != nil {
		t.Fatal(err)
	}
	small, large := traffic.Observation{Payload: 9}, traffic.Observation{Payload: 10, Direction: 1}
	// The third packet lies outside the window of two.
	trace := m.Evaluate([]traffic.Observation{small, large, large})
	if want := []float64{0.25 + 1 - 2, -0.5 + 0.5 + 0.25}; !slices.Equal(trace.Hidden[0], want) {
		t.Errorf("hidden sums %v, want %v", trace.Hidden, want)
	}
	if want := 0.5 + 2*math.Tanh(-0.75) + math.Tanh(0.25); math.Abs(trace.Scores[0]-want) > 1e-15 {
		t.Errorf("first score %v, want %v", trace.Scores[0], want)
	}
	if got := trace.Verdict.Name(m.Classes); got != "bulk" {
		t.Errorf("verdict %s, want bulk", got)
	}
}

func TestSaveAndLoadGiveTheSameBytes(t *testing.T) {
	m, path := modeltest.Rich(1, 5, 3), filepath.Join(t.TempDir(), "new", "model.json")
	m.Classes[0] = "a \"quoted\" */ <b>\u00e9"
	if err := m.Save(path); err != nil {
		t.Fatal(err)
	}
	loaded, err := model.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	before, _ := m.Encode()
	if after, err := loaded.Encode(); err != nil || !bytes.Equal(before, after) || loaded.Classes[0] != m.Classes[0] {
		t.Errorf("the model changed on its way through a file (%v)", err)
	}
}

func TestBadFilesNameTheirFault(t *testing.T) {
	good, err := os.ReadFile(version1)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ old, replacement, want string }{
		{`{`, "\ufeff{", ""},
		{`"version": 1`, `"version": 99`, "needs a newer wiresum"},
		{`wiresum model`, `other`, "not a wiresum model"},
		{`"window": 2`, `"window": "2"`, "m.json:6:"},
		{`"window": 2,`, `"window": 2`, "m.json:7:"},
		{`"window"`, `"widnow"`, `unknown field "widnow"`},
		{`"window": 2`, `"window": 0`, "must be 1 to"},
		{`"bulk"`, `"chat"`, "appears twice"},
		{`"bulk"`, `"unknown"`, "cannot be called"},
		{`"bulk"`, `"a\nb"`, "printable"},
		{`"field": "payload"`, `"field": "address"`, `no field "address"`},
		{`[10]`, `[10, 10]`, "must rise"},
		{`[10]`, `[10, 20]`, "4 rows of weights for 6 inputs"},
		{`[1, 0.5]`, `[1]`, "row 1 has 1 weights"},
		{`"threshold": 0.25`, `"threshold": 1`, "between 0 and 1"},
	} {
		_, err := model.Decode("m.json", bytes.Replace(good, []byte(test.old), []byte(test.replacement), 1))
		if test.want == "" && err != nil || test.want != "" && (err == nil || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("with %s: got %v, want %q", test.replacement, err, test.want)
		}
	}
}

func TestDecide(t *testing.T) {
	softmax, margin := model.Decision{Rule: model.Softmax, Threshold: 0.1}, model.Decision{Rule: model.Margin, Threshold: 1}
	if got := softmax.AsMargin().Threshold; math.Abs(got-2.197) > 1e-3 {
		t.Errorf("the paper's margin is %v, want 2.197", got)
	}
	for _, test := range []struct {
		decision model.Decision
		scores   []float64
		want     model.Verdict
	}{
		{softmax, []float64{0, 2.1, 0}, 2}, // above the paper's best case of 2.08, and below its margin
		{softmax.AsMargin(), []float64{0, 2.1, 0}, model.Unknown},
		{softmax, []float64{0, 2, 0}, model.Unknown},
		{softmax, []float64{1000, 0, -1000}, 1},
		{softmax, make([]float64, 11), model.Unknown}, // none reaches a tenth
		{margin, []float64{0, 1, 2}, 3},
		{margin, []float64{0, 1.01, 2}, model.Unknown},
		{model.Decision{Rule: model.Margin}, []float64{0, 3, 3}, 2},
	} {
		if got := test.decision.Decide(test.scores); got != test.want {
			t.Errorf("%v on %v gives %d, want %d", test.decision, test.scores, got, test.want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	good, err := os.ReadFile(version1)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(good)
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := model.Decode("m.json", data); err == nil {
			if v := m.Evaluate([]traffic.Observation{{Payload: 10}}).Verdict; v.Class() >= len(m.Classes) {
				t.Errorf("verdict %d of %d classes", v, len(m.Classes))
			}
		}
	})
}
