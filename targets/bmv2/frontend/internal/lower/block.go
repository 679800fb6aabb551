package lower

import (
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// block is a declared control, parser or package.
type block struct {
	kind    string
	def     *grammar.BlockDefContext
	closure closure
}

func (b *block) name() string { return textOf(b.def.Name()) }

// instance is a control or parser that can be applied.
type instance struct {
	block      *block
	closure    closure // with the constructor's arguments
	parameters []parameter
	children   map[*grammar.InstanceDefContext]entity // they outlive one application
}

// instantiateBlock makes an instance whose tables and externs are named path.NAME.
func (l *lowerer) instantiateBlock(b *block, path string, args []grammar.IArgumentContext) *instance {
	if b.def.GetOpen() == nil || b.kind == "package" {
		l.pos.Fail("the %s %s cannot be instantiated here", b.kind, b.name())
	}
	refuseGeneric(b.def.TypeParameters(), b.kind)
	if (b.def.Block() != nil) != (b.kind == "control") {
		syntax.Pos(b.def).Fail("a control has an apply block, and a parser has none")
	}
	var settings []parameter
	l.within(b.closure, func() { settings = l.parameters(b.def.GetSettings()) })
	bound := l.arguments(l.pos, b.name(), settings, args)
	in := &instance{block: b, children: map[*grammar.InstanceDefContext]entity{}}
	l.within(b.closure, func() {
		l.scope.path = path
		for _, arg := range bound {
			if arg.object == nil && !arg.value.isConstant() {
				arg.pos.Fail("a constructor's argument must be a constant")
			}
			l.define(arg.def.Name(), arg.entity())
		}
		in.closure, in.parameters = l.scope.close(), l.parameters(b.def.GetInputs())
	})
	return in
}

func (l *lowerer) applyInstance(pos diag.Pos, in *instance, args []grammar.IArgumentContext) {
	if l.frame == nil || l.frame.kind != in.frameKind() {
		pos.Fail("a %s can only be applied directly in another", in.block.kind)
	}
	bound := l.arguments(pos, in.block.name(), in.parameters, args)
	l.inline(&frame{kind: in.frameKind()}, in.closure, bound, func() { l.blockBody(in) })
}

func (in *instance) frameKind() frameKind {
	if in.block.kind == "parser" {
		return parserFrame
	}
	return controlFrame
}

func (l *lowerer) blockBody(in *instance) {
	l.used[in.block.def] = true
	declarations := in.block.def.AllDeclaration()
	l.within(l.scope.close(), func() {
		for _, d := range declarations {
			l.declareLocal(in, d)
		}
		if in.block.kind == "parser" {
			l.applyParser(in.block, declarations)
		} else {
			l.block(in.block.def.Block())
		}
	})
}
