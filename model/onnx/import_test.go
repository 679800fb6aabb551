package onnx

import (
	"bytes"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/featurecsv"
	"github.com/wiresum/wiresum/model/internal/onnx"
	"github.com/wiresum/wiresum/traffic"
)

// tolerance is the most by which an output may differ from onnxruntime's.
const tolerance = 1e-5

// recording is what onnxruntime gave. examples/onnx/fixtures.py made those in testdata.
type recording struct {
	Name, Table string
	Link        string // from our scores to the graph's output
	Scores      [][]float64
	Labels      []string
}

func readRecordings(t *testing.T, lines []byte) (all []recording) {
	t.Helper()
	for line := range bytes.Lines(lines) {
		var r recording
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatalf("%v in %.200s", err, line)
		}
		all = append(all, r)
	}
	return all
}

func declared(t testing.TB, table string) *model.Declaration {
	return must.Get(model.LoadDeclaration("testdata/" + table + ".features.json"))(t)
}

// traces runs a model on a table.
func traces(t testing.TB, m *model.Model, table string) (all []model.Trace) {
	for _, sample := range must.Get(featurecsv.Read(table, m.Declaration()))(t).Samples {
		all = append(all, m.Apply(sample.Inputs()))
	}
	return all
}

// distance is the greatest difference between the recorded outputs and ours.
func (r recording) distance(t *testing.T, ours []model.Trace) (worst float64) {
	t.Helper()
	if len(ours) != len(r.Scores) || len(ours) == 0 {
		t.Fatalf("%d rows, and %d recorded", len(ours), len(r.Scores))
	}
	for row, want := range r.Scores {
		got := slices.Clone(ours[row].Scores)
		for class, score := range got {
			switch r.Link {
			case "softmax":
				got[class] = math.Exp(score - floats.LogSumExp(ours[row].Scores))
			case "sigmoid":
				got[class] = model.Sigmoid.Apply(score)
			}
		}
		// An only output is that of the second class.
		worst = max(worst, floats.Distance(got[len(got)-len(want):], want, math.Inf(1)))
	}
	return worst
}

func TestImportMatchesOnnxruntime(t *testing.T) {
	for _, r := range readRecordings(t, must.Get(os.ReadFile("testdata/onnxruntime.jsonl"))(t)) {
		t.Run(r.Name, func(t *testing.T) {
			options := Options{Declaration: declared(t, r.Table)}
			if strings.HasSuffix(r.Name, "binary") {
				options.Declaration.Classes = nil
			}
			m, err := Import("testdata/"+r.Name+".onnx", options)
			if err != nil {
				t.Fatal(err)
			}
			ours := traces(t, m, "testdata/"+r.Table+".csv")
			worst := r.distance(t, ours)
			// The SVC without a scaler has scores above 1,000, which float32 cannot hold to the tolerance.
			resolution := 0x1p-22 * floats.Norm(slices.Concat(r.Scores...), math.Inf(1))
			if t.Logf("greatest difference %.1e", worst); !(worst <= max(tolerance, resolution)) {
				t.Error("that is too much")
			}
			for row, want := range r.Labels {
				if got := ours[row].Verdict.Name(m.Classes); got != want {
					t.Errorf("row %d is %s, want %s", row+1, got, want)
				}
			}
		})
	}
}

func TestLinearStepsAreFolded(t *testing.T) {
	for name, want := range map[string][]model.Activation{
		"torch-script-relu":   {model.ReLU, model.ReLU, model.Identity},
		"torch-dynamo-sign":   {model.Sign, model.Sign, model.Identity},
		"torch-dynamo-binary": {model.Sigmoid, model.Identity},
		"sklearn-mlp-binary":  {model.ReLU, model.ReLU, model.Identity},
		"sklearn-pca":         {model.Identity},
	} {
		d := declared(t, "flows")
		d.Classes = nil
		var got []model.Activation
		for _, layer := range must.Get(Import("testdata/"+name+".onnx", Options{Declaration: d}))(t).Layers {
			got = append(got, layer.Activation)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s has the layers %v, want %v", name, got, want)
		}
	}
}

func TestClassNames(t *testing.T) {
	for _, c := range []struct {
		file            string
		declared, given []string
		want            string
	}{
		{"torch-script-relu", []string{"a", "b", "c", "d"}, nil, "a b c d"},
		{"torch-script-relu", nil, nil, "0 1 2 3"},
		{"torch-script-relu", []string{"a", "b"}, nil, "the graph scores 4 classes, and 2 are declared"},
		{"sklearn-tree", []string{"a", "b", "c", "d"}, nil, "amqp coap mqtt other"},
		{"sklearn-tree", nil, []string{"d", "c", "b", "a"}, "d c b a"},
		{"sklearn-tree-binary", []string{"no", "yes"}, nil, "no yes"},
		{"sklearn-tree-binary", []string{"1", "0"}, nil, "0 1"},
		{"sklearn-tree-binary", []string{"a", "b", "c"}, nil, "0 1"},
	} {
		d := declared(t, "flows")
		d.Classes = c.declared
		m, err := Import("testdata/"+c.file+".onnx", Options{Declaration: d, Classes: c.given})
		if err == nil && strings.Join(m.Classes, " ") != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v, %v", c, m, err)
		}
	}
}

// twoInputs declares the inputs of the graphs that the tests build.
var twoInputs = &model.Declaration{Window: 32, Classes: []string{"a", "b"}, Statistics: traffic.Statistics{
	{Name: "bytes", Op: traffic.Sum, Field: traffic.Payload}, {Name: "packets", Op: traffic.Count},
}}

func importBuilt(build func(b *onnx.Builder, x string) string) (*model.Model, error) {
	b := onnx.NewBuilder("test")
	b.Output("y", build(b, b.Input("x", onnx.Float, onnx.Dynamic, 2)), onnx.Float, onnx.Dynamic, 2)
	return Options{Declaration: twoInputs}.convert(&b.Model)
}

// stump votes for the first class if its test of column 0 holds.
func stump(b *onnx.Builder, x, mode string, threshold float64, yes int64) string {
	return b.Add(onnx.Node{Domain: onnx.ML, Op: "TreeEnsembleClassifier", Inputs: []string{x}, Attributes: []onnx.Attribute{
		onnx.TextsAttribute("classlabels_strings", "a", "b"), onnx.TextsAttribute("nodes_modes", mode, "LEAF", "LEAF"),
		onnx.IntsAttribute("nodes_treeids", 0, 0, 0), onnx.IntsAttribute("nodes_nodeids", 0, 1, 2), onnx.IntsAttribute("nodes_featureids", 0, 0, 0),
		onnx.FloatsAttribute("nodes_values", threshold, 0, 0), onnx.IntsAttribute("nodes_truenodeids", yes, 0, 0), onnx.IntsAttribute("nodes_falsenodeids", 2, 0, 0),
		onnx.IntsAttribute("class_treeids", 0, 0), onnx.IntsAttribute("class_nodeids", 1, 2), onnx.IntsAttribute("class_ids", 0, 1), onnx.FloatsAttribute("class_weights", 1, 1),
	}}, 2)[0]
}

// A large offset makes float32 round neighbouring integers to one value.
func TestThresholdsFollowFloat32(t *testing.T) {
	for mode, holds := range map[string]func(x, threshold float32) bool{
		"BRANCH_LEQ": func(x, threshold float32) bool { return x <= threshold },
		"BRANCH_LT":  func(x, threshold float32) bool { return x < threshold },
		"BRANCH_GTE": func(x, threshold float32) bool { return x >= threshold },
		"BRANCH_GT":  func(x, threshold float32) bool { return x > threshold },
	} {
		for _, c := range []struct{ offset, scale, at float32 }{{0, 1, 100}, {0, 1, 99.5}, {0, 1, -3}, {0, 1, 1e9}, {3.7, 0.1, 100}, {-1e8, -0.3, 100}} {
			scaled := func(x float32) float32 { return float32(x-c.offset) * c.scale }
			m := must.Get(importBuilt(func(b *onnx.Builder, x string) string {
				x = b.OpWith("Scaler", []string{x}, onnx.FloatsAttribute("offset", float64(c.offset)), onnx.FloatsAttribute("scale", float64(c.scale)))
				return stump(b, x, mode, float64(scaled(c.at)), 1)
			}))(t)
			for x := range 200 {
				if got := m.Apply([]float64{float64(x), 0}).Verdict == model.VerdictFor(0); got != holds(scaled(float32(x)), scaled(c.at)) {
					t.Fatalf("%s, %+v: %d takes the wrong branch", mode, c, x)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	dense := func(b *onnx.Builder, x string, in, out int64) string {
		return b.Op("MatMul", x, b.Floats("w", onnx.Float, slices.Repeat([]float64{1}, int(in*out)), in, out))
	}
	for want, build := range map[string]func(b *onnx.Builder, x string) string{
		"skip connections": func(b *onnx.Builder, x string) string { return b.Op("Add", x, b.Op("Relu", x)) },
		"cannot multiply":  func(b *onnx.Builder, x string) string { return b.Op("Mul", x, x) },
		"may only end":     func(b *onnx.Builder, x string) string { return dense(b, b.Op("Softmax", x), 2, 2) },
		"mixes flows":      func(b *onnx.Builder, x string) string { return b.Op("ArgMax", x) },
		"has 257 units": func(b *onnx.Builder, x string) string {
			return dense(b, b.Op("Relu", dense(b, x, 2, 257)), 257, 2)
		},
		"the shape [3 2]": func(b *onnx.Builder, x string) string { return dense(b, x, 3, 2) },
		"not finite": func(b *onnx.Builder, x string) string {
			return b.Op("Div", x, b.Floats("zero", onnx.Float, []float64{0}))
		},
		"mixture of inputs": func(b *onnx.Builder, x string) string { return stump(b, dense(b, x, 2, 2), "BRANCH_LEQ", 1, 1) },
		`"BRANCH_EQ"`:       func(b *onnx.Builder, x string) string { return stump(b, x, "BRANCH_EQ", 1, 1) },
		"reached twice":     func(b *onnx.Builder, x string) string { return stump(b, x, "BRANCH_LEQ", 1, 0) },
		"far too large": func(b *onnx.Builder, x string) string {
			return dense(b, dense(b, dense(b, b.Op("Relu", dense(b, x, 2, 20_000)), 20_000, 1), 1, 20_000), 20_000, 2)
		},
	} {
		if _, err := importBuilt(build); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for file, want := range map[string]string{
		"unsupported":   `operators that wiresum lacks: "Elu", "LayerNormalization"`,
		"sklearn-sizes": "takes 50 numbers per flow",
	} {
		if _, err := Import("testdata/"+file+".onnx", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzImport(f *testing.F) {
	for _, path := range must.Get(filepath.Glob("testdata/*.onnx"))(f) {
		f.Add(must.Get(os.ReadFile(path))(f))
	}
	d := declared(f, "flows")
	d.Classes = nil
	f.Fuzz(func(t *testing.T, data []byte) {
		graph, err := onnx.Decode(data, nil)
		if err != nil {
			return
		}
		if m, err := (Options{Declaration: d}).convert(graph); err == nil {
			if _, err := Export(m); err != nil {
				t.Errorf("what was imported cannot be exported: %v", err)
			}
		}
	})
}
