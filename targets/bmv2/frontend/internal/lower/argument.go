package lower

import (
	"maps"
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

type direction string

const (
	directionless direction = ""
	in            direction = "in"
	out           direction = "out"
	inOut         direction = "inout"
)

func (d direction) writes() bool { return d == out || d == inOut }

type parameter struct {
	name      string
	direction direction
	typ       *dataType // nil where an extern takes any type
	def       grammar.IParameterContext
	closure   closure // for its default value
}

func (l *lowerer) parameters(list grammar.IParametersContext) (parameters []parameter) {
	if list == nil {
		return nil
	}
	for _, def := range list.AllParameter() {
		p := l.untypedParameter(def)
		p.typ = l.resolve(def.TypeRef())
		parameters = append(parameters, p)
	}
	return parameters
}

func (l *lowerer) untypedParameter(def grammar.IParameterContext) parameter {
	l.spend(2)
	if annotations(def.AllAnnotation()).has("optional") {
		syntax.Pos(def).Refuse("@optional")
	}
	p := parameter{name: textOf(def.Name()), def: def, closure: l.scope.close()}
	if d := def.GetDirection(); d != nil {
		p.direction = direction(d.GetText())
	}
	return p
}

// argument is what one call passes for a parameter.
type argument struct {
	parameter
	index int // of the parameter
	pos   diag.Pos
	expr  grammar.IExprContext // nil if the parameter's default applies

	object *extern // passed instead of a value
	value  value   // what goes in
	target value   // where an out or inout parameter goes afterwards
	moved  bool    // value is a copy, made because a later argument changes the original
}

func (a argument) entity() entity {
	if a.object != nil {
		return a.object
	}
	return a.value
}

// match pairs arguments with parameters, in the order in which they are evaluated.
func match(pos diag.Pos, callee string, parameters []parameter, args []grammar.IArgumentContext) (matched []argument) {
	if len(args) > len(parameters) {
		pos.Fail("%s takes %d arguments, not %d", callee, len(parameters), len(args))
	}
	unbound := map[string]int{}
	for i, p := range parameters {
		if _, taken := unbound[p.name]; taken {
			syntax.Pos(p.def).Fail("%s is already declared", p.name)
		}
		unbound[p.name] = i
	}
	for i, arg := range args {
		name := parameters[i].name
		if (arg.Name() == nil) != (args[0].Name() == nil) {
			syntax.Pos(arg).Fail("either every argument has a name, or none has")
		} else if arg.Name() != nil {
			name = textOf(arg.Name())
		}
		index, ok := unbound[name]
		if !ok {
			syntax.Pos(arg).Fail("%s has no further parameter named %s", callee, name)
		}
		delete(unbound, name)
		matched = append(matched, argument{
			parameter: parameters[index], index: index, pos: syntax.Pos(arg), expr: arg.Expr(),
		})
	}
	for _, i := range slices.Sorted(maps.Values(unbound)) {
		if parameters[i].def.Expr() == nil || parameters[i].direction.writes() {
			pos.Fail("%s needs an argument for %s", callee, parameters[i].name)
		}
		matched = append(matched, argument{parameter: parameters[i], index: i, pos: pos})
	}
	return matched
}

// arguments evaluates a call's arguments, and returns them in the parameters' order.
func (l *lowerer) arguments(pos diag.Pos, callee string, parameters []parameter,
	args []grammar.IArgumentContext) []argument {
	l.spend(2 * len(parameters))
	matched := match(pos, callee, parameters, args)
	values, moved := l.inOrder(len(matched), func(i int) value { return l.evaluate(&matched[i]) })
	ordered := make([]argument, len(matched))
	for i, arg := range matched {
		arg.value, arg.moved = values[i], moved[i]
		ordered[arg.index] = arg
	}
	return ordered
}

// evaluate returns the value that goes in, and sets the rest in arg.
func (l *lowerer) evaluate(arg *argument) (v value) {
	switch {
	case arg.typ != nil && arg.typ.kind == externKind:
		if arg.object, _ = l.named(termOf(arg.expr)).(*extern); arg.object == nil || !arg.object.typ.equals(arg.typ) {
			arg.pos.Refuse("anything but the name of a %s for the parameter %s", arg.typ, arg.name)
		}
	case arg.expr == nil:
		l.within(arg.closure, func() { v = l.constant(arg.def.Expr(), arg.typ) })
	case arg.direction == out && isDontCare(arg.expr):
		if arg.typ == nil {
			arg.pos.Fail("the type of _ is unknown: give it as a type argument")
		}
		arg.target = l.temporary(arg.typ)
	case arg.direction.writes():
		arg.target = l.writable(arg.pos, termOf(arg.expr))
		if arg.typ != nil && !arg.target.typ.equals(arg.typ) {
			arg.pos.Fail("the parameter %s has the type %s, not %s", arg.name, arg.typ, arg.target.typ)
		}
		if arg.direction == inOut {
			v = arg.target
		}
	default:
		v = l.exprAs(arg.expr, arg.typ)
	}
	return v
}
