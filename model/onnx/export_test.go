package onnx

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

func imported(t testing.TB, name, table string) *model.Model {
	return must.Get(Import("testdata/"+name+".onnx", Options{Declaration: declared(t, table)}))(t)
}

// exportable returns models of each kind, by the table that has their inputs.
func exportable(t testing.TB) map[string][]*model.Model {
	atZero := modeltest.Paper(2) // every sum is exactly 0, where ONNX's Sign differs from ours
	atZero.Layers[0].Activation, atZero.SignForTanh, atZero.Decision = model.Sign, false, model.Decision{Rule: model.Margin}
	for _, row := range append(atZero.Layers[0].Weights, atZero.Layers[0].Bias) {
		clear(row)
	}
	cautious := imported(t, "sklearn-boosted", "flows")
	cautious.Decision.Threshold, cautious.Classes = 0.6, []string{`"a"`, "*/", "<script>", "=1+1"}
	binary := must.Get(Import("testdata/torch-dynamo-binary.onnx",
		Options{Declaration: declared(t, "flows"), Classes: []string{"no", "yes"}}))(t)
	return map[string][]*model.Model{
		"sizes": {modeltest.Paper(1), atZero},
		"flows": {cautious, binary, imported(t, "sklearn-forest", "flows"), imported(t, "torch-dynamo-relu", "flows"),
			imported(t, "sklearn-svc", "flows")},
	}
}

func export(t *testing.T, m *model.Model) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "model.onnx")
	if err := os.WriteFile(path, must.Get(Export(m))(t), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestExportImportsAgainUnaided(t *testing.T) {
	all := exportable(t)
	for i, want := range slices.Concat(all["sizes"], all["flows"],
		[]*model.Model{modeltest.Rich(1, 64, 9), imported(t, "sklearn-sizes", "sizes")}) {
		got, err := Import(export(t, want), Options{Warn: func(message string) { t.Error(message) }})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("model %d: %v\n%s", i, err, diff)
		}
	}
}

func TestVersion1StillImports(t *testing.T) {
	m, err := Import("testdata/wiresum-v1.onnx", Options{})
	if diff := cmp.Diff(imported(t, "sklearn-sizes", "sizes"), m); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func tinyVersion2() *model.Model {
	weights := make([][]float64, traffic.Absent+1)
	for value := range weights {
		weights[value] = []float64{float64(value % 2), float64(value % 3), 0.5}
	}
	return &model.Model{
		Kind: model.MLP, Classes: []string{"a", "b"}, Window: 4,
		Decision: model.Decision{Rule: model.Margin, Threshold: 0.25, Reject: true, Settle: 1.5},
		Features: traffic.Features{{Name: "first byte", Payloads: 1, Axes: []traffic.Axis{{Field: traffic.Byte(0)}}}},
		Layers:   []model.Layer{{Activation: model.Identity, Bias: []float64{0, 0, 0.125}, Weights: weights}},
	}
}

func TestVersion2StillImportsAndRoundTrips(t *testing.T) {
	want := tinyVersion2()
	for _, path := range []string{"testdata/wiresum-v2.onnx", export(t, want)} {
		got, err := Import(path, Options{})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(path, err, diff)
		}
	}
}

func python(t *testing.T, script string, args ...string) []byte {
	t.Helper()
	interpreter := os.Getenv("WIRESUM_PYTHON")
	if interpreter == "" {
		t.Skip("WIRESUM_PYTHON does not name a Python with the packages of examples/onnx")
	}
	cmd := exec.CommandContext(t.Context(), interpreter, append([]string{"-B", "../../examples/onnx/" + script}, args...)...)
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(script, err)
	}
	return out
}

func TestExportMatchesOnnxruntime(t *testing.T) {
	for name, models := range exportable(t) {
		args := []string{"testdata/" + name + ".csv"}
		for _, m := range models {
			args = append(args, export(t, m))
		}
		recordings := readRecordings(t, python(t, "run.py", args...))
		for i, m := range models {
			ours := traces(t, m, args[0])
			worst := recordings[i].distance(t, ours)
			if t.Logf("%s %d: greatest difference %.1e", name, i, worst); !(worst <= tolerance) {
				t.Error("that is too much")
			}
			for row, trace := range ours {
				if got, want := recordings[i].Labels[row], fmt.Sprint(trace.Verdict.Class()); got != want {
					t.Errorf("%s %d: row %d is of class %s, want %s", name, i, row+1, got, want)
				}
			}
		}
	}
}

func TestExampleScripts(t *testing.T) {
	const table = "testdata/flows.csv"
	network, forest := filepath.Join(t.TempDir(), "network.onnx"), filepath.Join(t.TempDir(), "forest.onnx")
	python(t, "train_torch.py", table, network)
	python(t, "train_sklearn.py", "forest", table, forest)
	recordings := readRecordings(t, python(t, "run.py", table, network, forest))
	for i, path := range []string{network, forest} {
		worst := recordings[i].distance(t, traces(t, must.Get(Import(path,
			Options{Declaration: declared(t, "flows")}))(t), table))
		if t.Logf("%s: greatest difference %.1e", filepath.Base(path), worst); !(worst <= tolerance) {
			t.Error("that is too much")
		}
	}
}
