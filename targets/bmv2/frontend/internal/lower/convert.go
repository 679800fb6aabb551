package lower

import (
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// convert applies the casts that P4 leaves implicit.
func (l *lowerer) convert(pos diag.Pos, v value, to *dataType) value {
	switch from := v.typ; {
	case from.equals(to):
		return v
	case from.decayed().equals(to):
		return v.decayed()
	case from.kind == integerKind && to.isFixed():
		converted := value{typ: to, expr: ir.Wrap(v.expr, to.width, to.isSigned()), radix: v.radix}
		if v.isConstant() && v.number().Cmp(converted.number()) != 0 {
			l.warn(pos, "%.40s does not fit in %s", v.number().String(), to)
		}
		return converted
	case from.isFixed() && to.kind == integerKind && v.isConstant():
		return scalar(to, v.expr)
	case (from.kind == listKind || from.isTuple) && to.isComposite():
		return l.initializer(pos, v, to)
	}
	pos.Fail("expected %s, found %s", to, v.typ)
	return nothing
}

// initializer turns a list into a literal header, struct or stack.
func (l *lowerer) initializer(pos diag.Pos, list value, t *dataType) value {
	count := len(t.fields) + t.length
	if len(list.parts) != count {
		pos.Fail("%s needs %d values, not %d", t, count, len(list.parts))
	}
	l.spend(count)
	v := value{typ: t, parts: make([]value, count)}
	for i, part := range list.parts {
		if list.names != nil {
			index, ok := t.fieldIndex[list.names[i]]
			if !ok || v.parts[index].typ != nil {
				pos.Fail("%s has no further field named %s", t, list.names[i])
			}
			i = index
		}
		if t.kind == stackKind {
			v.parts[i] = l.convert(pos, part, t.element)
		} else {
			v.parts[i] = l.convert(pos, part, t.fields[i].typ)
		}
	}
	return v
}

// unify gives the two operands of op one type.
func (l *lowerer) unify(pos diag.Pos, op string, x, y value) (value, value) {
	if x.typ.equals(y.typ) {
		return x, y
	}
	x, y = x.decayed(), y.decayed()
	switch {
	case x.typ.kind == integerKind && y.typ.isFixed(), x.typ.kind == listKind && y.typ.isComposite():
		x = l.convert(pos, x, y.typ)
	case y.typ.kind == integerKind && x.typ.isFixed(), y.typ.kind == listKind && x.typ.isComposite():
		y = l.convert(pos, y, x.typ)
	case !x.typ.equals(y.typ):
		pos.Fail("%s needs operands of one type, not %s and %s", op, x.typ, y.typ)
	}
	return x, y
}

func (l *lowerer) castExpr(e *grammar.CastExprContext) value {
	pos := syntax.Pos(e)
	var to *dataType
	if e.BaseType() != nil {
		to = l.baseType(e.BaseType())
	} else {
		to = l.namedType(pos, e.CAST_NAME().GetText(), false)
	}
	v := l.expr(e.Expr())
	if to.isComposite() {
		if v.typ.kind == to.kind && !v.typ.equals(to) {
			pos.Refuse("a cast from %s to %s", v.typ, to)
		}
		return l.convert(pos, v, to).readOnly()
	}
	if v.typ.equals(to) {
		return v.readOnly()
	}
	cast, ok := castScalar(v.decayed(), to.decayed())
	if !ok || to.underlying != nil && v.typ.isFixed() && v.typ.width != to.width {
		pos.Fail("cannot cast %s to %s", v.typ, to)
	}
	return value{typ: to, expr: cast, radix: v.radix}
}

// castScalar changes a number's width or its signedness, but never both.
func castScalar(v value, to *dataType) (e ir.Expr, ok bool) {
	switch from := v.typ; {
	case from.isFixed() && from.kind == to.kind && from.width <= to.width:
		return v.expr, true
	case from.isFixed() && from.kind == to.kind,
		from.isFixed() && to.isFixed() && from.width == to.width,
		from.kind == integerKind && to.isFixed():
		return ir.Wrap(v.expr, to.width, to.isSigned()), true
	case from.kind == boolKind:
		return v.expr, to.equals(bits(1))
	case to.kind == boolKind && from.kind == integerKind:
		return v.expr, v.isConstant() && v.number().Sign() >= 0 && v.number().BitLen() <= 1
	case to.kind == boolKind:
		return v.expr, from.equals(bits(1))
	}
	return v.expr, to.kind == integerKind && v.typ.isFixed() && v.isConstant()
}
