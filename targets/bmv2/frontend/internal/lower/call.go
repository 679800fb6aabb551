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

type frameKind int

const (
	controlFrame frameKind = iota
	parserFrame
	actionFrame
	functionFrame
)

// frame is a call that is being inlined.
type frame struct {
	kind    frameKind
	caller  *frame
	result  value
	copies  []argument // each one's value is copied to its target at the end
	block   ir.Block
	returns int
}

// routine is an action or a function.
type routine struct {
	ir.Object
	kind       frameKind
	parameters []parameter
	result     *dataType
	body       grammar.IBlockContext
	closure    closure
}

var nothing = value{typ: voidType}

func (l *lowerer) callTerm(call *grammar.CallTermContext) value {
	pos := syntax.Pos(call)
	if method, ok := call.Term().(*grammar.MemberTermContext); ok {
		return l.callMethod(method.Term(), textOf(method.Name()), call)
	}
	switch callee := l.named(call.Term()).(type) {
	case *routine:
		if callee.kind == actionFrame &&
			(l.frame == nil || l.frame.kind == parserFrame || l.frame.kind == functionFrame) {
			pos.Fail("an action can only be called from a control or another action")
		}
		if len(call.AllTypeRef()) > 0 {
			pos.Fail("%s takes no type arguments", callee.Name)
		}
		return l.callRoutine(callee, l.arguments(pos, callee.Name, callee.parameters, call.Arguments().AllArgument()))
	case *externFunction:
		return l.callExtern(nil, callee.overloads, callee.closure, call)
	case *block, *dataType:
		pos.Refuse("a constructor call in an expression")
	}
	pos.Fail("this cannot be called")
	return nothing
}

func (l *lowerer) callMethod(receiver grammar.ITermContext, method string, call *grammar.CallTermContext) value {
	pos, args := syntax.Pos(call), call.Arguments().AllArgument()
	if strings.HasPrefix(method, "minSizeIn") || strings.HasPrefix(method, "maxSizeIn") {
		pos.Refuse("the method %s", method)
	}
	switch object := l.named(receiver).(type) {
	case *extern:
		return l.callExternMethod(object, method, call)
	case nil, value:
		return l.callValueMethod(pos, l.term(receiver), method, args)
	case *table:
		if method == "apply" && len(args) == 0 {
			l.emit(l.lookup(pos, object).Lookup)
			return nothing
		}
	case *instance:
		if method == "apply" {
			l.applyInstance(pos, object, args)
			return nothing
		}
	case *block:
		if method == "apply" {
			l.applyInstance(pos, l.instantiateBlock(object, l.qualified(nil, object.name()).Name, nil), args)
			return nothing
		}
	}
	pos.Fail("%s has no method %s with %d arguments", receiver.GetText(), method, len(args))
	return nothing
}

// callValueMethod calls a method of a header or a stack.
func (l *lowerer) callValueMethod(pos diag.Pos, v value, method string, args []grammar.IArgumentContext) value {
	refuseCursor(pos, v)
	isHeader, isStack := v.typ.kind == headerKind && len(args) == 0, v.typ.kind == stackKind && len(args) == 1
	switch {
	case isHeader && method == "isValid":
		return scalar(boolType, v.validity())
	case (isHeader || isStack) && !v.writable:
		pos.Fail("%s cannot be called on a %s that is read-only", method, v.typ)
	case isHeader && method == "setValid":
		l.call("add_header", v.header)
	case isHeader && method == "setInvalid":
		l.call("remove_header", v.header)
	case isStack && (method == "push_front" || method == "pop_front"):
		count := min(l.size(args[0].Expr(), 1, math.MaxInt32), v.typ.length)
		l.call(strings.TrimSuffix(method, "_front"), v.stack, ir.Int(count))
	default:
		pos.Fail("%s has no method %s with %d arguments", v.typ, method, len(args))
	}
	return nothing
}

func (l *lowerer) callRoutine(r *routine, args []argument) value {
	l.used[r.body] = true
	f := &frame{kind: r.kind, result: nothing}
	if r.result.kind != voidKind {
		f.result = l.temporary(r.result)
	}
	l.inline(f, r.closure, args, func() {
		l.block(r.body)
		if r.result.kind != voidKind && !f.alwaysReturns(l.out) {
			r.Pos.Fail("%s can end without returning a value", r.Name)
		}
	})
	return f.result.readOnly()
}

func (f *frame) alwaysReturns(body []ir.Stmt) bool {
	return slices.ContainsFunc(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Leave:
			return s.Block == &f.block
		case *ir.If:
			return f.alwaysReturns(s.Then) && f.alwaysReturns(s.Else)
		}
		return false
	})
}

// inline binds the parameters in a new scope, and lowers the body there.
func (l *lowerer) inline(f *frame, c closure, args []argument, body func()) {
	// Only an action inside a control can reach the caller's variables by itself.
	l.pass(f, args, f.kind == actionFrame && !c.scope.isGlobal())
	pos := l.pos
	l.within(c, func() {
		for _, arg := range args {
			l.define(arg.def.Name(), arg.entity())
		}
		l.enter(f, body)
	})
	l.pos = pos
	l.copyOut(f)
}

// pass sets each argument's value to what the callee will know it as. P4 copies
// arguments in and out, but where nothing can tell, the callee gets the original.
func (l *lowerer) pass(f *frame, args []argument, alwaysCopy bool) {
	writers := map[*ir.Field]int{}
	for _, arg := range args {
		refuseCursor(arg.pos, arg.target)
		l.eachField(arg.target, func(f *ir.Field) { writers[f]++ })
	}
	writtenBy := func(v value, limit int) bool {
		return alwaysCopy || l.anyField(v, func(f *ir.Field) bool { return writers[f] > limit })
	}
	for i := range args {
		switch arg := &args[i]; {
		case arg.object != nil:
		case !arg.direction.writes():
			if !arg.value.stored || writtenBy(arg.value, 0) {
				arg.value = l.snapshot(arg.value)
			}
			arg.value.writable = false
		case !arg.moved && !writtenBy(arg.target, 1):
			arg.value = arg.target
		case arg.direction == inOut:
			arg.value = l.copyOf(arg.value)
			f.copies = append(f.copies, *arg)
		default:
			arg.value = l.temporary(arg.typ)
			f.copies = append(f.copies, *arg)
		}
	}
	for _, arg := range args {
		if arg.direction == out && arg.object == nil {
			l.invalidate(arg.value)
		}
	}
}

func (l *lowerer) copyOut(f *frame) {
	l.spend(1)
	for _, arg := range f.copies {
		l.copy(arg.target, arg.value)
	}
}

// enter lowers a body that a return statement leaves.
func (l *lowerer) enter(f *frame, body func()) {
	l.descend()
	defer l.ascend()
	f.caller, l.frame = l.frame, f
	statements := l.capture(body)
	l.frame = f.caller
	if last := len(statements) - 1; last >= 0 {
		if leave, ok := statements[last].(*ir.Leave); ok && leave.Block == &f.block {
			statements = statements[:last]
			f.returns--
		}
	}
	if f.returns == 0 {
		l.splice(statements)
		return
	}
	f.block.Body = statements
	l.emit(&f.block)
}
