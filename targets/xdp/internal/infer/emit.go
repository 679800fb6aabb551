package infer

import (
	"fmt"
	"slices"

	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// R0 and R1 hold operands for the length of one operation.
const row = asm.R2

var registers = [scalar.Registers]asm.Register{asm.R3, asm.R4, asm.R5}

var (
	arithmetic = map[scalar.Opcode]asm.ALUOp{
		scalar.Add: asm.Add, scalar.Sub: asm.Sub, scalar.And: asm.And, scalar.Or: asm.Or,
		scalar.Xor: asm.Xor, scalar.ShiftLeft: asm.LSh,
	}
	jumps = map[scalar.Opcode]asm.JumpOp{
		scalar.JumpIfEqual: asm.JEq, scalar.JumpIfUnequal: asm.JNE, scalar.JumpIfLess: asm.JLT,
		scalar.JumpIfAtMost: asm.JLE,
	}
)

type emitter struct {
	*Model
	*bpfcode.Function
	row rowPlace // of the current step
}

// Emit appends the model's code, which leaves the class in R0.
func (m *Model) Emit(f *bpfcode.Function) error {
	e := &emitter{Model: m, Function: f}
	payloads, past := 0, ""
	for _, step := range m.code.Steps {
		if step.Payloads != payloads && payloads > 0 {
			e.Label(past)
		}
		if step.Payloads != payloads && step.Payloads > 0 {
			past = e.skipAfter(step.Payloads)
		}
		payloads = step.Payloads
		step.Ops = slices.DeleteFunc(slices.Clone(step.Ops), e.changesNothing)
		if len(step.Ops) == 0 {
			continue
		}
		if err := e.step(step); err != nil {
			return err
		}
	}
	e.load(asm.R0, m.code.Verdict)
	return nil
}

// skipAfter jumps to a new label, unless the packet is among a flow's first with payload.
func (e *emitter) skipAfter(payloads int) (past string) {
	past = e.NewLabel("past")
	e.Comment("What follows is for the first %d payloads.", payloads)
	e.Load(asm.R0, e.inputs[slices.Index(e.code.Inputs, traffic.Position)])
	e.emit(asm.Sub.Imm(asm.R0, 1), asm.JGE.Imm(asm.R0, int32(payloads), past))
	return past
}

func (e *emitter) changesNothing(op scalar.Op) bool {
	return op.Code == scalar.Move && op.A == scalar.Operand{Space: scalar.Stored, Index: op.Dst.Index} &&
		op.Dst.Space == scalar.Scratch
}

func (e *emitter) step(step scalar.Step) error {
	e.Comment("%s", step.Comment)
	if step.When != scalar.Always {
		end := e.NewLabel("past")
		skipIf := map[scalar.When]asm.JumpOp{scalar.FirstPacket: asm.JNE, scalar.LaterPackets: asm.JEq}
		e.Load(asm.R0, xdpabi.InFlow("packets").In(Flow))
		e.Function.Emit(skipIf[step.When].Imm(asm.R0, 1, end))
		defer e.Label(end)
	}
	if step.Lookup != nil {
		e.row = e.lookup(step.Lookup)
	}
	if e.gatherSigns(step.Ops) {
		return nil
	}
	for _, op := range step.Ops {
		if err := e.operation(op); err != nil {
			return err
		}
	}
	return nil
}

func label(op scalar.Op) string { return fmt.Sprintf("model_%d", op.Label) }

func (e *emitter) operation(op scalar.Op) error {
	if op.Comment != "" {
		e.Comment("%s", op.Comment)
	}
	alu, computes := arithmetic[op.Code]
	jump, compares := jumps[op.Code]
	switch {
	case op.Code == scalar.Label:
		e.Label(label(op))
	case op.Code == scalar.Jump:
		e.Goto(label(op))
	case compares && isImmediate(op.B):
		e.emit(jump.Imm(e.value(op.A, asm.R0), int32(op.B.Value), label(op)))
	case compares:
		e.emit(jump.Reg(e.value(op.A, asm.R0), e.value(op.B, asm.R1), label(op)))
	case op.Code == scalar.Move && op.Dst.Space == scalar.Register:
		e.load(registers[op.Dst.Index], op.A)
	case op.Code == scalar.Move:
		e.store(op.Dst, e.value(op.A, asm.R0))
	case computes:
		result := asm.R0
		if op.Dst.Space == scalar.Register {
			result = registers[op.Dst.Index]
		}
		e.load(result, op.A)
		e.apply(alu, result, op.B)
		e.store(op.Dst, result)
	default:
		return fmt.Errorf("XDP cannot run the scalar operation %d", op.Code)
	}
	return nil
}

func (e *emitter) emit(instructions ...asm.Instruction) { e.Function.Emit(instructions...) }

func isImmediate(o scalar.Operand) bool { return o.Space == scalar.Constant && o.Value < 1<<31 }

func (e *emitter) apply(op asm.ALUOp, to asm.Register, o scalar.Operand) {
	if isImmediate(o) {
		e.emit(op.Imm(to, int32(o.Value)))
	} else {
		e.emit(op.Reg(to, e.value(o, asm.R1)))
	}
}

// value returns a register that holds an operand: its own, or else spare.
func (e *emitter) value(o scalar.Operand, spare asm.Register) asm.Register {
	if o.Space == scalar.Register && o.Bits == 0 {
		return registers[o.Index]
	}
	e.load(spare, o)
	return spare
}

func (e *emitter) load(to asm.Register, o scalar.Operand) {
	switch o.Space {
	case scalar.Constant:
		e.Constant(to, o.Value)
	case scalar.Register:
		if registers[o.Index] != to {
			e.emit(asm.Mov.Reg(to, registers[o.Index]))
		}
	case scalar.Input:
		e.Load(to, e.inputs[o.Index])
	case scalar.Row:
		e.Load(to, e.row.word(o.Index))
	case scalar.Stored, scalar.Scratch:
		e.Load(to, e.scratch[o.Index])
	}
	if o.Bits == 0 {
		return
	}
	e.shiftLeft(to, -o.Shift)
	if o.Bits == 32 {
		e.emit(asm.Mov.Reg32(to, to))
	} else {
		e.emit(asm.And.Imm(to, int32(uint32(1)<<o.Bits-1)))
	}
}

func (e *emitter) store(o scalar.Operand, from asm.Register) {
	if o.Space == scalar.Scratch {
		e.Store(e.scratch[o.Index], from)
	} else if registers[o.Index] != from {
		e.emit(asm.Mov.Reg(registers[o.Index], from))
	}
}

// shiftLeft shifts right by a negative number of bits.
func (e *emitter) shiftLeft(r asm.Register, bits int) {
	if bits > 0 {
		e.emit(asm.LSh.Imm(r, int32(bits)))
	} else if bits < 0 {
		e.emit(asm.RSh.Imm(r, int32(-bits)))
	}
}
