package onnx

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

// withNode imports a graph of one node. Of attributes with one name, the first counts.
func withNode(op string, attributes ...onnx.Attribute) (*model.Model, error) {
	return importBuilt(func(b *onnx.Builder, x string) string { return b.OpWith(op, []string{x}, attributes...) })
}

// binaryStump has one total for two classes: low up to 10 bytes, and high above.
func binaryStump(low, high float64, attributes ...onnx.Attribute) (*model.Model, error) {
	ints := onnx.IntsAttribute
	return withNode("TreeEnsembleClassifier", append(attributes,
		onnx.TextsAttribute("classlabels_strings", "a", "b"),
		onnx.TextsAttribute("nodes_modes", "BRANCH_LEQ", "LEAF", "LEAF"),
		ints("nodes_treeids", 0, 0, 0), ints("nodes_nodeids", 0, 1, 2), ints("nodes_featureids", 0, 0, 0),
		ints("nodes_truenodeids", 1, 0, 0), ints("nodes_falsenodeids", 2, 0, 0),
		ints("nodes_missing_value_tracks_true", 1, 0, 0), onnx.FloatsAttribute("nodes_values", 10, 0, 0),
		ints("class_treeids", 0, 0), ints("class_nodeids", 1, 2), ints("class_ids", 0, 0),
		onnx.FloatsAttribute("class_weights", low, high))...)
}

func wantRefusal(t *testing.T, want string) func(*model.Model, error) {
	return func(_ *model.Model, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestBinaryTreesGiveOnnxruntimesLabel(t *testing.T) {
	logistic := onnx.TextAttribute("post_transform", "LOGISTIC")
	for i, c := range []struct {
		low, high  float64
		attributes []onnx.Attribute
	}{
		{0.25, 0.75, nil},
		{-0.25, 0.25, nil},
		{-0.25, 0.25, []onnx.Attribute{logistic}},
		{-2, -0.75, []onnx.Attribute{logistic, onnx.FloatsAttribute("base_values", 1)}},
	} {
		m := must.Get(binaryStump(c.low, c.high, c.attributes...))(t)
		if m.Apply([]float64{10, 0}).Verdict.Class() != 0 || m.Apply([]float64{11, 0}).Verdict.Class() != 1 {
			t.Errorf("case %d does not change its class after 10 bytes", i)
		}
	}
}

func TestWhatRuntimesDisagreeOnIsRefused(t *testing.T) {
	base := func(values ...float64) onnx.Attribute { return onnx.FloatsAttribute("base_values", values...) }
	wantRefusal(t, "base_values")(binaryStump(-1, 1, base(3, -3)))
	wantRefusal(t, "base_values")(binaryStump(-1, 1, base(3), onnx.IntsAttribute("class_ids", 1, 1)))
	wantRefusal(t, "1 base_values for 3")(binaryStump(-1, 1, base(3),
		onnx.TextsAttribute("classlabels_strings", "a", "b", "c")))
	wantRefusal(t, "no leaf is negative")(binaryStump(0.25, 1, onnx.TextAttribute("post_transform", "LOGISTIC")))
	wantRefusal(t, "SOFTMAX_ZERO")(binaryStump(-1, 1, onnx.TextAttribute("post_transform", "SOFTMAX_ZERO")))
}

func TestAttributesAreReadOrRefused(t *testing.T) {
	across := onnx.IntAttribute("axis", 1)
	must.Get(withNode("ArgMax", across, onnx.IntAttribute("select_last_index", 0), onnx.IntAttribute("keepdims", 0)))(t)
	wantRefusal(t, "select_last_index")(withNode("ArgMax", across, onnx.IntAttribute("select_last_index", 1)))
	wantRefusal(t, `attribute "alpha"`)(withNode("Relu", onnx.FloatAttribute("alpha", 0.1)))
	wantRefusal(t, "mixes flows")(withNode("Flatten", onnx.IntAttribute("axis", 0)))
	wantRefusal(t, `attribute "novel"`)(binaryStump(-1, 1, onnx.IntAttribute("novel", 1)))
}

// ensemble has a tree of two tests for the first target, in which two branches
// share a leaf, and a lone leaf for the second. It goes through a file, for its tensor of bytes.
func ensemble(attributes ...onnx.Attribute) (*model.Model, error) {
	ints, b := onnx.IntsAttribute, onnx.NewBuilder("test")
	floats := func(name string, list ...float64) onnx.Attribute {
		return onnx.TensorAttribute(name,
			&onnx.Tensor{Type: onnx.Float, Shape: []int64{3}, Elements: onnx.Elements{Floats: list}})
	}
	x := b.Input("x", onnx.Float, onnx.Dynamic, 2)
	b.Output("y", b.OpWith("TreeEnsemble", []string{x}, append(attributes,
		onnx.IntAttribute("n_targets", 2), ints("tree_roots", 0, 2), modesOf(0, 3, 0),
		ints("nodes_featureids", 0, 1, 0), floats("nodes_splits", 10, 4, 0),
		ints("nodes_trueleafs", 1, 1, 1), ints("nodes_truenodeids", 0, 1, 2),
		ints("nodes_falseleafs", 0, 1, 1), ints("nodes_falsenodeids", 1, 0, 2),
		ints("leaf_targetids", 0, 0, 1), floats("leaf_weights", -2, 6, 1))...), onnx.Float, onnx.Dynamic, 2)
	return Options{Declaration: twoInputs}.convert(must.Be(onnx.Decode(b.Encode(), nil)))
}

func modesOf(modes ...int64) onnx.Attribute {
	return onnx.TensorAttribute("nodes_modes",
		&onnx.Tensor{Type: onnx.Uint8, Shape: []int64{3}, Elements: onnx.Elements{Ints: modes}})
}

func TestTreeEnsemble(t *testing.T) {
	for _, c := range []struct {
		attribute onnx.Attribute
		scale     float64
	}{
		{onnx.IntAttribute("post_transform", 0), 1},
		{onnx.IntAttribute("post_transform", 1), 1},
		{onnx.IntAttribute("post_transform", 2), 1},
		{onnx.IntAttribute("aggregate_function", 0), 0.5},
	} {
		m := must.Get(ensemble(c.attribute))(t)
		for inputs, first := range map[[2]float64]float64{{10, 5}: -2, {11, 4}: -2, {11, 5}: 6} {
			if got := m.Apply(inputs[:]).Scores; !slices.Equal(got, []float64{c.scale * first, c.scale}) {
				t.Errorf("%s %d: %v scores %v", c.attribute.Name, c.attribute.Ints, inputs, got)
			}
		}
	}
	wantRefusal(t, "is MAX")(ensemble(onnx.IntAttribute("aggregate_function", 3)))
	wantRefusal(t, "BRANCH_MEMBER")(ensemble(modesOf(6, 0, 0)))
	wantRefusal(t, `"200"`)(ensemble(modesOf(200, 0, 0)))
	wantRefusal(t, "is missing")(ensemble(onnx.IntsAttribute("tree_roots", 3)))
	wantRefusal(t, "differ in length")(ensemble(onnx.IntsAttribute("nodes_trueleafs", 1)))
	wantRefusal(t, "does not exist")(ensemble(onnx.IntsAttribute("leaf_targetids", 0, 0, 2)))
}

func TestLargeModelsImportFromGzip(t *testing.T) {
	for _, want := range []*model.Model{
		modeltest.Forest(1, 1600, 1, 16), modeltest.Deep(1, true, 256, 16, model.ReLU, model.ReLU),
	} {
		var file bytes.Buffer
		w, path := gzip.NewWriter(&file), filepath.Join(t.TempDir(), "model.onnx.gz")
		must.Get(w.Write(must.Get(Export(want))(t)))(t)
		must.Do(t, w.Close())
		must.Do(t, os.WriteFile(path, file.Bytes(), 0o644))
		inputs := slices.Repeat([]float64{1}, want.Inputs())
		got := must.Get(Import(path, Options{}))(t)
		if !slices.Equal(got.Apply(inputs).Scores, want.Apply(inputs).Scores) {
			t.Errorf("the %s has other scores", want.Kind)
		}
	}
}
