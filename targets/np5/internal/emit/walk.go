package emit

import (
	"fmt"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/np5/internal/asm"
)

// walk follows a tree without leaving search, which can move and compare. Each
// level is written out, so no contents of a bank can make a packet loop.
func (e *emitter) walk(l *listing, lookup *scalar.Lookup) {
	const value, branch = "t0", "t1"
	table := &e.Tables[lookup.Table]
	cell := func(which int) string { return e.operand(table.Cells[which].Plus, table) }
	lane := table.Cells[ir.NodeLane].Plus
	lane.Bits = ir.IndexWidth(len(lookup.Keys))
	node, leaf := "0", "leaf."+table.Name
	for level := range lookup.Depth {
		if level > 0 {
			l.statement("jle", asm.Number(uint64(table.Rows())), branch, leaf)
			node = branch
		}
		chosen := fmt.Sprintf("level_%d.%s", level+1, table.Name)
		l.statement("lookup", rowRegister(table), TablePrefix+table.Name, "flow_bank", node)
		l.statement("pick", value, e.operand(lookup.Keys[0], nil), e.operand(lane, table))
		l.statement("mov", branch, cell(ir.NodeBelow))
		l.statement("jle", value, cell(ir.NodeThreshold), chosen)
		l.statement("mov", branch, cell(ir.NodeAbove))
		l.line("%s:", chosen)
	}
	l.line("%s:", leaf)
	l.statement("mov", rowRegister(table), branch)
}
