package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/model"
)

func TestTrainForest(t *testing.T) {
	data, path := trainData(t, trainClass{"small", 20, 2, 8}, trainClass{"large", 900, 2, 8}), filepath.Join(t.TempDir(), "forest.json")
	r := trainJSON[trainReport](t, "train", data, "-o", path, "--kind", "forest", "--trees", "3", "--depth", "2", "--leaves", "3", "--window", "5", "--threshold", "0.1")
	if *r.MacroF1 != 1 || r.ByFlow.FloatAgreement != 1 {
		t.Errorf("macro-F1 %g, agreement %g", *r.MacroF1, r.ByFlow.FloatAgreement)
	}
	m, err := model.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	if len(m.Trees) != 3 || m.Trees[0].Depth() > 2 || len(m.Trees[0].Leaves) > 3 || m.Window != 5 || m.Decision.Threshold != 0.1 {
		t.Errorf("the flags did not reach the model: %+v", m)
	}
}

func TestTrainRefusesFlagsOfTheOtherKind(t *testing.T) {
	for want, flags := range map[string][]string{
		"--trees does not apply to mlp":     {"--trees", "3"},
		"--hidden does not apply to forest": {"--kind", "forest", "--hidden", "3"},
	} {
		if _, stderr := trainRun(t, 2, append([]string{"train", "data", "-o", "model"}, flags...)...); !strings.Contains(stderr, want) {
			t.Errorf("got %q, want %q", stderr, want)
		}
	}
}
