// Package bpfcode writes eBPF objects without a C compiler: functions with
// labels and comments, the structs that they share with Go, a packet parser,
// and the ELF file and listing that hold them. Objects are little-endian.
package bpfcode

import (
	"fmt"
	"math"
	"slices"

	"github.com/cilium/ebpf/asm"
)

// The ELF sections that tell a loader what a function is.
const (
	XDP        = "xdp.frags" // a driver with jumbo frames refuses plain "xdp"
	TC         = "tc"
	Subprogram = ".text" // global, so the verifier walks it once however often it is called
)

// Function is a program or a subprogram that is being written.
type Function struct {
	Name, Section string
	Doc           string
	Argument      *Struct // what a subprogram's one argument points to

	lines   []line
	pending line // the labels and comment of the next instruction
	labels  int
}

type line struct {
	asm.Instruction
	labels  []string
	comment string // stands above the instruction
	operand string // names the memory that it touches
}

// Emit appends instructions.
func (f *Function) Emit(instructions ...asm.Instruction) {
	for _, instruction := range instructions {
		f.pending.Instruction = instruction
		f.lines, f.pending = append(f.lines, f.pending), line{}
	}
}

// Len returns the number of instructions so far.
func (f *Function) Len() int { return len(f.lines) }

// Branches returns the number of conditional jumps so far.
func (f *Function) Branches() (branches int) {
	for _, l := range f.lines {
		if l.jumps() && l.OpCode.JumpOp() != asm.Ja {
			branches++
		}
	}
	return branches
}

// Comment says what the next instructions do. It reaches the listing and,
// through BTF, the kernel's own dumps.
func (f *Function) Comment(format string, args ...any) {
	if f.pending.comment != "" {
		f.pending.comment += " "
	}
	f.pending.comment += fmt.Sprintf(format, args...)
}

// Label names the next instruction.
func (f *Function) Label(name string) { f.pending.labels = append(f.pending.labels, name) }

// NewLabel returns a name that no other label of the function has.
func (f *Function) NewLabel(stem string) string {
	f.labels++
	return fmt.Sprintf("%s_%d", stem, f.labels)
}

// Goto jumps to a label.
func (f *Function) Goto(label string) { f.Emit(asm.Ja.Label(label)) }

// Unless runs body unless the register compares to the constant as op says.
func (f *Function) Unless(r asm.Register, op asm.JumpOp, constant int32, body func()) {
	end := f.NewLabel("past")
	f.Emit(op.Imm(r, constant, end))
	body()
	f.Label(end)
}

// Return ends the function with a constant.
func (f *Function) Return(value int32) { f.Emit(asm.Mov.Imm(asm.R0, value), asm.Return()) }

// Place is a field of the struct that a register points to.
type Place struct {
	Base asm.Register
	Field
}

// Load reads a place into a register.
func (f *Function) Load(to asm.Register, p Place) {
	f.pending.operand = p.Name
	f.Emit(asm.LoadMem(to, p.Base, p.offset(), p.size()))
}

// Store writes a register to a place.
func (f *Function) Store(p Place, from asm.Register) {
	f.pending.operand = p.Name
	f.Emit(asm.StoreMem(p.Base, p.offset(), from, p.size()))
}

// Set writes a constant to a place.
func (f *Function) Set(p Place, value int32) {
	f.pending.operand = p.Name
	f.Emit(asm.Instruction{OpCode: asm.StoreImmOp(p.size()), Dst: p.Base, Offset: p.offset(), Constant: int64(value)})
}

// Copy moves one place to another, through a register.
func (f *Function) Copy(to, from Place, through asm.Register) {
	f.Load(through, from)
	f.Store(to, through)
}

// Increment adds one to a place that no other CPU writes.
func (f *Function) Increment(p Place, through asm.Register) {
	f.Load(through, p)
	f.Emit(asm.Add.Imm(through, 1))
	f.Store(p, through)
}

// AddTo adds a register to a place that no other CPU writes.
func (f *Function) AddTo(p Place, amount, through asm.Register) {
	f.Load(through, p)
	f.Emit(asm.Add.Reg(through, amount))
	f.Store(p, through)
}

// Address points a register at a place.
func (f *Function) Address(to asm.Register, p Place) {
	f.pending.operand = "&" + p.Name
	f.Emit(asm.Mov.Reg(to, p.Base))
	if p.Offset != 0 {
		f.Emit(asm.Add.Imm(to, int32(p.Offset)))
	}
}

// Constant loads any 64 bits.
func (f *Function) Constant(to asm.Register, value uint64) {
	if signed := int64(value); signed == int64(int32(signed)) {
		f.Emit(asm.Mov.Imm(to, int32(signed)))
	} else {
		f.Emit(asm.LoadImm(to, signed, asm.DWord))
	}
}

// Symbol loads a map, or the address of a variable.
func (f *Function) Symbol(to asm.Register, name string) {
	f.Emit(asm.LoadImm(to, 0, asm.DWord).WithReference(name))
}

// Lookup leaves in R0 a map's value for the key at a place, or jumps to missing.
func (f *Function) Lookup(name string, key Place, missing string) {
	f.Address(asm.R2, key)
	f.Symbol(asm.R1, name)
	f.Emit(asm.FnMapLookupElem.Call(), asm.JEq.Imm(asm.R0, 0, missing))
}

// Nonzero turns a register below 2^63 into 1 or 0, without a branch.
func (f *Function) Nonzero(r asm.Register) { f.Emit(asm.Neg.Imm(r, 0), asm.RSh.Imm(r, 63)) }

// resolve returns the lines with the jumps' offsets filled in.
func (f *Function) resolve() ([]line, error) {
	at, slot := map[string]int{}, 0
	for _, l := range f.lines {
		for _, label := range l.labels {
			at[label] = slot
		}
		slot += int(l.Width())
	}
	lines, slot := slices.Clone(f.lines), 0
	for i := range lines {
		l := &lines[i]
		if slot += int(l.Width()); !l.jumps() {
			continue
		}
		target, defined := at[l.Reference()]
		switch distance := target - slot; {
		case !defined:
			return nil, fmt.Errorf("%s: there is no label %s", f.Name, l.Reference())
		case distance >= math.MinInt16 && distance <= math.MaxInt16:
			l.Offset = int16(distance)
		case l.OpCode.JumpOp() == asm.Ja:
			l.Instruction = asm.LongJump(l.Reference())
			l.Constant = int64(distance)
		default:
			return nil, fmt.Errorf("%s: a branch to %s spans %d instructions, and eBPF allows %d",
				f.Name, l.Reference(), distance, math.MaxInt16)
		}
	}
	return lines, nil
}

func (l *line) jumps() bool {
	op := l.OpCode.JumpOp()
	return l.OpCode.Class().IsJump() && op != asm.Call && op != asm.Exit
}
