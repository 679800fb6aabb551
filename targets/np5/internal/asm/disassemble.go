package asm

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// Notice begins every file of text that is written for the NP-5.
const Notice = `; This runs on wiresum's own model of the NP-5, in wiresum's own assembly
; language. It has not been through the vendor's tools.
`

// Disassemble returns source that assembles to a checked image. An image keeps
// the names of its structures, but not those of registers and labels.
func Disassemble(im *isa.Image) []byte {
	out := bytes.NewBufferString(Notice)
	for _, s := range im.Structures {
		out.WriteString("\n" + Declaration(&s))
	}
	labelled := map[uint64]bool{}
	for _, in := range im.Code {
		for i, o := range in.Operands {
			if isa.Specs[in.Opcode].Role(i) == isa.Label {
				labelled[o.Value] = true
			}
		}
	}
	previous := isa.Instruction{Stage: isa.Stages}
	for address, in := range im.Code {
		if in.Stage != previous.Stage {
			fmt.Fprintf(out, "\n.stage %s\n", in.Stage)
		}
		if in.Model && !previous.Model {
			out.WriteString(".account model\n")
		} else if !in.Model && previous.Model {
			out.WriteString(".account frame\n")
		}
		if labelled[uint64(address)] {
			fmt.Fprintf(out, "L%d:\n", address)
		}
		spec, operands := isa.Specs[in.Opcode], make([]string, len(in.Operands))
		for i, o := range in.Operands {
			operands[i] = operandText(im, spec.Role(i), o)
		}
		out.WriteString(Statement(spec.Mnemonic, operands...) + "\n")
		previous = in
	}
	return out.Bytes()
}

// Statement formats an instruction or an indented directive.
func Statement(word string, operands ...string) string {
	return strings.TrimRight(fmt.Sprintf("    %-7s %s", word, strings.Join(operands, ", ")), " ")
}

// Declaration returns the lines that declare a structure.
func Declaration(s *isa.Structure) string {
	operands := func(name string, numbers []*int) string {
		for _, n := range numbers {
			name += ", " + strconv.Itoa(*n)
		}
		return name
	}
	lines := []string{isa.StructureDirectives[s.Kind].Name + " " + operands(s.Name, s.Numbers())}
	if s.Brief != "" {
		lines = append(lines, Statement(".brief", `"`+s.Brief+`"`))
	}
	for _, f := range s.Fields {
		lines = append(lines, Statement(isa.FieldDirectives[f.Kind].Name, operands(f.Name, f.Numbers())))
	}
	return strings.Join(lines, "\n") + "\n"
}

// Number formats a constant: small ones in decimal, large ones in hexadecimal.
func Number(n uint64) string {
	if n < 1<<16 {
		return strconv.FormatUint(n, 10)
	}
	return fmt.Sprintf("%#x", n)
}

// Bits formats some bits of a register. No bits, or all, are the whole.
func Bits(register string, shift, bits int) string {
	switch bits {
	case 0, 64:
		return register
	case 1:
		return fmt.Sprintf("%s[%d]", register, shift)
	}
	return fmt.Sprintf("%s[%d:%d]", register, shift+bits-1, shift)
}

func operandText(im *isa.Image, role isa.Role, o isa.Operand) string {
	switch {
	case role == isa.Label:
		return fmt.Sprintf("L%d", o.Value)
	case role >= isa.Structures:
		return im.Structures[o.Value].Name
	case !o.Register:
		return Number(o.Value)
	case o.Value < isa.FirstFreeRegister:
		return Bits(isa.ArrivalRegisters[o.Value], int(o.Shift), int(o.Bits))
	}
	return Bits(fmt.Sprintf("r%d", o.Value), int(o.Shift), int(o.Bits))
}
