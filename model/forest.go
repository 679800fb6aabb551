package model

import (
	"errors"
	"fmt"
	"slices"
)

// Limits of a forest.
const (
	MaxTrees  = 4000
	MaxLeaves = 4096 // of a tree
	MaxDepth  = 48
)

// Tree is a decision tree over a model's statistics, which are whole numbers.
type Tree = TreeOf[uint32]

// Node is a test in a Tree.
type Node = NodeOf[uint32]

// TreeOf is a decision tree with thresholds of type T. It has one leaf more than
// it has nodes, and starts at node 0, or at its only leaf.
type TreeOf[T uint32 | float64] struct {
	Nodes  []NodeOf[T] `json:"nodes"`
	Leaves [][]float64 `json:"leaves"` // what each adds to the score of each class
}

// NodeOf goes Below if an input is at most the threshold, and otherwise Above.
type NodeOf[T uint32 | float64] struct {
	Input     int    `json:"input"`
	Threshold T      `json:"threshold"`
	Below     Branch `json:"below"`
	Above     Branch `json:"above"`
}

// Branch is the index of a later node or, if negative, a leaf: -1 is the first.
type Branch int

// ToLeaf returns the branch that ends at a leaf.
func ToLeaf(leaf int) Branch { return Branch(^leaf) }

// Leaf returns the index of the leaf, if the branch ends at one.
func (b Branch) Leaf() (leaf int, ok bool) { return int(^b), b < 0 }

// Root returns the branch at which the tree starts.
func (t TreeOf[T]) Root() Branch {
	if len(t.Nodes) == 0 {
		return ToLeaf(0)
	}
	return 0
}

// Leaf returns the index of the leaf that the inputs reach.
func (t TreeOf[T]) Leaf(inputs []float64) int {
	return Walk(t.Root(), inputs, func(at Branch) NodeOf[T] { return t.Nodes[at] })
}

// Walk follows the inputs from a branch to a leaf, however the nodes are stored, and returns its index.
func Walk[T uint32 | float64](at Branch, inputs []float64, nodeAt func(Branch) NodeOf[T]) int {
	for at >= 0 {
		node := nodeAt(at)
		if at = node.Above; inputs[node.Input] <= float64(node.Threshold) {
			at = node.Below
		}
	}
	return int(^at)
}

// Depth returns the most nodes on the way to a leaf.
func (t TreeOf[T]) Depth() int {
	depths := make([]int, len(t.Nodes)+1) // of each subtree
	for i, node := range slices.Backward(t.Nodes) {
		for _, branch := range []Branch{node.Below, node.Above} {
			if depths[i] = max(depths[i], 1); branch >= 0 {
				depths[i] = max(depths[i], 1+depths[branch])
			}
		}
	}
	return depths[0]
}

func (m *Model) validateForest() error {
	switch {
	case len(m.Statistics) == 0 || len(m.Layers) > 0:
		return errors.New("a forest has statistics and trees, and neither features nor layers")
	case len(m.Trees) == 0 || len(m.Trees) > MaxTrees:
		return fmt.Errorf("%d trees; there must be 1 to %d", len(m.Trees), MaxTrees)
	}
	for i, tree := range m.Trees {
		if err := tree.validate(len(m.Statistics), m.Outputs()); err != nil {
			return fmt.Errorf("tree %d: %w", i+1, err)
		}
	}
	return nil
}

func (t TreeOf[T]) validate(inputs, classes int) error {
	if len(t.Leaves) > MaxLeaves || len(t.Leaves) != len(t.Nodes)+1 {
		return fmt.Errorf("%d leaves and %d nodes; there must be one leaf more than nodes, and at most %d", len(t.Leaves), len(t.Nodes), MaxLeaves)
	}
	reached := map[Branch]bool{}
	for i, node := range t.Nodes {
		if node.Input < 0 || node.Input >= inputs {
			return fmt.Errorf("node %d: there is no input %d", i, node.Input)
		}
		for _, b := range []Branch{node.Below, node.Above} {
			if leaf, isLeaf := b.Leaf(); reached[b] || isLeaf && leaf >= len(t.Leaves) || !isLeaf && (int(b) <= i || int(b) >= len(t.Nodes)) {
				return fmt.Errorf("node %d: the branch %d leads back, to nothing, or to where another does", i, b)
			}
			reached[b] = true
		}
	}
	for i, votes := range t.Leaves {
		if len(votes) != classes || slices.ContainsFunc(votes, notFinite) {
			return fmt.Errorf("leaf %d needs a finite vote for each of %d classes", i, classes)
		}
	}
	if depth := t.Depth(); depth > MaxDepth {
		return fmt.Errorf("a depth of %d is over the limit of %d", depth, MaxDepth)
	}
	return nil
}
