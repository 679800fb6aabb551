// Package asm is the assembler and disassembler of wiresum's model of the NP-5.
package asm

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/antlr4-go/antlr/v4"

	"github.com/wiresum/wiresum/targets/np5/internal/grammar"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// Limits of a source. Only the main file can include others.
const (
	maxFileBytes = 32 << 20
	maxLineBytes = 4096
	maxIncludes  = 64
	maxErrors    = 20
)

// ReadFile returns the text of a source file.
type ReadFile func(name string) ([]byte, error)

type position struct {
	file string
	line int
}

// reference is an operand that names a label.
type reference struct {
	label            string
	address, operand int
}

type assembler struct {
	read   ReadFile
	parser *lineParser
	errors []error

	at             position
	including      bool
	includes       int
	stage          isa.Stage
	staged, model  bool
	nextRegister   uint64
	symbols        map[string]isa.Operand
	structures     map[string]int
	labels         map[string]int
	references     []reference
	image          isa.Image
	declared, code []position // of each structure and instruction
}

// Assemble assembles the named file. Each error begins with its file and line.
func Assemble(name string, read ReadFile) (*isa.Image, error) {
	a := &assembler{
		read: read, parser: newLineParser(), nextRegister: isa.FirstFreeRegister,
		symbols: map[string]isa.Operand{}, structures: map[string]int{}, labels: map[string]int{},
	}
	for i, name := range isa.ArrivalRegisters {
		a.symbols[name] = register(uint64(i))
	}
	if err := a.file(name); err != nil {
		return nil, err
	}
	for _, pass := range []func(){a.link, a.check} {
		if a.errors == nil {
			pass()
		}
	}
	if a.errors != nil {
		return nil, errors.Join(a.errors...)
	}
	return &a.image, nil
}

func (a *assembler) fail(at position, err error) {
	if len(a.errors) < maxErrors {
		a.errors = append(a.errors, fmt.Errorf("%s:%d: %w", at.file, at.line, err))
	}
}

func (a *assembler) file(name string) error {
	text, err := a.read(name)
	if err != nil {
		return err
	} else if len(text) > maxFileBytes {
		return fmt.Errorf("%s is larger than %d MiB", name, maxFileBytes>>20)
	}
	at := position{file: name}
	for line := range strings.SplitSeq(string(text), "\n") {
		if at.line++; len(a.errors) == maxErrors {
			break
		}
		a.at = at
		if err := a.line(line); err != nil {
			a.fail(at, err)
		}
	}
	return nil
}

func (a *assembler) line(text string) error {
	line, err := a.parser.parse(text)
	if err != nil {
		return err
	}
	if label := line.Label(); label != nil {
		if err := define(a.labels, label.NAME().GetText(), len(a.image.Code)); err != nil {
			return err
		}
	}
	switch statement := line.Statement(); {
	case statement == nil:
		return nil
	case statement.DIRECTIVE() != nil:
		return a.directive(statement.GetWord().GetText(), statement.AllOperand())
	default:
		return a.instruction(statement.GetWord().GetText(), statement.AllOperand())
	}
}

func define[V any](names map[string]V, name string, value V) error {
	if _, taken := names[name]; taken {
		return fmt.Errorf("%.40s is defined twice", name)
	}
	names[name] = value
	return nil
}

func (a *assembler) instruction(mnemonic string, operands []grammar.IOperandContext) error {
	opcode := slices.IndexFunc(isa.Specs[:], func(s isa.Spec) bool { return s.Mnemonic == mnemonic })
	switch {
	case opcode < 0:
		return fmt.Errorf("there is no instruction %.40q", mnemonic)
	case !a.staged:
		return errors.New("an instruction needs a .stage before it")
	case len(a.image.Code) == isa.MaxInstructions:
		return fmt.Errorf("more than %d instructions", isa.MaxInstructions)
	}
	spec, in := isa.Specs[opcode], isa.Instruction{Opcode: isa.Opcode(opcode), Stage: a.stage, Model: a.model}
	if err := spec.CheckCount(len(operands)); err != nil {
		return err
	}
	for i, text := range operands {
		var o isa.Operand
		var err error
		switch role := spec.Role(i); {
		case role == isa.Label:
			a.references = append(a.references, reference{text.GetText(), len(a.image.Code), i})
		case role >= isa.Structures:
			o, err = a.structure(text.GetText())
		default:
			o, err = a.evaluate(text)
		}
		if err != nil {
			return err
		}
		in.Operands = append(in.Operands, o)
	}
	a.image.Code, a.code = append(a.image.Code, in), append(a.code, a.at)
	return nil
}

func (a *assembler) link() {
	for _, r := range a.references {
		address, known := a.labels[r.label]
		if !known {
			a.fail(a.code[r.address], fmt.Errorf("there is no label %.40s", r.label))
		}
		a.image.Code[r.address].Operands[r.operand].Value = uint64(address)
	}
}

func (a *assembler) check() {
	if len(a.image.Code) == 0 {
		a.fail(a.at, errors.New("the program has no instructions"))
	}
	for _, fault := range a.image.Check() {
		if fault.InCode {
			a.fail(a.code[fault.Index], fault.Err)
		} else {
			a.fail(a.declared[fault.Index], fault.Err)
		}
	}
}

// lineParser parses lines, and keeps the first syntax error of each.
type lineParser struct {
	*antlr.DefaultErrorListener
	lexer  *grammar.NP5Lexer
	parser *grammar.NP5Parser
	err    error
}

func newLineParser() *lineParser {
	p := &lineParser{lexer: grammar.NewNP5Lexer(nil), parser: grammar.NewNP5Parser(nil)}
	p.parser.GetInterpreter().SetPredictionMode(antlr.PredictionModeSLL)
	p.parser.RemoveErrorListeners()
	p.parser.AddErrorListener(p)
	return p
}

func (p *lineParser) parse(text string) (grammar.ILineContext, error) {
	if len(text) > maxLineBytes {
		return nil, fmt.Errorf("the line is longer than %d bytes", maxLineBytes)
	}
	p.err = nil
	p.lexer.SetInputStream(antlr.NewInputStream(text))
	p.parser.SetTokenStream(antlr.NewCommonTokenStream(p.lexer, antlr.TokenDefaultChannel))
	line := p.parser.Line()
	return line, p.err
}

// SyntaxError implements antlr.ErrorListener.
func (p *lineParser) SyntaxError(_ antlr.Recognizer, offending any, _, column int,
	_ string, _ antlr.RecognitionException) {
	switch token := offending.(antlr.Token); {
	case p.err != nil:
	case token.GetTokenType() == antlr.TokenEOF:
		p.err = errors.New("syntax error: the line ends too soon")
	default:
		p.err = fmt.Errorf("syntax error: unexpected %.40q in column %d", token.GetText(), column+1)
	}
}
