package lower

import (
	"math/big"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// maxHeight bounds an expression's tree, well below what BMv2 can read. A
// taller one is computed in steps.
const maxHeight = 48

func (l *lowerer) expr(e grammar.IExprContext) value { return l.exprAs(e, nil) }

// exprAs lowers e and converts it to want, unless that is nil.
func (l *lowerer) exprAs(e grammar.IExprContext, want *dataType) (v value) {
	l.descend()
	defer l.ascend()
	pos := syntax.Pos(e)
	switch e := unparen(e).(type) {
	case *grammar.TermExprContext:
		v = l.term(e.Term())
		refuseCursor(pos, v)
	case *grammar.ListExprContext:
		v = l.list(e.AllArgument())
	case *grammar.CastExprContext:
		v = l.castExpr(e)
	case *grammar.UnaryExprContext:
		v = unary(pos, e.GetOp().GetText(), l.expr(e.Expr()))
	case *grammar.BinaryExprContext:
		v = l.binaryExpr(e)
	case *grammar.ChoiceExprContext:
		v = l.choice(e, want)
	}
	if v.typ.kind == voidKind {
		pos.Fail("this call has no value")
	}
	if want != nil {
		v = l.convert(pos, v, want)
	}
	if v.expr != nil {
		h := height(v.expr)
		l.spend(v.typ.width/64 + h) // as the digits and the indentation of the JSON grow
		if h > maxHeight {
			v = l.snapshot(v)
		}
	} else {
		l.spend(v.typ.leaves / 8)
	}
	return v
}

func height(e ir.Expr) (h int) {
	for _, child := range ir.Children(e) {
		h = max(h, height(child))
	}
	return h + 1
}

// constant lowers an expression that must be known now.
func (l *lowerer) constant(e grammar.IExprContext, want *dataType) (v value) {
	if effects := l.capture(func() { v = l.exprAs(e, want) }); len(effects) > 0 {
		syntax.Pos(e).Refuse("a call where a constant is needed")
	}
	if !v.isConstant() {
		syntax.Pos(e).Fail("this must be a constant")
	}
	return v
}

// size returns the value of a constant such as a width or a length.
func (l *lowerer) size(e grammar.IExprContext, least, most int) int {
	return sizeOf(syntax.Pos(e), l.constant(e, nil), least, most)
}

func sizeOf(pos diag.Pos, v value, least, most int) int {
	if !v.typ.decayed().isNumber() || !v.isConstant() {
		pos.Fail("expected a constant number")
	}
	return bounded(pos, v.number(), least, most)
}

func bounded(pos diag.Pos, n *big.Int, least, most int) int {
	if !n.IsInt64() || n.Int64() < int64(least) || n.Int64() > int64(most) {
		pos.Fail("%.40s is not between %d and %d", n.String(), least, most)
	}
	return int(n.Int64())
}

func (l *lowerer) list(items []grammar.IArgumentContext) value {
	v := value{typ: listType}
	v.parts, _ = l.inOrder(len(items), func(i int) value { return l.expr(items[i].Expr()) })
	for _, item := range items {
		if (item.Name() == nil) != (items[0].Name() == nil) {
			syntax.Pos(item).Fail("either every item has a name, or none has")
		} else if item.Name() != nil {
			v.names = append(v.names, textOf(item.Name()))
		}
	}
	return v
}

func (l *lowerer) binaryExpr(e *grammar.BinaryExprContext) value {
	op := e.GetOp().GetText()
	if e.GetShift() != nil {
		op = ">>"
	}
	if op == "&&" || op == "||" {
		return l.logical(op == "&&", e)
	}
	sides := [...]grammar.IExprContext{e.GetLeft(), e.GetRight()}
	operands, _ := l.inOrder(2, func(i int) value { return l.expr(sides[i]) })
	v := l.binary(syntax.TokenPos(e.GetOp()), op, operands[0], operands[1])
	v.radix = operands[0].radix
	return v
}

// logical lowers && and ||, whose right side runs only if it decides.
func (l *lowerer) logical(isAnd bool, e *grammar.BinaryExprContext) value {
	left := l.exprAs(e.GetLeft(), boolType)
	var right value
	effects := l.capture(func() { right = l.exprAs(e.GetRight(), boolType) })
	if len(effects) == 0 && isAnd {
		return scalar(boolType, ir.Apply("and", left.expr, right.expr))
	} else if len(effects) == 0 {
		return scalar(boolType, ir.Apply("or", left.expr, right.expr))
	}
	undecided := left.expr
	if !isAnd {
		undecided = ir.Negate(undecided)
	}
	result := l.copyOf(scalar(boolType, ir.Bool(!isAnd)))
	l.branch(undecided, append(effects, l.capture(func() { l.copy(result, right) })...), nil)
	return result.readOnly()
}

func (l *lowerer) choice(e *grammar.ChoiceExprContext, want *dataType) value {
	cond := l.exprAs(e.GetCond(), boolType)
	var then, otherwise value
	thenEffects := l.capture(func() { then = l.exprAs(e.GetThen(), want) })
	otherwiseEffects := l.capture(func() { otherwise = l.exprAs(e.GetOtherwise(), want) })
	then, otherwise = l.unify(syntax.Pos(e), "?:", then, otherwise)
	switch {
	case cond.isConstant():
		l.branch(cond.expr, thenEffects, otherwiseEffects)
		if cond.number().Sign() != 0 {
			return then.readOnly()
		}
		return otherwise.readOnly()
	case then.typ.kind == listKind || then.typ.kind == stringKind:
		syntax.Pos(e).Refuse("?: between two of %s", then.typ)
	case len(thenEffects)+len(otherwiseEffects) == 0 && then.expr != nil && then.typ.kind != varbitKind:
		return scalar(then.typ, &ir.Choice{Cond: cond.expr, Then: then.expr, Else: otherwise.expr})
	}
	result := l.temporary(then.typ)
	l.branch(cond.expr,
		append(thenEffects, l.capture(func() { l.copy(result, then) })...),
		append(otherwiseEffects, l.capture(func() { l.copy(result, otherwise) })...))
	return result.readOnly()
}
