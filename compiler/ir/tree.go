package ir

import (
	"fmt"
	"maps"
	"slices"

	"github.com/wiresum/wiresum/model"
)

// The cells of a row of Nodes.
const (
	NodeLane      = iota // of the value that is tested
	NodeThreshold        // the greatest that goes below
	NodeBelow            // a later row or, from Table.Rows on, that much more than a leaf
	NodeAbove
	NodeCells
)

// Walk follows a tree from row 0 of a Nodes table, and sets Out to the leaf, of
// which there is one more than the table has room for rows. No way is longer
// than Depth rows.
type Walk struct {
	In    string `json:"in"`
	Table string `json:"table"`
	Depth int    `json:"depth"`
	Out   string `json:"out"`
}

// Match sets Out to the row of a Ranges table whose box holds all lanes of In.
// The boxes do not overlap, and a row that is absent holds nothing. It is a
// tree in one lookup, for targets that match ranges but cannot walk.
type Match struct {
	In    string `json:"in"`
	Table string `json:"table"`
	Out   string `json:"out"`
}

// Kind implements Stage.
func (Walk) Kind() string { return "walk" }

// Kind implements Stage.
func (Match) Kind() string { return "match" }

func (s Walk) check(c *checker) {
	in, t := c.value(s.In), c.table(s.Table, Nodes, NodeCells)
	c.require(len(t.Keys) == 1 && t.Width == NodeWidth(in, t.Rows()),
		"table %s must have one key and %d bits", s.Table, NodeWidth(in, t.Rows()))
	c.require(s.Depth >= 1 && s.Depth <= model.MaxDepth, "a depth of %d", s.Depth)
	c.setIndex(s.Out, t.Rows()+1)
}

// NodeWidth returns the width of a Nodes table that tests a value.
func NodeWidth(in Value, rows int) int {
	return max(in.Width, IndexWidth(in.Lanes), IndexWidth(2*rows+1))
}

func (s Match) check(c *checker) {
	in := c.value(s.In)
	t := c.table(s.Table, Ranges, 2*in.Lanes)
	c.require(len(t.Keys) == 1 && t.Width == in.Width, "table %s must have one key and %d bits", s.Table, in.Width)
	c.setIndex(s.Out, t.Rows())
}

func (s Walk) checkRows(in Value, t Table, nodes []Row) error {
	if len(nodes) == 0 {
		return fmt.Errorf("table %s has no root", t.Name)
	}
	depths := make([]int, len(nodes)) // how many rows lead to each
	for i, node := range nodes {
		if node == nil || node[NodeLane] >= int64(in.Lanes) || depths[i] == s.Depth {
			return fmt.Errorf("table %s: row %d is absent, too deep, or tests no lane", t.Name, i)
		}
		for _, next := range node[NodeBelow:] {
			switch isLeaf := next >= int64(t.Rows()); {
			case next > 2*int64(t.Rows()) ||
				!isLeaf && (next <= int64(i) || next >= int64(len(nodes)) || depths[next] != 0):
				return fmt.Errorf("table %s: row %d leads back, to nothing, or to where another does", t.Name, i)
			case !isLeaf:
				depths[next] = depths[i] + 1
			}
		}
	}
	return nil
}

// WithoutWalks returns a checked program with a Match in place of each Walk.
// Its tables have no rows yet; Boxes gives them.
func (p *Program) WithoutWalks() *Program {
	flat := &Program{Window: p.Window, Values: p.Values, Tables: slices.Clone(p.Tables), Stages: slices.Clone(p.Stages)}
	for i, stage := range p.Stages {
		if s, ok := stage.(Walk); ok {
			in := p.Value(s.In)
			t := &flat.Tables[slices.IndexFunc(p.Tables, func(t Table) bool { return t.Name == s.Table })]
			*t = Table{Name: t.Name, Kind: Ranges, Keys: []int{t.Rows() + 1}, Lanes: 2 * in.Lanes, Width: in.Width}
			flat.Stages[i] = Match{In: s.In, Table: s.Table, Out: s.Out}
		}
	}
	return flat
}

// Boxes turns the program's contents into those of WithoutWalks: each leaf
// becomes the box of the values that reach it.
func (p *Program) Boxes(contents Contents) Contents {
	flat := maps.Clone(contents)
	for _, stage := range p.Stages {
		if s, ok := stage.(Walk); ok {
			flat[s.Table] = boxes(p.Value(s.In), contents[s.Table], int64(p.Table(s.Table).Rows()))
		}
	}
	return flat
}

func boxes(in Value, nodes []Row, firstLeaf int64) []Row {
	leaves := make([]Row, firstLeaf+1)
	var visit func(at int64, box Row)
	visit = func(at int64, box Row) {
		if at >= firstLeaf {
			leaves[at-firstLeaf] = box
			return
		}
		node := nodes[at]
		low, high := 2*node[NodeLane], 2*node[NodeLane]+1
		below, above := slices.Clone(box), box
		if below[high] = min(box[high], node[NodeThreshold]); below[low] <= below[high] {
			visit(node[NodeBelow], below)
		}
		if above[low] = max(box[low], node[NodeThreshold]+1); above[low] <= above[high] {
			visit(node[NodeAbove], above)
		}
	}
	visit(0, slices.Repeat(Row{0, 1<<in.Width - 1}, in.Lanes))
	for leaves[len(leaves)-1] == nil {
		leaves = leaves[:len(leaves)-1]
	}
	return leaves
}
