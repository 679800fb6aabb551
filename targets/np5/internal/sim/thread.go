package sim

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/big"
	"slices"

	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// watchdog ends a program that loops: no packet needs every instruction twice.
const watchdog = 2 * isa.MaxInstructions

// thread is a packet in a pipeline.
type thread struct {
	*Machine
	*Result
	words        []uint64 // its registers
	pc, executed int
	now          int // the cycle in which its next instruction begins
	hit          bool
	turn         turn
	key          uint64
}

func (m *Machine) newThread(p *Packet, r *Result, now int) *thread {
	t := &thread{Machine: m, Result: r, words: make([]uint64, m.registers), now: now}
	t.Frame = append([]byte{}, p.Frame...)
	t.words[isa.PortRegister] = uint64(p.Port)
	t.words[isa.LengthRegister] = uint64(len(p.Frame))
	t.words[isa.ClockRegister] = p.Clock
	return t
}

// private reports whether no other packet can tell when an instruction runs.
func private(op isa.Opcode) bool { return op <= isa.CRC || op == isa.Pick }

// advance runs one instruction that is not private, or else all up to the next.
func (t *thread) advance() error {
	for {
		address, in := t.pc, &t.image.Code[t.pc]
		t.pc++
		extra, err := t.execute(in)
		if t.executed++; t.executed > watchdog {
			err = fmt.Errorf("the packet is still there after %d instructions", watchdog)
		}
		if err != nil {
			return fmt.Errorf("%s stage, instruction %d (%s): %w",
				in.Stage, address, isa.Specs[in.Opcode].Mnemonic, err)
		}
		t.charge(in, isa.Specs[in.Opcode].Cost+extra)
		if !private(in.Opcode) || !private(t.image.Code[t.pc].Opcode) {
			return nil
		}
	}
}

func (t *thread) charge(in *isa.Instruction, cycles int) {
	t.now += cycles
	if !in.Model {
		t.Cycles.Frame[in.Stage] += cycles
		return
	}
	t.Cycles.Model[in.Stage] += cycles
	if in.Opcode != isa.Lookup && in.Opcode != isa.Next {
		t.Cycles.Arithmetic += cycles
	}
}

func (t *thread) get(o isa.Operand) uint64 {
	if !o.Register {
		return o.Value
	}
	return t.words[o.Value] >> o.Shift & isa.Mask(o.Bits)
}

func (t *thread) set(o isa.Operand, value uint64) {
	mask := isa.Mask(o.Bits) << o.Shift
	t.words[o.Value] = t.words[o.Value]&^mask | value<<o.Shift&mask
}

// execute returns the cycles that an instruction takes beyond its basic cost.
func (t *thread) execute(in *isa.Instruction) (extra int, err error) {
	o := in.Operands
	switch in.Opcode {
	case isa.Mov:
		t.set(o[0], t.get(o[1]))
	case isa.Pick:
		t.set(o[0], t.words[o[1].Value+t.get(o[2])])
	case isa.Add, isa.Sub, isa.And, isa.Or, isa.Xor, isa.Shl, isa.Shr:
		t.set(o[0], compute(in.Opcode, t.get(o[1]), t.get(o[2])))
	case isa.Jmp, isa.Jeq, isa.Jne, isa.Jlt, isa.Jle, isa.Jhit:
		if t.takes(in) {
			t.pc, extra = int(o[len(o)-1].Value), isa.CostJump-isa.CostCompute
		}
	case isa.Get, isa.Put:
		err = t.accessFrame(in)
	case isa.CRC:
		bytes := binary.BigEndian.AppendUint64(nil, t.get(o[1]))[8-o[2].Value:]
		t.set(o[0], uint64(crc32.Update(uint32(t.get(o[0])), crc32.IEEETable, bytes)))
	case isa.Order:
		if t.turn != undeclared {
			return 0, errors.New("the packet has taken a turn already")
		}
		t.turn, t.key = waiting, t.get(o[0])
	case isa.Lookup, isa.LearnEntry:
		return t.search(in)
	case isa.Report:
		t.report(&t.image.Structures[o[0].Value], o[1:])
		extra = isa.CostWord * len(o[1:])
	case isa.CounterRead, isa.CounterHigh, isa.CounterWrite, isa.CounterAdd, isa.CounterSub:
		err = t.counter(in)
	case isa.Count:
		if err = t.checkIndex(o[0], o[1]); err == nil {
			t.memories[o[0].Value].statistics[t.get(o[1])].Count(len(t.Frame))
		}
	case isa.Next:
		if t.pc = int(o[0].Value); t.image.Code[t.pc].Stage < in.Stage {
			extra = isa.CostLoopBack - isa.CostHandOver
		}
		t.turn = max(t.turn, unordered)
	case isa.Send:
		t.Port, t.turn = uint32(t.get(o[0])), gone
	case isa.Drop:
		t.Frame, t.turn = nil, gone
	}
	return extra, err
}

func compute(op isa.Opcode, a, b uint64) uint64 {
	switch op {
	case isa.Add:
		return a + b
	case isa.Sub:
		return a - b
	case isa.And:
		return a & b
	case isa.Or:
		return a | b
	case isa.Xor:
		return a ^ b
	case isa.Shl:
		return a << b
	}
	return a >> b
}

func (t *thread) takes(jump *isa.Instruction) bool {
	switch o := jump.Operands; jump.Opcode {
	case isa.Jeq:
		return t.get(o[0]) == t.get(o[1])
	case isa.Jne:
		return t.get(o[0]) != t.get(o[1])
	case isa.Jlt:
		return t.get(o[0]) < t.get(o[1])
	case isa.Jle:
		return t.get(o[0]) <= t.get(o[1])
	case isa.Jhit:
		return t.hit
	}
	return true
}

func (t *thread) accessFrame(in *isa.Instruction) error {
	o := in.Operands
	at, size, length := t.get(o[1])+t.get(o[2]), o[3].Value, uint64(len(t.Frame))
	if at > length || size > length-at {
		return fmt.Errorf("%d bytes at %d lie outside the frame's %d", size, at, length)
	}
	var word [8]byte
	if in.Opcode == isa.Get {
		copy(word[8-size:], t.Frame[at:])
		t.set(o[0], binary.BigEndian.Uint64(word[:]))
	} else {
		binary.BigEndian.PutUint64(word[:], t.get(o[0]))
		copy(t.Frame[at:], word[8-size:])
	}
	return nil
}

func (t *thread) checkIndex(structure, index isa.Operand) error {
	if s := &t.image.Structures[structure.Value]; t.get(index) >= uint64(s.Size) {
		return fmt.Errorf("%s has no entry %d", s.Name, t.get(index))
	}
	return nil
}

func (t *thread) search(in *isa.Instruction) (extra int, err error) {
	o := in.Operands
	block, m := t.words[o[0].Value:][:t.image.Structures[o[1].Value].Words], t.memories[o[1].Value]
	keys := make([]uint64, 0, isa.MaxOperands)
	for _, key := range o[2:] {
		keys = append(keys, t.get(key))
	}
	var found []uint64
	if m.table != nil {
		found, t.hit = m.table.lookup(keys)
	} else if err := t.checkIndex(o[1], o[2]); err != nil {
		return 0, err
	} else {
		found, t.hit = m.learned[keys[0]]
	}
	if in.Opcode == isa.LearnEntry {
		m.learned[keys[0]] = append(found[:0], block...)
	} else {
		clear(block[copy(block, found):])
	}
	return isa.CostWord * len(block), nil
}

func (t *thread) counter(in *isa.Instruction) error {
	o := in.Operands
	if err := t.checkIndex(o[1], o[2]); err != nil {
		return err
	}
	counters, index := t.memories[o[1].Value].counters, t.get(o[2])
	old := counters[index]
	switch in.Opcode {
	case isa.CounterWrite:
		counters[index] = counter{low: t.get(o[0])}
		return nil
	case isa.CounterHigh:
		t.set(o[0], uint64(old.high))
		return nil
	case isa.CounterAdd:
		counters[index] = old.plus(t.get(o[3]))
	case isa.CounterSub:
		counters[index] = old.minus(t.get(o[3]))
	}
	t.set(o[0], old.low)
	return nil
}

// report joins the operands' bits, the first highest, and cuts them into members.
func (t *thread) report(message *isa.Structure, operands []isa.Operand) {
	var all, part big.Int
	for _, o := range operands {
		all.Or(all.Lsh(&all, uint(o.Bits)), part.SetUint64(t.get(o)))
	}
	members := make([][]byte, len(message.Fields))
	for i, f := range slices.Backward(message.Fields) {
		all.QuoRem(&all, new(big.Int).Lsh(big.NewInt(1), uint(f.Bits)), &part)
		members[i] = part.FillBytes(make([]byte, (f.Bits+7)/8))
	}
	t.Reports = append(t.Reports, Report{message.Name, members})
}
