package lower

import (
	"math"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// extern is an instance of an extern type.
type extern struct {
	typ      *dataType
	register *ir.Register
	counter  *ir.Counter
}

type externFunction struct {
	overloads []grammar.IPrototypeContext
	closure   closure
}

// externCall is a call whose arguments have been checked against the declaration.
type externCall struct {
	pos      diag.Pos
	name     string
	receiver *extern
	types    []*dataType // the explicit type arguments
	args     []argument
	result   value
}

func (l *lowerer) instantiateExtern(t *dataType, o ir.Object, args grammar.IArgumentsContext) *extern {
	if t.kind != externKind {
		l.pos.Fail("%s cannot be instantiated", t)
	}
	if !t.isBuiltin("register") && !t.isBuiltin("counter") && !t.isBuiltin("direct_counter") {
		l.pos.Refuse("the extern %s", t)
	}
	kind := strings.TrimPrefix(t.name, "direct_")
	if l.publish(kind, o, args) {
		l.pos.Refuse("two %ss with the control-plane name %s", kind, o.Name)
	}
	constructor := methods(t, t.name)[0]
	bound := l.arguments(l.pos, t.name, l.signature(constructor, l.methodScope(t), nil), args.AllArgument())
	first, last := bound[0], bound[len(bound)-1]
	object := &extern{typ: t}
	if kind == "register" {
		cell := t.arguments[0].decayed()
		if !cell.isFixed() {
			l.pos.Refuse("a register of %s", cell)
		}
		object.register = &ir.Register{
			Object: o, Size: sizeOf(first.pos, first.value, 1, math.MaxInt32),
			Width: cell.width, Signed: cell.isSigned(),
		}
		l.program.Registers = append(l.program.Registers, object.register)
		return object
	}
	object.counter = &ir.Counter{Object: o, Unit: memberName(last.pos, last.value), Direct: t.name == "direct_counter"}
	if !object.counter.Direct {
		object.counter.Size = sizeOf(first.pos, first.value, 1, math.MaxInt32)
	}
	l.program.Counters = append(l.program.Counters, object.counter)
	return object
}

func methods(t *dataType, name string) []grammar.IPrototypeContext {
	return slices.DeleteFunc(t.extern.AllPrototype(), func(p grammar.IPrototypeContext) bool {
		return textOf(p.Name()) != name
	})
}

// methodScope is the scope of an extern's methods, with its type parameters bound.
func (l *lowerer) methodScope(t *dataType) (c closure) {
	l.within(t.closure, func() {
		l.bindTypes(t.name, t.extern.TypeParameters(), t.arguments)
		c = l.scope.close()
	})
	return c
}

func (l *lowerer) bindTypes(generic string, parameters grammar.ITypeParametersContext, types []*dataType) {
	var names []grammar.INameContext
	if parameters != nil {
		names = parameters.AllName()
	}
	if len(names) != len(types) {
		l.pos.Fail("%s takes %d type arguments, not %d", generic, len(names), len(types))
	}
	for i, name := range names {
		l.define(name, types[i])
	}
}

// signature returns a prototype's parameters. Without type arguments, those of
// a generic type take anything, and are left to the translation to check.
func (l *lowerer) signature(p grammar.IPrototypeContext, c closure, types []*dataType) (parameters []parameter) {
	l.within(c, func() {
		var inferred []grammar.INameContext
		if len(types) > 0 {
			l.bindTypes(textOf(p.Name()), p.TypeParameters(), types)
		} else if p.TypeParameters() != nil {
			inferred = p.TypeParameters().AllName()
		}
		for _, def := range p.Parameters().AllParameter() {
			parameter, first := l.untypedParameter(def), def.TypeRef().GetStart().GetText()
			if !slices.ContainsFunc(inferred, func(name grammar.INameContext) bool { return textOf(name) == first }) {
				parameter.typ = l.resolve(def.TypeRef())
			}
			parameters = append(parameters, parameter)
		}
	})
	return parameters
}

func (l *lowerer) callExternMethod(object *extern, method string, call *grammar.CallTermContext) value {
	overloads := methods(object.typ, method)
	if len(overloads) == 0 || method == object.typ.name {
		syntax.Pos(call).Fail("%s has no method %s", object.typ, method)
	}
	return l.callExtern(object, overloads, l.methodScope(object.typ), call)
}

func (l *lowerer) callExtern(receiver *extern, overloads []grammar.IPrototypeContext,
	c closure, call *grammar.CallTermContext) value {
	args := call.Arguments().AllArgument()
	fits := slices.IndexFunc(overloads, func(p grammar.IPrototypeContext) bool {
		return len(p.Parameters().AllParameter()) == len(args)
	})
	prototype := overloads[max(fits, 0)]
	checked := externCall{pos: syntax.Pos(call), name: textOf(prototype.Name()), receiver: receiver, result: nothing}
	if receiver != nil {
		checked.name = receiver.typ.name + "." + checked.name
	}
	translate, stages := l.translation(checked.name)
	if translate == nil || !syntax.IsBuiltin(syntax.Pos(prototype)) {
		checked.pos.Refuse("the extern %s", checked.name)
	}
	if checked.name == "mark_to_drop" && len(args) == 0 {
		checked.pos.Refuse("mark_to_drop without an argument")
	}
	checked.types = l.resolveAll(call.AllTypeRef())
	checked.args = l.arguments(checked.pos, checked.name, l.signature(prototype, c, checked.types), args)
	if !slices.Contains(stages, l.stage) {
		checked.pos.Refuse("%s in %s", checked.name, l.stage)
	}
	translate(&checked)
	return checked.result
}
