// Package trees learns random forests of CART trees from rows of numbers. The
// same data and options give the same trees.
package trees

import (
	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model"
)

// Tree is a model.Tree whose thresholds need not be whole numbers.
type Tree struct {
	Nodes  []Node
	Leaves [][]float64 // what each adds to the score of each class
}

// Node goes Below if an input is at most the threshold, and otherwise Above.
type Node struct {
	Input        int
	Threshold    float64
	Below, Above model.Branch
}

// Leaf returns the index of the leaf that a row reaches.
func (t Tree) Leaf(row []float64) int {
	if len(t.Nodes) == 0 {
		return 0
	}
	var at model.Branch
	for at >= 0 {
		node := &t.Nodes[at]
		if at = node.Above; row[node.Input] <= node.Threshold {
			at = node.Below
		}
	}
	leaf, _ := at.Leaf()
	return leaf
}

// Forest is one or more trees whose votes are added.
type Forest []Tree

// Classify sets the score of each class for a row, and returns the best class.
func (f Forest) Classify(scores, row []float64) (class int) {
	clear(scores)
	for _, tree := range f {
		floats.Add(scores, tree.Leaves[tree.Leaf(row)])
	}
	return floats.MaxIdx(scores)
}
