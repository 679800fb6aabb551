package v1model

import (
	"cmp"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// isCondition tells a boolean from a number, for the operators that take either.
func isCondition(o *bmjson.Operand) bool {
	switch operator(o) {
	case "and", "or", "not", "d2b", "valid", "valid_union", "==", "!=", "<", "<=", ">", ">=":
		return true
	case "?":
		return isCondition(o.Expr.Left)
	}
	return is(o, bmjson.KindBool)
}

func (l *loader) condition(o *bmjson.Operand) func() bool {
	if is(o, bmjson.KindBool) {
		v := o.Bool
		return func() bool { return v }
	}
	switch operator(o) {
	case "and":
		x, y := l.condition(o.Expr.Left), l.condition(o.Expr.Right)
		return func() bool { return x() && y() }
	case "or":
		x, y := l.condition(o.Expr.Left), l.condition(o.Expr.Right)
		return func() bool { return x() || y() }
	case "not":
		return not(l.condition(o.Expr.Right))
	case "?":
		return choose(l.condition(o.Expr.Cond), l.condition(o.Expr.Left), l.condition(o.Expr.Right))
	case "d2b":
		return l.nonzero(l.number(o.Expr.Right))
	case "valid":
		h := l.header(o.Expr.Right)
		return func() bool { return h.get().valid() }
	case "valid_union":
		u := l.union(o.Expr.Right)
		return func() bool { return u.get().valid() }
	case "==":
		return l.equal(o.Expr.Left, o.Expr.Right)
	case "!=":
		return not(l.equal(o.Expr.Left, o.Expr.Right))
	case "<":
		return l.less(o.Expr.Left, o.Expr.Right)
	case ">":
		return l.less(o.Expr.Right, o.Expr.Left)
	case "<=":
		return not(l.less(o.Expr.Right, o.Expr.Left))
	case ">=":
		return not(l.less(o.Expr.Left, o.Expr.Right))
	}
	l.lacks("%s, as a condition,", describe(o))
	return nil
}

func not(x func() bool) func() bool { return func() bool { return !x() } }

func (l *loader) nonzero(n *number) func() bool {
	x := l.count(n)
	return func() bool { return x() != 0 }
}

func (l *loader) equal(left, right *bmjson.Operand) func() bool {
	switch {
	case isCondition(left):
		x, y := l.condition(left), l.condition(right)
		return func() bool { return x() == y() }
	case isHeader(left):
		x, y := l.header(left), l.header(right)
		return func() bool { return x.get().equal(y.get()) }
	case isUnion(left):
		x, y := l.unionPair(left, right)
		return func() bool { return x.get().equal(y.get()) }
	}
	a, b := l.number(left), l.number(right)
	if !a.join(b.bound).narrow() {
		order := l.compare(a, b)
		return func() bool { return order() == 0 }
	}
	x := l.low(a)
	if b.constant != nil {
		v := b.lowConstant()
		return func() bool { return x() == v }
	}
	y := l.low(b)
	return func() bool { return x() == y() }
}

func (l *loader) less(left, right *bmjson.Operand) func() bool {
	order := l.compare(l.number(left), l.number(right))
	return func() bool { return order() < 0 }
}

func (l *loader) compare(a, b *number) func() int {
	switch both := a.join(b.bound); {
	case both.fitsUint64():
		x, y := l.low(a), l.low(b)
		return func() int { return cmp.Compare(x(), y()) }
	case both.fitsInt64():
		x, y := l.low(a), l.low(b)
		return func() int { return cmp.Compare(int64(x()), int64(y())) }
	}
	x, y := l.exact(a), l.exact(b)
	return func() int { return compareWords(x(), y()) }
}

func (l *loader) unionPair(left, right *bmjson.Operand) (x, y ref[union]) {
	x, y = l.union(left), l.union(right)
	if !x.like.sameType(y.like) {
		l.refuse("two unions differ in type")
	}
	return x, y
}
