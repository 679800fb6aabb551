package onnx

import (
	"encoding/json"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

const scoresOutput = "scores"

// Export returns the ONNX file of a float model. The input "features" is a row
// of float32 per flow. The outputs are "scores", and "class": an index, or -1
// for unknown. Weights stay in double, so Import gives the model back as it was.
func Export(m *model.Model) ([]byte, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	own, err := json.Marshal(metadata{metadataHeader, *m.Declaration(), m.Decision, m.SignForTanh})
	if err != nil {
		return nil, err
	}
	e := exporter{onnx.NewBuilder(string(m.Kind))}
	e.Metadata[metadataKey] = string(own)
	x := e.double(e.Input("features", onnx.Float, onnx.Dynamic, int64(m.Inputs())))
	if m.Kind == model.Forest {
		x = e.double(e.trees(x, m.Trees, m.Outputs()))
	}
	for _, layer := range m.Layers {
		x = e.layer(x, layer)
	}
	e.Output(scoresOutput, x, onnx.Double, onnx.Dynamic, int64(m.Outputs()))
	class := e.decide(x, m.Decision)
	if m.Decision.Reject {
		class = e.Op("Where", e.Op("Equal", class, e.index(int64(len(m.Classes)))), e.index(-1), class)
	}
	e.Output("class", class, onnx.Int64, onnx.Dynamic)
	return e.Encode(), nil
}

type exporter struct{ *onnx.Builder }

func (e exporter) double(x string) string {
	return e.OpWith("Cast", []string{x}, onnx.IntAttribute("to", int64(onnx.Double)))
}

func (e exporter) scalar(x float64) string { return e.Floats("scalar", onnx.Double, []float64{x}) }

func (e exporter) index(i int64) string { return e.Ints("index", []int64{i}) }

var activationOps = map[model.Activation]string{model.Tanh: "Tanh", model.Sigmoid: "Sigmoid", model.ReLU: "Relu"}

func (e exporter) layer(x string, l model.Layer) string {
	inputs, units := int64(len(l.Weights)), int64(len(l.Bias))
	x = e.Op("Gemm", x, e.Floats("weights", onnx.Double, slices.Concat(l.Weights...), inputs, units), e.Floats("bias", onnx.Double, l.Bias, units))
	switch l.Activation {
	case model.Identity:
		return x
	case model.Sign: // the operator of that name gives 0 for 0
		return e.Op("Where", e.Op("GreaterOrEqual", x, e.scalar(0)), e.scalar(1), e.scalar(-1))
	}
	return e.Op(activationOps[l.Activation], x)
}

// decide does as model.Decision.Decide.
func (e exporter) decide(scores string, d model.Decision) string {
	across := onnx.IntAttribute("axis", 1)
	best := e.OpWith("ArgMax", []string{scores}, across, onnx.IntAttribute("keepdims", 0))
	if d.Rule == model.Softmax {
		scores = e.OpWith("Softmax", []string{scores}, across)
	}
	top := e.Add(onnx.Node{Op: "TopK", Inputs: []string{scores, e.Ints("two", []int64{2}, 1)}}, 2)[0]
	first, second := e.OpWith("Gather", []string{top, e.index(0)}, across), e.OpWith("Gather", []string{top, e.index(1)}, across)
	threshold := e.scalar(d.Threshold)
	if d.Rule == model.Softmax {
		return e.Op("Where", e.Op("And", e.Op("GreaterOrEqual", first, threshold), e.Op("Less", second, threshold)), best, e.index(-1))
	}
	return e.Op("Where", e.Op("GreaterOrEqual", e.Op("Sub", first, second), threshold), best, e.index(-1))
}

// trees writes a regressor with a target per class, since runtimes read a
// classifier of two classes in ways of their own.
func (e exporter) trees(x string, trees []model.Tree, classes int) string {
	var l treeLists
	for i, tree := range trees {
		l.add(int64(i), tree)
	}
	doubles := func(name string, list []float64) onnx.Attribute {
		return onnx.TensorAttribute(name, &onnx.Tensor{Type: onnx.Double, Shape: []int64{int64(len(list))}, Elements: onnx.Elements{Floats: list}})
	}
	return e.Add(onnx.Node{Domain: onnx.ML, Op: "TreeEnsembleRegressor", Inputs: []string{x}, Attributes: []onnx.Attribute{
		onnx.IntAttribute("n_targets", int64(classes)),
		onnx.IntsAttribute("nodes_treeids", l.trees...),
		onnx.IntsAttribute("nodes_nodeids", l.nodes...),
		onnx.TextsAttribute("nodes_modes", l.modes...),
		onnx.IntsAttribute("nodes_featureids", l.inputs...),
		doubles("nodes_values_as_tensor", l.thresholds),
		onnx.IntsAttribute("nodes_truenodeids", l.below...),
		onnx.IntsAttribute("nodes_falsenodeids", l.above...),
		onnx.IntsAttribute("target_treeids", l.voteTrees...),
		onnx.IntsAttribute("target_nodeids", l.voteNodes...),
		onnx.IntsAttribute("target_ids", l.voteClasses...),
		doubles("target_weights_as_tensor", l.votes),
	}}, 1)[0]
}

// treeLists is trees as ONNX has them: a list for each property.
type treeLists struct {
	trees, nodes, inputs, below, above []int64
	modes                              []string
	thresholds                         []float64

	voteTrees, voteNodes, voteClasses []int64
	votes                             []float64
}

// add numbers a tree's leaves after its nodes.
func (l *treeLists) add(index int64, tree model.Tree) {
	id := func(b model.Branch) int64 {
		if leaf, ok := b.Leaf(); ok {
			return int64(len(tree.Nodes) + leaf)
		}
		return int64(b)
	}
	addNode := func(b model.Branch, mode string, n model.Node) {
		l.trees, l.nodes, l.modes = append(l.trees, index), append(l.nodes, id(b)), append(l.modes, mode)
		l.inputs, l.thresholds = append(l.inputs, int64(n.Input)), append(l.thresholds, float64(n.Threshold))
		l.below, l.above = append(l.below, id(n.Below)), append(l.above, id(n.Above))
	}
	for i, n := range tree.Nodes {
		addNode(model.Branch(i), "BRANCH_LEQ", n)
	}
	for leaf, votes := range tree.Leaves {
		addNode(model.ToLeaf(leaf), "LEAF", model.Node{})
		for class, vote := range votes {
			l.voteTrees, l.voteNodes = append(l.voteTrees, index), append(l.voteNodes, id(model.ToLeaf(leaf)))
			l.voteClasses, l.votes = append(l.voteClasses, int64(class)), append(l.votes, vote)
		}
	}
}
