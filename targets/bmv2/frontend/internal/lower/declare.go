package lower

import (
	"math/big"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

func (l *lowerer) declareGlobal(d grammar.IDeclarationContext) {
	l.pos = syntax.Pos(d.Definition())
	notes := annotations(d.AllAnnotation())
	switch def := d.Definition().(type) {
	case *grammar.AliasDefContext:
		if def.GetKind().GetText() == "type" {
			l.pos.Refuse("a new type declared with \"type\"")
		}
		l.define(def.Name(), l.resolve(def.TypeRef()))
	case *grammar.RecordDefContext:
		l.define(def.Name(), l.recordType(def, notes))
	case *grammar.EnumDefContext:
		l.declareEnum(def)
	case *grammar.NamesDefContext:
		l.declareNames(def)
	case *grammar.ExternDefContext:
		l.define(def.Name(), &dataType{
			kind: externKind, name: textOf(def.Name()), pos: l.pos, extern: def, closure: l.scope.close(),
		})
	case *grammar.ExternFunctionDefContext:
		l.declareExternFunction(def.Prototype())
	case *grammar.FunctionDefContext:
		l.declareFunction(def)
	case *grammar.BlockDefContext:
		b := &block{kind: def.GetKind().GetText(), def: def, closure: l.scope.close()}
		l.define(def.Name(), b)
		l.tryBlock(b)
	case *grammar.ActionDefContext:
		l.declareAction(def, notes)
	case *grammar.InstanceDefContext:
		l.define(def.Name(), l.instantiate(def, notes))
	case *grammar.VariableDefContext:
		if def.Variable().GetConstant() == nil {
			l.pos.Fail("a variable cannot be global")
		}
		l.declareVariable(def.Variable())
	default:
		l.pos.Fail("a %s cannot be global", def.GetStart().GetText())
	}
}

// declareLocal handles a declaration of a control or parser, each time that it is applied.
func (l *lowerer) declareLocal(owner *instance, d grammar.IDeclarationContext) {
	l.pos = syntax.Pos(d.Definition())
	l.spend(4)
	notes, inControl := annotations(d.AllAnnotation()), owner.block.kind == "control"
	switch def := d.Definition().(type) {
	case *grammar.VariableDefContext:
		l.declareVariable(def.Variable())
		return
	case *grammar.InstanceDefContext:
		if owner.children[def] == nil {
			owner.children[def] = l.instantiate(def, notes)
		}
		l.define(def.Name(), owner.children[def])
		return
	case *grammar.ActionDefContext:
		if inControl {
			l.declareAction(def, notes)
			return
		}
	case *grammar.TableDefContext:
		if inControl {
			t := &table{Object: l.qualified(notes, textOf(def.Name())), def: def, closure: l.scope.close()}
			l.define(def.Name(), t)
			l.tryTable(t)
			return
		}
	case *grammar.StateDefContext:
		if !inControl {
			return // states may refer to later ones: see applyParser
		}
	}
	l.pos.Fail("this cannot be declared in a %s", owner.block.kind)
}

func (l *lowerer) declareVariable(def grammar.IVariableContext) {
	t := l.resolve(def.TypeRef())
	if def.GetConstant() != nil {
		if def.Expr() == nil {
			l.pos.Fail("the constant %s has no value", textOf(def.Name()))
		}
		l.define(def.Name(), l.constant(def.Expr(), t))
		return
	}
	v := l.allocate(t, textOf(def.Name()))
	if def.Expr() != nil {
		l.copy(v, l.exprAs(def.Expr(), t))
	} else if l.stage == parsing || l.stage == egress {
		l.invalidate(v) // a loop, or an egress clone, comes here with the headers it had
	}
	l.define(def.Name(), v)
}

func (l *lowerer) declareNames(def *grammar.NamesDefContext) {
	for _, name := range def.AllName() {
		if def.GetKind().GetText() == "match_kind" {
			l.define(name, ir.MatchKind(textOf(name)))
			continue
		}
		l.errors.addMember(name, big.NewInt(int64(len(l.program.Errors))))
		l.program.Errors = append(l.program.Errors, textOf(name))
	}
}

func (l *lowerer) declareExternFunction(prototype grammar.IPrototypeContext) {
	if f, ok := l.find(textOf(prototype.Name()), true).(*externFunction); ok {
		f.overloads = append(f.overloads, prototype)
		return
	}
	l.define(prototype.Name(), &externFunction{
		overloads: []grammar.IPrototypeContext{prototype}, closure: l.scope.close(),
	})
}

func (l *lowerer) declareFunction(def *grammar.FunctionDefContext) {
	refuseGeneric(def.TypeParameters(), "function")
	name := textOf(def.Name())
	switch l.find(name, true).(type) {
	case *routine, *externFunction:
		l.pos.Refuse("overloading the function %s", name)
	}
	l.declareRoutine(def.Name(), &routine{
		Object: ir.Object{Name: name, Pos: l.pos}, kind: functionFrame, result: l.resolve(def.TypeRef()),
		parameters: l.parameters(def.Parameters()), body: def.Block(), closure: l.scope.close(),
	})
}

func (l *lowerer) declareAction(def *grammar.ActionDefContext, notes annotations) {
	l.declareRoutine(def.Name(), &routine{
		Object: l.qualified(notes, textOf(def.Name())), kind: actionFrame, result: voidType,
		parameters: l.parameters(def.Parameters()), body: def.Block(), closure: l.scope.close(),
	})
}

func (l *lowerer) declareRoutine(name grammar.INameContext, r *routine) {
	l.define(name, r)
	l.tryRoutine(r)
}

// instantiate returns an *instance or an *extern.
func (l *lowerer) instantiate(def *grammar.InstanceDefContext, notes annotations) entity {
	ref, name := def.TypeRef(), textOf(def.Name())
	if len(def.GetMethods()) > 0 {
		l.pos.Refuse("an instance that implements abstract methods")
	}
	var b *block
	if ref.IDENTIFIER() != nil && len(ref.AllExpr()) == 0 {
		b, _ = l.find(ref.IDENTIFIER().GetText(), ref.GetGlobal() != nil).(*block)
	}
	switch {
	case b == nil:
		return l.instantiateExtern(l.resolve(ref), l.qualified(notes, name), def.Arguments())
	case b.kind == "package" && l.scope.isGlobal():
		l.instantiateMain(b, name, def.Arguments())
		return b
	case l.scope.isGlobal():
		l.pos.Refuse("a global instance of a %s", b.kind)
	}
	return l.instantiateBlock(b, l.qualified(notes, name).Name, def.Arguments().AllArgument())
}
