package isa

import (
	"errors"
	"fmt"
	"slices"
)

// Fault is what is wrong with one structure or one instruction of an image.
type Fault struct {
	InCode bool
	Index  int
	Err    error
}

func (f *Fault) Error() string {
	if f.InCode {
		return fmt.Sprintf("instruction %d: %v", f.Index, f.Err)
	}
	return fmt.Sprintf("structure %d: %v", f.Index, f.Err)
}

// Check returns every way in which the image breaks the machine's rules, such
// as a stage that touches what is not its own.
func (im *Image) Check() (faults []*Fault) {
	names := map[string]bool{}
	for i, s := range im.Structures {
		err := s.check()
		if names[s.Name] {
			err = errors.New("the name is taken")
		}
		if names[s.Name] = true; err != nil {
			faults = append(faults, &Fault{false, i, fmt.Errorf("%.40s: %w", s.Name, err)})
		}
	}
	if faults != nil {
		return faults
	}
	for address := range im.Code {
		if err := im.checkInstruction(address); err != nil {
			faults = append(faults, &Fault{true, address, err})
		}
	}
	return faults
}

// CheckCount checks the number of operands.
func (s Spec) CheckCount(operands int) error {
	switch {
	case operands > MaxOperands:
		return fmt.Errorf("more than %d operands", MaxOperands)
	case operands < len(s.Roles) || operands > len(s.Roles) && !s.Variadic:
		return fmt.Errorf("%s takes %d operands, not %d", s.Mnemonic, len(s.Roles), operands)
	}
	return nil
}

func (im *Image) checkInstruction(address int) error {
	in := &im.Code[address]
	spec := Specs[in.Opcode]
	lastOfStage := address+1 == len(im.Code) || im.Code[address+1].Stage != in.Stage
	switch {
	case address == 0 && in.Stage != Parse:
		return errors.New("a program begins in the parse stage")
	case !spec.Stages.Has(in.Stage):
		return fmt.Errorf("the %s stage has no %s, which is for %s", in.Stage, spec.Mnemonic, spec.Stages)
	case lastOfStage && !slices.Contains([]Opcode{Jmp, Next, Send, Drop}, in.Opcode):
		return fmt.Errorf("the %s stage runs off its end; finish with jmp, next, send or drop", in.Stage)
	}
	if err := spec.CheckCount(len(in.Operands)); err != nil {
		return err
	}
	for i, o := range in.Operands {
		if err := im.checkOperand(in, spec.Role(i), o); err != nil {
			return fmt.Errorf("operand %d of %s %w", i+1, spec.Mnemonic, err)
		}
	}
	return im.checkShape(in)
}

func (im *Image) checkOperand(in *Instruction, role Role, o Operand) error {
	writes := role == Target || role == Block
	switch {
	case o.Register && (o.Value >= MaxRegisters || o.Bits == 0 || int(o.Shift)+int(o.Bits) > 64):
		return fmt.Errorf("is not within the %d registers of 64 bits", MaxRegisters)
	case writes && (!o.Register || o.Value < FirstFreeRegister):
		return errors.New("must be a register that can be written")
	case role == Block && o.Bits != 64:
		return errors.New("must be a whole register")
	case writes || role == Source:
		return nil
	case o.Register:
		return errors.New("cannot be a register")
	case role == Bytes && (o.Value < 1 || o.Value > 8):
		return errors.New("must be 1 to 8 bytes")
	case role == Label:
		return im.checkLabel(in, o.Value)
	case role >= Structures:
		return im.checkKind(in, Kind(role-Structures), o.Value)
	}
	return nil
}

func (im *Image) checkLabel(in *Instruction, address uint64) error {
	if address >= uint64(len(im.Code)) {
		return errors.New("lies after the last instruction")
	}
	switch to := im.Code[address].Stage; {
	case in.Opcode == Next && !successors[in.Stage].Has(to):
		return fmt.Errorf("is in %s, and %s hands packets only to %s", to, in.Stage, successors[in.Stage])
	case in.Opcode != Next && to != in.Stage:
		return fmt.Errorf("is in %s; only next leaves a stage", to)
	}
	return nil
}

func (im *Image) checkKind(in *Instruction, kind Kind, index uint64) error {
	if index < uint64(len(im.Structures)) {
		if is := im.Structures[index].Kind; is == kind || is == Learned && in.Opcode == Lookup {
			return nil
		}
	}
	return fmt.Errorf("must name a %s", StructureDirectives[kind].Name)
}

// checkShape checks operands against the structure that they are for.
func (im *Image) checkShape(in *Instruction) error {
	switch in.Opcode {
	case Lookup, LearnEntry:
		s := &im.Structures[in.Operands[1].Value]
		keys := len(s.Keys())
		if s.Kind == Learned {
			keys = 1
		}
		if len(in.Operands)-2 != keys {
			return fmt.Errorf("%s takes %d keys, not %d", s.Name, keys, len(in.Operands)-2)
		}
		if int(in.Operands[0].Value)+s.Words > MaxRegisters {
			return fmt.Errorf("an entry of %s runs past the last register", s.Name)
		}
	case Pick:
		if first, index := in.Operands[1], in.Operands[2]; !first.Register ||
			first.Bits != 64 || !index.Register || index.Bits > maxPickBits {
			return fmt.Errorf("pick takes a whole register, and then up to %d bits of a register", maxPickBits)
		}
		if in.pickEnd() > MaxRegisters {
			return errors.New("the index can pick past the last register")
		}
	case Report:
		s, bits := &im.Structures[in.Operands[0].Value], 0
		for _, o := range in.Operands[1:] {
			bits += int(o.Bits)
		}
		if bits != totalBits(s.Fields) ||
			slices.ContainsFunc(in.Operands[1:], func(o Operand) bool { return !o.Register }) {
			return fmt.Errorf("%s takes %d bits of registers, not %d", s.Name, totalBits(s.Fields), bits)
		}
	}
	return nil
}

// pickEnd returns the register after the last that a pick can reach.
func (in *Instruction) pickEnd() int { return int(in.Operands[1].Value) + 1<<in.Operands[2].Bits }

// Registers returns how many registers a checked image uses.
func (im *Image) Registers() int {
	count := FirstFreeRegister
	for _, in := range im.Code {
		if in.Opcode == Pick {
			count = max(count, in.pickEnd())
		}
		for i, o := range in.Operands {
			if Specs[in.Opcode].Role(i) == Block {
				count = max(count, int(o.Value)+im.Structures[in.Operands[1].Value].Words)
			} else if o.Register {
				count = max(count, int(o.Value)+1)
			}
		}
	}
	return count
}
