package kernel

import (
	"fmt"
	"math"

	"github.com/wiresum/wiresum/compiler/ir"
)

// node is a test of a tree. A leaf is a node that leads to itself.
type node struct {
	lane, threshold uint32 // the threshold is shifted as the lanes are
	next            [2]uint32
}

// tree is walked a level at a time for a whole batch, so that no packet waits
// for a load or a branch of the one before.
type tree struct {
	nodes  []node // the leaves first, so that a walk ends on its leaf's number
	root   uint32
	depth  int
	rows   []uint32 // a row of lanes per packet
	stride int
	out    *Column
}

func (p *planner) walk(s ir.Walk) (*Column, error) {
	in, rows, firstLeaf := p.sum(s.In), p.contents[s.Table], int64(p.program.Table(s.Table).Rows())
	if in == nil {
		return nil, fmt.Errorf("the native target cannot walk a tree over %s, which is no vector", s.In)
	}
	in.keep = true
	t := &tree{root: uint32(firstLeaf + 1), rows: in.out, stride: in.lanes, out: new(Column)}
	for leaf := range t.root {
		t.nodes = append(t.nodes, node{next: [2]uint32{leaf, leaf}})
	}
	depths := make([]int, len(rows))
	for i, row := range rows {
		n := node{
			lane:      uint32(row[ir.NodeLane]),
			threshold: uint32(min((row[ir.NodeThreshold]+1)<<in.shift()-1, math.MaxUint32)),
		}
		for side, next := range row[ir.NodeBelow:] {
			if n.next[side] = uint32(next - firstLeaf); next < firstLeaf {
				n.next[side], depths[next] = uint32(next)+t.root, depths[i]+1
			}
		}
		t.nodes, t.depth = append(t.nodes, n), max(t.depth, depths[i]+1)
	}
	if run := p.set.walkFull; run != nil && t.depth <= maxFullDepth {
		full := t.full()
		p.steps = append(p.steps, func(packets int) { run(full, packets) })
	} else {
		p.steps = append(p.steps, t.walk)
	}
	return t.out, nil
}

func (t *tree) walk(packets int) {
	at, nodes, rows, stride := t.out[:packets], t.nodes, t.rows, t.stride
	for i := range at {
		at[i] = t.root
	}
	for range t.depth {
		row := 0
		for i, index := range at {
			n := &nodes[index]
			at[i] = n.next[(uint64(n.threshold)-uint64(rows[row+int(n.lane)]))>>63]
			row += stride
		}
	}
}

// maxFullDepth keeps a full tree within a few pages.
const maxFullDepth = 10

// fullTree is a tree padded to its depth, where node n leads to 2n and 2n+1. A
// step is then three loads, a comparison and an addition.
type fullTree struct {
	*tree
	tests  [1 << maxFullDepth]struct{ lane, threshold uint32 }
	leaves [2 << maxFullDepth]uint32
}

func (t *tree) full() *fullTree {
	f := &fullTree{tree: t}
	var place func(at int, index uint32)
	place = func(at int, index uint32) {
		if at >= 1<<t.depth {
			f.leaves[at] = index
			return
		}
		n := t.nodes[index]
		f.tests[at].lane, f.tests[at].threshold = n.lane, n.threshold
		place(2*at, n.next[0])
		place(2*at+1, n.next[1])
	}
	place(1, t.root)
	return f
}
