// Package infer translates a model's scalar operations to eBPF, and lays its
// tables out in a bank. The code never multiplies, not even for an address.
//
// Temporaries live in a per-CPU map and not on the stack. The stack is small,
// and the verifier tracks what is on it: it forgets what is in a map, so the
// two sides of a branch rejoin as one state, and its work stays linear.
package infer

import (
	"fmt"
	"iter"
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// The registers that the model's code expects. It keeps these and R6.
const (
	Flow = asm.R7 // the slot, which is locked
	Bank = asm.R8
	CPU  = asm.R9 // this CPU's counters and temporaries
)

const cacheLine = 64

// Model is a program with everything in its place.
type Model struct {
	Slot, PerCPU *bpfcode.Struct // xdpabi.Flow and xdpabi.Counters, extended
	Tables       []xdpabi.Table
	BankSize     int
	// Reach is how far beyond a bank's start the verifier thinks a lookup can
	// go, since it knows a row's number only to a power of two.
	Reach        int
	Accumulators []xdpabi.Lane

	code    *scalar.Code
	inputs  []bpfcode.Place
	scratch []bpfcode.Place
	bin     bpfcode.Place // what a search or a walk found
}

// New lays out a checked program.
func New(program *ir.Program) (*Model, error) {
	code, err := scalar.Expand(program)
	if err != nil {
		return nil, err
	}
	m := &Model{Slot: xdpabi.Flow.Extend("flow"), PerCPU: xdpabi.Counters.Extend("cpu"), code: code}
	m.placeWords()
	m.padLanes()
	m.placeTables()
	return m, m.foldRows()
}

// placeWords leaves the state in the slot, to be changed in place. A packet
// that finds its bank rewritten then spoils it, but has cut its flow off, so
// nothing reads the state again.
func (m *Model) placeWords() {
	m.bin = m.PerCPU.Add("bin", 8).In(CPU)
	for _, field := range m.code.Inputs {
		m.inputs = append(m.inputs, m.PerCPU.Add("input_"+string(field), 8).In(CPU))
	}
	sizes := m.temporarySizes()
	for i, word := range m.code.Scratch {
		if name := "model_" + word.Name; i < m.code.StateWords {
			m.scratch = append(m.scratch, m.Slot.Add(name, 8).In(Flow))
		} else {
			m.scratch = append(m.scratch, m.PerCPU.Add(name, sizes[i]).In(CPU))
		}
	}
	for _, o := range m.code.Accumulators {
		lane := xdpabi.Lane{Word: o.Index, Shift: o.Shift, Bits: o.Bits}
		if o.Bits == 0 {
			lane.Bits = ir.MaxWidth
		}
		m.Accumulators = append(m.Accumulators, lane)
	}
}

// temporarySizes gives a small index one byte, since a large model has thousands.
// The lanes that trees test stay whole words, which a node picks by their number.
func (m *Model) temporarySizes() []int {
	sizes := slices.Repeat([]int{8}, len(m.code.Scratch))
	for i, word := range m.code.Scratch {
		if word.Bits <= 8 {
			sizes[i] = 1
		}
	}
	for _, step := range m.code.Steps {
		if l := step.Lookup; l != nil && l.Depth > 0 {
			for _, lane := range l.Keys {
				sizes[lane.Index] = 8
			}
		}
	}
	return sizes
}

func (m *Model) placeTables() {
	for _, from := range m.code.Tables {
		t := xdpabi.Table{Table: from.Table, Offset: m.BankSize, Words: from.Words}
		t.Folded = slices.ContainsFunc(from.Cells, func(c scalar.Cell) bool { return c.Plus != c.Minus })
		share := 1 // the scalar code's words for each of ours
		if t.Folded {
			share = 2
		}
		if t.Words /= share; t.Kind == ir.Ranges {
			t.Words = xdpabi.RangeWords
		}
		for _, cell := range from.Cells {
			t.Cells = append(t.Cells, cell.Plus.Index/share*scalar.WordBits+cell.Plus.Shift)
		}
		if t.Kind == ir.Nodes {
			layOutNodes(&t)
		}
		m.Tables, m.BankSize = append(m.Tables, t), (t.End()+cacheLine-1)/cacheLine*cacheLine
		m.Reach = max(m.Reach, m.BankSize, t.Offset+8*t.Words*t.Span())
	}
}

// foldRows turns each addition of a positive word and subtraction of a
// negative word into one addition of their difference. eBPF wraps around, so
// the sum is the same, and the rows take half the cache.
func (m *Model) foldRows() error {
	for i := range m.code.Steps {
		step := &m.code.Steps[i]
		if step.Lookup == nil || !m.Tables[step.Lookup.Table].Folded {
			continue
		}
		var folded []scalar.Op
		for pair := range slices.Chunk(step.Ops, 2) {
			add, sub := pair[0], pair[len(pair)-1]
			if add.Code != scalar.Add || sub.Code != scalar.Sub || sub.A != add.Dst ||
				add.B.Space != scalar.Row || sub.B.Index != add.B.Index+1 {
				return fmt.Errorf("internal error, please report it: the rows of %s cannot be folded",
					m.Tables[step.Lookup.Table].Name)
			}
			add.Dst, add.B.Index = sub.Dst, add.B.Index/2
			folded = append(folded, add)
		}
		step.Ops = folded
	}
	return nil
}

// Inputs yields the packet's fields that the code reads, and where it expects them.
func (m *Model) Inputs() iter.Seq2[traffic.Field, bpfcode.Place] {
	return func(yield func(traffic.Field, bpfcode.Place) bool) {
		for i, field := range m.code.Inputs {
			if !yield(field, m.inputs[i]) {
				return
			}
		}
	}
}
