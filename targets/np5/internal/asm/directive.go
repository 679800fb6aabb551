package asm

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/targets/np5/internal/grammar"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

func (a *assembler) directive(word string, operands []grammar.IOperandContext) error {
	if len(operands) == 0 {
		return fmt.Errorf("%.40s needs an operand", word)
	}
	name, rest := operands[0].GetText(), operands[1:]
	if quoted := operands[0].STRING() != nil; quoted != (word == ".include" || word == ".brief") {
		return errors.New("text in quotes is for .include and .brief, and they take nothing else")
	} else if !quoted && (operands[0].NAME() == nil || operands[0].GetChildCount() > 1) {
		return fmt.Errorf("%.40s is no name", name)
	}
	named := func(d isa.Directive) bool { return d.Name == word }
	if kind := slices.IndexFunc(isa.StructureDirectives[:], named); kind >= 0 {
		return a.declare(isa.Structure{Kind: isa.Kind(kind), Name: name}, rest)
	}
	if kind := slices.IndexFunc(isa.FieldDirectives[:], named); kind >= 0 {
		return a.field(isa.Field{Kind: isa.FieldKind(kind), Name: name}, rest)
	}
	switch {
	case word == ".define" && len(rest) == 1:
		o, err := a.evaluate(rest[0])
		return errors.Join(err, define(a.symbols, name, o))
	case word == ".register" && len(rest) <= 1:
		return a.allocate(name, rest)
	case word == ".include" && len(rest) == 0:
		return a.include(strings.Trim(name, `"`))
	case word == ".brief" && len(rest) == 0:
		return a.extend(func(s *isa.Structure) { s.Brief = strings.Trim(name, `"`) })
	case word == ".stage" && len(rest) == 0:
		return a.enter(name)
	case word == ".account" && len(rest) == 0:
		if a.model = name == "model"; !a.model && name != "frame" {
			return errors.New("the accounts are frame and model")
		}
		return nil
	}
	return fmt.Errorf("there is no directive %.40s with %d operands", word, len(operands))
}

func (a *assembler) include(name string) error {
	if a.includes++; a.including || a.includes > maxIncludes {
		return fmt.Errorf("only the main file can include others, and at most %d", maxIncludes)
	}
	if !filepath.IsLocal(name) {
		return fmt.Errorf("%q lies outside the main file's directory", name)
	}
	a.including = true
	defer func() { a.including = false }()
	return a.file(filepath.Join(filepath.Dir(a.at.file), name))
}

func (a *assembler) enter(name string) error {
	stage := slices.Index(isa.StageNames[:], name)
	a.stage, a.staged = isa.Stage(max(stage, 0)), true
	if stage < 0 {
		return fmt.Errorf("the stages are %s", strings.Join(isa.StageNames[:], ", "))
	}
	return nil
}

// allocate names the next free register, and keeps those of a block behind it.
func (a *assembler) allocate(name string, size []grammar.IOperandContext) (err error) {
	count := 1
	if len(size) > 0 {
		if count, err = a.count(size[0]); err != nil {
			return err
		}
	}
	first := register(a.nextRegister)
	if a.nextRegister += uint64(count); count == 0 || a.nextRegister > isa.MaxRegisters {
		err = fmt.Errorf("%.40s needs at least one register, and the machine has %d in all", name, isa.MaxRegisters)
	}
	return errors.Join(err, define(a.symbols, name, first))
}

func (a *assembler) fill(numbers []*int, operands []grammar.IOperandContext) (err error) {
	if len(operands) != len(numbers) {
		return fmt.Errorf("the name takes %d numbers after it, not %d", len(numbers), len(operands))
	}
	for i, text := range operands {
		if *numbers[i], err = a.count(text); err != nil {
			return err
		}
	}
	return nil
}

func (a *assembler) declare(s isa.Structure, operands []grammar.IOperandContext) error {
	if len(a.image.Structures) == isa.MaxStructures {
		return fmt.Errorf("more than %d structures", isa.MaxStructures)
	}
	err := a.fill(s.Numbers(), operands)
	a.image.Structures, a.declared = append(a.image.Structures, s), append(a.declared, a.at)
	return errors.Join(err, define(a.structures, s.Name, len(a.declared)-1))
}

func (a *assembler) field(f isa.Field, operands []grammar.IOperandContext) error {
	if err := a.fill(f.Numbers(), operands); err != nil {
		return err
	}
	return a.extend(func(s *isa.Structure) { s.Fields = append(s.Fields, f) })
}

// extend changes the structure that was declared last.
func (a *assembler) extend(change func(*isa.Structure)) error {
	if len(a.image.Structures) == 0 {
		return errors.New("this belongs after the declaration of a structure")
	}
	change(&a.image.Structures[len(a.image.Structures)-1])
	return nil
}
