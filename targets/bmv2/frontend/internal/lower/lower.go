// Package lower checks a P4 parse tree and turns it into the IR.
//
// It works like an interpreter that emits statements instead of running them.
// Every control, parser, action and function is inlined where it is used, and
// is checked there. One that is never used is lowered once, and thrown away.
package lower

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/antlr4-go/antlr/v4"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// Limits on a program once everything is inlined.
const (
	maxSteps    = 2_000_000 // statements, expressions and fields, weighted by size
	maxDepth    = 4000      // of statements, expressions and calls together
	maxWarnings = 100
)

// stage is the block of the V1Switch that is being lowered.
type stage int

const (
	declaring stage = iota
	parsing
	verifying
	ingress
	egress
	updating
	deparsing
)

func (s stage) String() string {
	return [...]string{
		"a global declaration", "a parser", "the checksum verification", "ingress", "egress",
		"the checksum update", "the deparser",
	}[s]
}

type lowerer struct {
	program ir.Program
	hasMain bool

	errors    *dataType
	scalars   *ir.Header // holds every variable that is not in a header
	standard  value      // standard_metadata
	names     ir.Namer
	published map[publicName]entity
	digests   map[*dataType]*ir.Digest

	used    map[antlr.Tree]bool // definitions that have been lowered
	trials  []trial
	inTrial bool

	// Where lowering is now.
	stage stage
	scope *scope
	frame *frame
	pos   diag.Pos  // of the current statement or declaration
	out   []ir.Stmt // what has been emitted so far

	// A clock that ticks with each statement, and the time at which each
	// field was last written: see inOrder.
	clock   int
	written map[*ir.Field]int

	steps, depth int
}

// Program checks and lowers the program that the instance named main describes.
// A fault in it stops the compilation through package diag.
func Program(tree grammar.IProgramContext) *ir.Program {
	l := &lowerer{
		errors:    &dataType{kind: errorKind, name: "error", width: enumWidth, members: map[string]*big.Int{}},
		scalars:   &ir.Header{Name: "scalars", TypeName: "scalars.t"},
		names:     ir.Namer{"scalars": 0, "standard_metadata": 0},
		published: map[publicName]entity{},
		digests:   map[*dataType]*ir.Digest{},
		used:      map[antlr.Tree]bool{},
		written:   map[*ir.Field]int{},
		scope:     closure{}.open(),
	}
	l.program.Headers = []*ir.Header{l.scalars}
	for _, declaration := range tree.AllDeclaration() {
		l.declareGlobal(declaration)
	}
	if !l.hasMain {
		syntax.TokenPos(tree.EOF().GetSymbol()).Fail("the program has no V1Switch named main")
	}
	program := l.program // trials only append to the original
	l.checkUnused()
	return &program
}

// spend counts work against the limit, because inlining can multiply a short program.
func (l *lowerer) spend(steps int) {
	if l.steps += steps; l.steps > maxSteps {
		l.pos.Refuse("a program of more than %d operations after inlining", maxSteps)
	}
}

// descend guards one level of recursion. The caller defers ascend.
func (l *lowerer) descend() {
	l.spend(1)
	if l.depth++; l.depth > maxDepth {
		l.pos.Refuse("statements, expressions and calls nested more than %d deep", maxDepth)
	}
}

func (l *lowerer) ascend() { l.depth-- }

func (l *lowerer) warn(pos diag.Pos, format string, args ...any) {
	warning := fmt.Sprintf("%s: warning: %s", pos, fmt.Sprintf(format, args...))
	if len(l.program.Warnings) < maxWarnings && !slices.Contains(l.program.Warnings, warning) {
		l.program.Warnings = append(l.program.Warnings, warning)
	}
}

// emit adds a new statement to the output.
func (l *lowerer) emit(s ir.Stmt) {
	l.spend(8)
	l.checkStage(s)
	l.clock++
	wrote := func(f *ir.Field) { l.written[f] = l.clock }
	switch s := s.(type) {
	case *ir.Assign:
		wrote(s.Field)
	case *ir.Call:
		for _, arg := range s.Args {
			l.eachField(arg, wrote)
		}
	}
	l.out = append(l.out, s)
}

func (l *lowerer) call(primitive string, args ...ir.Operand) {
	l.emit(&ir.Call{Primitive: primitive, Args: args})
}

// checkStage refuses code in the blocks that BMv2 holds as mere lists.
func (l *lowerer) checkStage(s ir.Stmt) {
	_, isChecksum := s.(*ir.Checksum)
	_, isEmit := s.(*ir.Emit)
	switch {
	case (l.stage == verifying || l.stage == updating) && !isChecksum:
		l.pos.Refuse("anything in %s but checksum calls on whole fields", l.stage)
	case l.stage == deparsing && !isEmit:
		l.pos.Refuse("anything in the deparser but calls of emit")
	}
}

// capture returns what lower emits, and leaves it out of the output.
func (l *lowerer) capture(lower func()) []ir.Stmt {
	outer := l.out
	l.out = nil
	lower()
	captured := l.out
	l.out = outer
	return captured
}

// branch emits an if, or just the side that a constant condition selects.
func (l *lowerer) branch(cond ir.Expr, then, otherwise []ir.Stmt) {
	switch known, ok := cond.(*ir.Const); {
	case ok && known.Value.Sign() != 0:
		l.splice(then)
	case ok:
		l.splice(otherwise)
	case len(then)+len(otherwise) > 0:
		if l.stage == parsing { // where a branch is a select
			cond = l.inField(scalar(boolType, cond))
		}
		l.emit(&ir.If{Cond: cond, Then: then, Else: otherwise})
	}
}

// splice puts captured statements back into the output.
func (l *lowerer) splice(captured []ir.Stmt) {
	l.spend(len(captured) / 64)
	l.out = append(l.out, captured...)
}
