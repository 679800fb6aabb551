package compiler

import (
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// lowerForest finds each tree's leaf, and sums the leaves' votes. The trees'
// shapes are rows, so any forest within the headroom has the same program.
func (b *builder) lowerForest() error {
	headroom, statistics := b.Options.Headroom, b.track()
	spare := model.Tree{Leaves: [][]float64{make([]float64, b.Model.Outputs())}}
	var terms []term
	// The headroom is less than the model only while a budget is probed.
	for i, tree := range padded(b.Model.Trees, headroom.Trees, spare)[:headroom.Trees] {
		name := fmt.Sprintf("tree%d", i)
		nodes := ir.Table{
			Name: name, Kind: ir.Nodes, Keys: []int{headroom.Leaves - 1}, Lanes: ir.NodeCells,
			Width: ir.NodeWidth(statistics, headroom.Leaves-1),
		}
		leaf := b.index(name+"_leaf", headroom.Leaves)
		b.stage(ir.Walk{In: statistics.Name, Table: b.table(nodes).Table, Depth: headroom.Depth, Out: leaf.Value})
		b.later(func() { b.Contents[name] = nodeRows(tree, nodes, 1<<statistics.Width-1) })
		terms = append(terms, term{name + "_votes", leaf, headroom.Leaves, func(leaf int, scores []float64) {
			if leaf < len(tree.Leaves) {
				floats.Add(scores, tree.Leaves[leaf])
			}
		}})
	}
	scores, err := b.sumTerms(0, "scores", headroom.Classes, b.Options.Format.Bits-1, spare.Leaves[0], terms)
	b.decide(scores)
	return err
}

func nodeRows(tree model.Tree, t ir.Table, largest int64) []ir.Row {
	cell := func(b model.Branch) int64 {
		if leaf, ok := b.Leaf(); ok {
			return int64(t.Rows() + leaf)
		}
		return int64(b)
	}
	if len(tree.Nodes) == 0 { // a test that every value passes
		return []ir.Row{{0, largest, cell(tree.Root()), cell(tree.Root())}}
	}
	rows := make([]ir.Row, len(tree.Nodes))
	for i, node := range tree.Nodes {
		rows[i] = ir.Row{int64(node.Input), min(int64(node.Threshold), largest), cell(node.Below), cell(node.Above)}
	}
	return rows
}
