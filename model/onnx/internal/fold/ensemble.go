package fold

import (
	"errors"
	"fmt"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

// TreeEnsemble numbers what the operators before it spell out.
var (
	modeNames = []string{
		"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ", "BRANCH_MEMBER",
	}
	transformNames = []string{"NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"}
	aggregateNames = []string{"AVERAGE", "SUM", "MIN", "MAX"}
)

func spell(names []string, number int64) string {
	if number < 0 || number >= int64(len(names)) {
		return fmt.Sprint(number)
	}
	return names[number]
}

// treeEnsemble is the one operator for trees from set 5 of ai.onnx.ml on. It gives scores, and no label.
func treeEnsemble(c *call) (value, error) {
	transform := spell(transformNames, c.Int("post_transform", 0))
	aggregate := spell(aggregateNames, c.Int("aggregate_function", 1))
	if aggregate != "SUM" && aggregate != "AVERAGE" {
		return value{}, fmt.Errorf("its aggregate_function is %s, and firmware adds the votes of trees", aggregate)
	}
	table, err := c.readEnsemble()
	if err := errors.Join(err, checkTransform(transform)); err != nil {
		return value{}, err
	}
	v := value{element: c.in[0].element}
	v.row, err = table.sums()
	if aggregate == "AVERAGE" {
		v.row = mapped(v.row, func(s sum) sum { return s.affine(1/float64(len(table.roots)), 0) })
	}
	switch {
	case transform == "NONE":
	case table.totals > 1: // onnxruntime 1.24 swaps the numbers of the two transforms, and both keep the order
		v.stage = ranking
	case transform == "LOGISTIC":
		v.row = mapped(v.row, func(s sum) sum { return c.add(unit{activation: model.Sigmoid, of: s}) })
	default:
		return value{}, errors.New("the softmax of one target is always 1")
	}
	return v, err
}

// readEnsemble reads a list of nodes and one of leaves, which all trees share.
// The flag that tells a branch's list stands in for the tree of a nodeID.
func (c *call) readEnsemble() (*nodeTable, error) {
	const inNodes, inLeaves = 0, 1
	ints := func(name string) []int64 { return c.Attribute(name).Ints }
	tensor := func(name string) onnx.Elements {
		if t := c.Attribute(name).Tensor; t != nil {
			return t.Elements
		}
		return onnx.Elements{}
	}
	columns, modes, thresholds := ints("nodes_featureids"), tensor("nodes_modes").Ints, tensor("nodes_splits").Floats
	yes, yesList := ints("nodes_truenodeids"), ints("nodes_trueleafs")
	no, noList := ints("nodes_falsenodeids"), ints("nodes_falseleafs")
	roots, targets, weights := ints("tree_roots"), ints("leaf_targetids"), tensor("leaf_weights").Floats
	if !sameLengths(len(columns), len(modes), len(thresholds), len(yes), len(yesList), len(no), len(noList)) ||
		!sameLengths(len(targets), len(weights)) || len(roots) == 0 {
		return nil, errors.New("its lists of roots, nodes or leaves are empty, or differ in length")
	}
	t, err := c.newNodeTable(int(c.Int("n_targets", 1)), max(len(weights), len(columns)+len(roots)))
	if err != nil {
		return nil, err
	}
	t.roots = mapped(roots, func(root int64) nodeID { return nodeID{inNodes, root} })
	for i, column := range columns {
		t.nodes[nodeID{inNodes, int64(i)}] = &treeNode{
			mode: spell(modeNames, modes[i]), column: column, threshold: thresholds[i],
			yes: nodeID{yesList[i], yes[i]}, no: nodeID{noList[i], no[i]},
		}
	}
	for i, target := range targets {
		if target < 0 || target >= int64(t.totals) {
			return nil, fmt.Errorf("leaf %d votes for a target that does not exist", i)
		}
		leaf := &treeNode{mode: "LEAF"}
		t.nodes[nodeID{inLeaves, int64(i)}], t.votesOf(leaf)[target] = leaf, weights[i]
	}
	return t, nil
}
