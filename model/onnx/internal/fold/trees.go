package fold

import (
	"errors"
	"fmt"
	"slices"
	"sort"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

// ensemble is trees whose leaves have a vote for each of some totals.
type ensemble struct{ trees []model.Tree }

func treeClassifier(c *call) (value, error) {
	v, transform := value{stage: label, labels: c.classLabels()}, c.Text("post_transform", "NONE")
	if err := checkTransform(transform); err != nil {
		return v, err
	}
	totals, base, ids := v.labels.Len(), c.list("base_values"), c.Attribute("class_ids").Ints
	// With two classes, exporters give one total, which speaks for the second.
	single := totals == 2 && len(ids) > 0 && slices.Min(ids) == slices.Max(ids)
	switch {
	case totals < 2:
		return v, fmt.Errorf("it has %d class labels, and needs two or more", totals)
	case totals == 2 && len(base) > 0 && (!single || ids[0] != 0 || len(base) > 1):
		return v, errors.New("with two classes, runtimes agree on base_values only if there is one, " +
			"and every vote has the class id 0; add them to the leaves of the first tree instead")
	case single && len(base) == 1:
		base = []float64{base[0], 0}
	case totals == 2 && !single:
		c.note("the trees vote for each of two classes, and the greater score wins; " +
			"onnxruntime's label asks only whether the second is positive")
	}
	row, err := c.votes("class", totals, base)
	if v.row = row; err != nil || !single {
		return v, err
	}
	if v.row = []sum{row[ids[0]]}; slices.Min(c.list("class_weights")) < 0 {
		return v, nil
	}
	// Without a negative leaf, onnxruntime takes the total for a probability.
	if transform != "NONE" {
		return v, fmt.Errorf("no leaf is negative and post_transform is %s, so onnxruntime's label changes at a total "+
			"of 0.5 and its probabilities at 0; move a constant from the leaves to base_values", transform)
	}
	v.row = []sum{v.row[0].affine(-1, 1), v.row[0]}
	return v, nil
}

func treeRegressor(c *call) (value, error) {
	if c.Int("n_targets", 1) < 2 || c.Text("aggregate_function", "SUM") != "SUM" || c.Text("post_transform", "NONE") != "NONE" {
		return value{}, errors.New("this is a regressor, and wiresum takes classifiers, or plain sums with a target per class")
	}
	row, err := c.votes("target", int(c.Int("n_targets", 1)), c.list("base_values"))
	return value{row: row, element: onnx.Float}, err
}

// list returns an attribute that may also be given as a tensor, in double.
func (c *call) list(name string) []float64 {
	if t := c.Attribute(name + "_as_tensor").Tensor; t != nil {
		return t.Floats
	}
	return c.Attribute(name).Floats
}

// votes returns the totals of the node's trees, whose attributes for leaves have this prefix.
func (c *call) votes(prefix string, totals int, base []float64) ([]sum, error) {
	if len(base) != 0 && len(base) != totals {
		return nil, fmt.Errorf("it has %d base_values for %d classes", len(base), totals)
	}
	table, err := c.readNodes(totals)
	if err != nil {
		return nil, err
	}
	if err := table.readVotes(c, prefix); err != nil {
		return nil, err
	}
	row, err := table.sums()
	if err != nil || len(base) == 0 {
		return row, err
	}
	return pairwise(row, base, func(s sum, b float64) sum { return s.affine(1, b) })
}

// sums grows the trees, and returns their totals.
func (t *nodeTable) sums() ([]sum, error) {
	if len(t.roots) > model.MaxTrees {
		return nil, fmt.Errorf("%d trees are over the limit of %d; boosting makes a tree per class in each round, "+
			"so n_estimators may be %d", len(t.roots), model.MaxTrees, model.MaxTrees/t.totals)
	}
	e := &ensemble{}
	for i, root := range t.roots {
		var tree model.Tree
		if _, err := t.grow(&tree, root, 0); err != nil {
			return nil, fmt.Errorf("tree %d: %w", i+1, err)
		}
		e.trees = append(e.trees, tree)
	}
	row := make([]sum, t.totals)
	for vote := range row {
		row[vote] = t.add(unit{trees: e, vote: vote})
	}
	return row, nil
}

type nodeID struct{ tree, node int64 }

// treeNode is a node as the file has it.
type treeNode struct {
	mode      string
	column    int64
	threshold float64
	yes, no   nodeID
	votes     []float64
	visited   bool
}

type nodeTable struct {
	*folder
	row    []sum
	totals int
	nodes  map[nodeID]*treeNode
	roots  []nodeID
}

// newNodeTable returns an empty table, if there is room for so many leaves.
func (c *call) newNodeTable(totals, leaves int) (*nodeTable, error) {
	if totals < 1 || totals > model.MaxClasses+1 { // an export's last total may stand for no class
		return nil, fmt.Errorf("%d classes; there must be 2 to %d", totals, model.MaxClasses)
	}
	row, err := c.row(0)
	t := &nodeTable{folder: c.folder, row: row, totals: totals, nodes: map[nodeID]*treeNode{}}
	return t, errors.Join(err, c.spend(leaves*totals/2, 0)) // a vote is half a term
}

func (c *call) readNodes(totals int) (*nodeTable, error) {
	ints := func(name string) []int64 { return c.Attribute("nodes_" + name).Ints }
	trees, ids, columns, yes, no := ints("treeids"), ints("nodeids"), ints("featureids"), ints("truenodeids"), ints("falsenodeids")
	modes, thresholds := c.Attribute("nodes_modes").Strings, c.list("nodes_values")
	if !sameLengths(len(trees), len(ids), len(columns), len(yes), len(no), len(modes), len(thresholds)) {
		return nil, errors.New("its lists of nodes are empty, or differ in length")
	}
	t, err := c.newNodeTable(totals, len(trees)/2)
	if err != nil {
		return nil, err
	}
	started := map[int64]bool{}
	for i, tree := range trees {
		id := nodeID{tree, ids[i]}
		if !started[tree] {
			started[tree], t.roots = true, append(t.roots, id)
		}
		t.nodes[id] = &treeNode{mode: modes[i], column: columns[i], threshold: thresholds[i], yes: nodeID{tree, yes[i]}, no: nodeID{tree, no[i]}}
	}
	return t, nil
}

func sameLengths(lengths ...int) bool {
	return lengths[0] > 0 && slices.Min(lengths) == slices.Max(lengths)
}

func (t *nodeTable) readVotes(c *call, prefix string) error {
	trees, nodes, totals := c.Attribute(prefix+"_treeids").Ints, c.Attribute(prefix+"_nodeids").Ints, c.Attribute(prefix+"_ids").Ints
	weights := c.list(prefix + "_weights")
	if !sameLengths(len(trees), len(nodes), len(totals), len(weights)) {
		return errors.New("its lists of votes are empty, or differ in length")
	}
	for i, weight := range weights {
		leaf := t.nodes[nodeID{trees[i], nodes[i]}]
		if leaf == nil || totals[i] < 0 || totals[i] >= int64(t.totals) {
			return fmt.Errorf("vote %d is for a node or a class that does not exist", i+1)
		}
		t.votesOf(leaf)[totals[i]] += weight
	}
	return nil
}

func (t *nodeTable) votesOf(leaf *treeNode) []float64 {
	if leaf.votes == nil {
		leaf.votes = make([]float64, t.totals)
	}
	return leaf.votes
}

// grow adds a subtree. It leaves out the tests that every flow answers alike.
func (t *nodeTable) grow(tree *model.Tree, id nodeID, depth int) (model.Branch, error) {
	n := t.nodes[id]
	switch {
	case n == nil || n.visited:
		return 0, fmt.Errorf("node %d is missing, or is reached twice", id.node)
	case depth > model.MaxDepth:
		return 0, fmt.Errorf("it is deeper than the limit of %d; set max_depth", model.MaxDepth)
	case len(tree.Leaves) == model.MaxLeaves:
		return 0, fmt.Errorf("it has more than the limit of %d leaves; set max_leaf_nodes", model.MaxLeaves)
	}
	if n.visited = n.mode != "LEAF"; !n.visited { // branches may share a leaf
		tree.Leaves = append(tree.Leaves, t.votesOf(n))
		return model.ToLeaf(len(tree.Leaves) - 1), nil
	}
	node, below, above, err := t.split(n)
	if err != nil {
		return 0, err
	}
	if below == above {
		return t.grow(tree, below, depth+1)
	}
	at := len(tree.Nodes)
	tree.Nodes = append(tree.Nodes, node)
	if node.Below, err = t.grow(tree, below, depth+1); err != nil {
		return 0, err
	}
	node.Above, err = t.grow(tree, above, depth+1)
	tree.Nodes[at] = node
	return model.Branch(at), err
}

var modes = map[string]func(x, threshold float64) bool{
	"BRANCH_LEQ": func(x, threshold float64) bool { return x <= threshold },
	"BRANCH_LT":  func(x, threshold float64) bool { return x < threshold },
	"BRANCH_GTE": func(x, threshold float64) bool { return x >= threshold },
	"BRANCH_GT":  func(x, threshold float64) bool { return x > threshold },
}

// split finds the greatest integer that takes the same branch as 0. Scaling and
// rounding keep or reverse the order of inputs, so a bisection is exact.
func (t *nodeTable) split(n *treeNode) (node model.Node, below, above nodeID, err error) {
	holds, ok := modes[n.mode]
	switch {
	case !ok:
		return node, below, above, fmt.Errorf("wiresum lacks the test %.30q", n.mode)
	case n.column < 0 || n.column >= int64(len(t.row)):
		return node, below, above, fmt.Errorf("a row of %d has no column %d", len(t.row), n.column)
	case t.row[n.column].replay == nil:
		return node, below, above, errors.New("it tests a mixture of inputs; only scalers and the choice of columns may come before trees")
	}
	column := t.row[n.column]
	branch := func(x int) nodeID {
		if holds(column.replay(float64(x)), n.threshold) {
			return n.yes
		}
		return n.no
	}
	node.Input = column.terms[0].unit
	largest := int(t.Columns[node.Input].Largest(t.Window))
	below, above = branch(0), branch(largest)
	node.Threshold = uint32(sort.Search(largest, func(x int) bool { return branch(x+1) != below }))
	return node, below, above, nil
}
