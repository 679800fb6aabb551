package infer

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
)

// Each cell of a node has bytes of its own, so that one load fetches it.
const (
	nodeCellSize = ir.MaxWidth / 8
	nodeSize     = ir.NodeCells * nodeCellSize
)

func layOutNodes(t *xdpabi.Table) {
	t.Words, t.Cells = nodeSize/8, make([]int, ir.NodeCells)
	for cell := range t.Cells {
		t.Cells[cell] = cell * nodeCellSize * 8
	}
}

// pickable returns how many words a node's lane can name once it is masked.
func pickable(l *scalar.Lookup) int { return 1 << ir.IndexWidth(len(l.Keys)) }

// padLanes keeps every word that a node can name within the per-CPU value.
func (m *Model) padLanes() {
	for _, step := range m.code.Steps {
		if l := step.Lookup; l != nil && l.Depth > 0 {
			if short := m.scratch[l.Keys[0].Index].Offset + 8*pickable(l) - m.PerCPU.Size(); short > 0 {
				m.PerCPU.Array("after_"+m.code.Scratch[l.Keys[0].Index].Name, 8, short/8)
			}
		}
	}
}

// PassingBranches returns how many of the code's branches the verifier never has to keep: see walk.
func (m *Model) PassingBranches() (branches int) {
	for _, step := range m.code.Steps {
		if step.Lookup != nil {
			branches += max(0, step.Lookup.Depth-2)
		}
	}
	return branches
}

// walk writes out every level of a tree. A level chooses its branch by
// arithmetic, so its only jump is the one that leaves at a leaf, and that also
// proves to the verifier that the next node lies within the table.
// The verifier follows a branch that is not taken first. Here that one leaves,
// so it has one branch of a tree to come back to, and not one for each level.
func (e *emitter) walk(t xdpabi.Table, l *scalar.Lookup) rowPlace {
	root, leaf := registers[0], e.NewLabel("leaf")
	cell := func(name string, which int) bpfcode.Place {
		return bpfcode.Field{Name: t.Name + " " + name, Offset: which * nodeCellSize, Size: nodeCellSize}.In(row)
	}
	lanes := e.scratch[l.Keys[0].Index]
	lanes.Base, lanes.Name = asm.R0, "the lane that the node tests"
	e.emit(asm.Mov.Reg(root, Bank), asm.Add.Imm(root, int32(t.Offset)), asm.Mov.Reg(row, root))
	for level := range l.Depth {
		if level > 0 {
			e.Unless(row, asm.JLT, int32(t.Rows()), func() { e.Goto(leaf) })
			e.times(row, nodeSize)
			e.emit(asm.Add.Reg(row, root))
		}
		e.Load(asm.R0, cell("lane", ir.NodeLane))
		e.emit(asm.And.Imm(asm.R0, int32(pickable(l)-1)), asm.LSh.Imm(asm.R0, 3), asm.Add.Reg(asm.R0, CPU))
		e.Load(asm.R0, lanes)
		e.Load(asm.R1, cell("threshold", ir.NodeThreshold))
		e.emit(asm.Sub.Reg(asm.R1, asm.R0), asm.RSh.Imm(asm.R1, 63))
		e.times(asm.R1, nodeCellSize)
		e.emit(asm.Add.Reg(row, asm.R1))
		e.Load(row, cell("branch below, or above", ir.NodeBelow))
	}
	e.Label(leaf)
	e.Store(e.bin, row)
	return rowPlace(e.bin)
}
