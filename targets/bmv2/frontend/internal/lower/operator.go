package lower

import (
	"cmp"
	"math/big"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
)

const (
	maxIntegerBits = 4 * maxWidth // of a constant of type int
	maxShiftWidth  = 8            // of a shift amount that is not constant, as in p4c
)

// fit wraps the exact result of an operation into t's range.
func fit(pos diag.Pos, t *dataType, e ir.Expr) value {
	if t.kind != integerKind {
		return scalar(t, ir.Wrap(e, t.width, t.isSigned()))
	}
	known, ok := e.(*ir.Const)
	if !ok {
		pos.Refuse("arithmetic on a value whose width is not known")
	}
	if known.Value.BitLen() > maxIntegerBits {
		pos.Refuse("a constant of more than %d bits", maxIntegerBits)
	}
	return scalar(t, e)
}

func unary(pos diag.Pos, op string, x value) value {
	x = x.decayed()
	switch t := x.typ; {
	case op == "!" && t.kind == boolKind:
		return scalar(t, ir.Negate(x.expr))
	case op == "+" && t.isNumber():
		return scalar(t, x.expr)
	case op == "-" && t.isNumber():
		return fit(pos, t, ir.Apply("-", ir.Int(0), x.expr))
	case op == "~" && t.kind == unsignedKind:
		return scalar(t, ir.Apply("^", x.expr, &ir.Const{Value: ir.Ones(t.width)}))
	case op == "~" && t.kind == signedKind:
		return scalar(t, ir.Apply("-", ir.Int(-1), x.expr))
	}
	pos.Fail("%s is not defined on %s", op, x.typ)
	return nothing
}

func (l *lowerer) binary(pos diag.Pos, op string, x, y value) value {
	switch op {
	case "<<", ">>":
		return shift(pos, op, x.decayed(), y.decayed())
	case "++":
		return concatenate(pos, x.decayed(), y.decayed())
	}
	x, y = l.unify(pos, op, x.decayed(), y.decayed())
	t := x.typ
	l.spend(32 * t.leaves)     // comparing composites
	if t.kind == integerKind { // refuses a ?: between bare numbers
		x, y = fit(pos, t, x.expr), fit(pos, t, y.expr)
		l.spend((x.number().BitLen() + y.number().BitLen()) / 256)
	}
	switch {
	case op == "==":
		return scalar(boolType, equal(pos, x, y))
	case op == "!=" && x.expr != nil && t.kind != varbitKind:
		return scalar(boolType, ir.Apply(op, x.expr, y.expr))
	case op == "!=":
		return scalar(boolType, ir.Negate(equal(pos, x, y)))
	case !t.isNumber():
	case ir.IsComparison(op):
		return scalar(boolType, ir.Apply(op, x.expr, y.expr))
	case op == "&" || op == "|" || op == "^":
		return scalar(t, ir.Apply(op, x.expr, y.expr))
	case op == "+" || op == "-":
		return fit(pos, t, ir.Apply(op, withoutSumWrap(x), withoutSumWrap(y)))
	case op == "*":
		return fit(pos, t, ir.Apply(op, x.expr, y.expr))
	case op == "/" || op == "%":
		return divide(pos, op, x, y)
	case t.isFixed(): // |+| and |-|
		return scalar(t, ir.Saturate(ir.Apply(op[1:2], x.expr, y.expr), t.width, t.isSigned()))
	}
	pos.Fail("%s is not defined on %s", op, t)
	return nothing
}

// withoutSumWrap lets a chain of additions wrap around once, at its end.
func withoutSumWrap(v value) ir.Expr {
	if sum, ok := ir.LowBits(v.expr, v.typ.width).(*ir.Binary); ok && (sum.Op == "+" || sum.Op == "-") {
		return sum
	}
	return v.expr
}

func shift(pos diag.Pos, op string, x, amount value) value {
	if !x.typ.isNumber() || !amount.typ.isNumber() {
		pos.Fail("%s is not defined on %s and %s", op, x.typ, amount.typ)
	}
	by := amount.expr
	switch {
	case amount.isConstant():
		if amount.number().Sign() < 0 {
			pos.Fail("cannot shift by a negative amount")
		}
		// Past the width, every amount has the same result.
		if most := ir.Int(cmp.Or(x.typ.width, 2*maxIntegerBits)); amount.number().Cmp(most.Value) > 0 {
			by = most
		}
	case x.typ.kind == integerKind || amount.typ.kind == integerKind:
		pos.Refuse("a shift at run time where one side's width is not known")
	case amount.typ.kind != unsignedKind:
		pos.Fail("cannot shift by %s, which is signed", amount.typ)
	case amount.typ.width > maxShiftWidth:
		pos.Refuse("a shift by a variable of more than %d bits", maxShiftWidth)
	}
	if op == ">>" && x.typ.isFixed() {
		return scalar(x.typ, ir.Apply(op, x.expr, by))
	}
	return fit(pos, x.typ, ir.Apply(op, x.expr, by))
}

func concatenate(pos diag.Pos, x, y value) value {
	if !x.typ.isFixed() || !y.typ.isFixed() {
		if x.typ.kind == stringKind {
			pos.Refuse("++ on strings")
		}
		pos.Fail("++ is not defined on %s and %s", x.typ, y.typ)
	}
	t := fixed(pos, x.typ.width+y.typ.width, x.typ.isSigned())
	return scalar(t, ir.Apply("|", ir.Apply("<<", x.expr, ir.Int(y.typ.width)), y.unsigned()))
}

func divide(pos diag.Pos, op string, x, y value) value {
	if !y.isConstant() {
		pos.Refuse("%s by a value that is not a constant", op)
	}
	divisor := y.number()
	if divisor.Sign() <= 0 || x.typ.isSigned() || x.isConstant() && x.number().Sign() < 0 {
		pos.Fail("%s needs an unsigned number and a divisor above zero", op)
	}
	log := divisor.BitLen() - 1
	switch {
	case x.isConstant() && op == "/":
		return scalar(x.typ, &ir.Const{Value: new(big.Int).Div(x.number(), divisor)})
	case x.isConstant():
		return scalar(x.typ, &ir.Const{Value: new(big.Int).Mod(x.number(), divisor)})
	case divisor.TrailingZeroBits() != uint(log):
		pos.Refuse("%s by a number that is not a power of two", op)
	case op == "/":
		return scalar(x.typ, ir.Apply(">>", x.expr, ir.Int(log)))
	}
	return scalar(x.typ, ir.Apply("&", x.expr, &ir.Const{Value: ir.Ones(log)}))
}

// equal compares two values of one type.
func equal(pos diag.Pos, x, y value) ir.Expr {
	if x.typ.kind == varbitKind || x.typ.kind == listKind || x.typ.kind == stringKind {
		pos.Refuse("comparing %s", x.typ)
	}
	if x.expr != nil {
		return ir.Apply("==", x.expr, y.expr)
	}
	tests := []ir.Expr{ir.Bool(true)}
	for i := range x.parts {
		tests = append(tests, equal(pos, x.parts[i], y.parts[i]))
	}
	same := join("and", tests)
	if x.typ.kind == headerKind { // invalid headers are equal, whatever their fields hold
		same = ir.Apply("and", ir.Apply("==", x.validity(), y.validity()),
			ir.Apply("or", ir.Negate(x.validity()), same))
	}
	return same
}

// join combines one or more conditions into a balanced tree.
func join(op string, tests []ir.Expr) ir.Expr {
	if len(tests) == 1 {
		return tests[0]
	}
	half := len(tests) / 2
	return ir.Apply(op, join(op, tests[:half]), join(op, tests[half:]))
}
