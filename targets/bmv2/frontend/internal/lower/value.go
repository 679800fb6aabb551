package lower

import (
	"math/big"
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
)

// value is what an expression yields: a recipe that reads storage when it is used.
type value struct {
	typ   *dataType
	expr  ir.Expr  // of a scalar, always within its type's range
	parts []value  // of a composite or a list
	names []string // of a list's parts, if it names them
	radix int      // in which a constant was written; p4c keeps it in the names of keys

	// Storage. A header that has none is a literal, and so valid.
	stored, writable bool
	field            *ir.Field
	low              int // the first bit of field, in a slice
	header           *ir.Header
	stack            *ir.Stack
	cursor           string // "next" or "last": a header of stack, chosen when the parser runs
}

func scalar(t *dataType, e ir.Expr) value { return value{typ: t, expr: e} }

// fieldValue is the bits of f from low on, as a t.
func fieldValue(t *dataType, f *ir.Field, low int) value {
	return value{typ: t, expr: bitsOf(f, f.Width, low, t), stored: true, field: f, low: low}
}

// bitsOf reads a t from the unsigned, width-bit number e, starting at bit low.
func bitsOf(e ir.Expr, width, low int, t *dataType) ir.Expr {
	e = ir.Apply(">>", e, ir.Int(low))
	if low+t.width < width || t.isSigned() {
		e = ir.Wrap(e, t.width, t.isSigned())
	}
	return e
}

func (v value) part(i int) value {
	part := v.parts[i]
	part.writable = v.writable
	return part
}

func (v value) readOnly() value {
	v.writable = false
	return v
}

func (v value) decayed() value {
	v.typ = v.typ.decayed()
	return v
}

func (v value) isConstant() bool {
	if v.expr != nil {
		_, ok := v.expr.(*ir.Const)
		return ok
	}
	return !v.stored && !slices.ContainsFunc(v.parts, func(part value) bool { return !part.isConstant() })
}

// number returns the value of a scalar constant.
func (v value) number() *big.Int { return v.expr.(*ir.Const).Value }

// unsigned returns a scalar's bits.
func (v value) unsigned() ir.Expr {
	if v.typ.isSigned() {
		return ir.Wrap(v.expr, v.typ.width, false)
	}
	return v.expr
}

// wholeField returns the field that holds just the bits of v, or nil.
func (v value) wholeField() *ir.Field {
	if f, ok := ir.LowBits(v.expr, v.typ.width).(*ir.Field); ok && f.Width == v.typ.width {
		return f
	}
	return nil
}

func (v value) validity() ir.Expr {
	if v.header == nil {
		return ir.Bool(true)
	}
	return v.header.Valid
}

// find returns the outermost parts of v that pass a test, which may be v itself.
func (v value) find(test func(value) bool) (found []value) {
	if test(v) {
		return []value{v}
	}
	for _, part := range v.parts {
		found = append(found, part.find(test)...)
	}
	return found
}

// isLeaf reports whether v is a scalar or a varbit.
func (v value) isLeaf() bool { return v.expr != nil }

func (v value) isHeader() bool { return v.typ.kind == headerKind }

// eachField visits the fields behind a value, an expression, a header or a stack.
func (l *lowerer) eachField(of ir.Operand, visit func(*ir.Field)) {
	l.spend(1)
	switch of := of.(type) {
	case value:
		if of.header != nil {
			l.eachField(of.header, visit)
			return
		}
		l.eachField(of.expr, visit)
		for _, part := range of.parts {
			l.eachField(part, visit)
		}
	case *ir.Stack:
		for _, header := range of.Elements {
			l.eachField(header, visit)
		}
	case *ir.Header:
		l.spend(len(of.Fields) / 8)
		for _, f := range of.Fields {
			visit(f)
		}
		if of.Valid != nil {
			visit(of.Valid)
		}
	case *ir.Field:
		visit(of)
	case *ir.LastField:
		l.eachField(of.Stack, visit)
	case ir.Expr:
		for _, child := range ir.Children(of) {
			l.eachField(child, visit)
		}
	}
}

// anyField reports whether v reads a field that passes the test.
func (l *lowerer) anyField(v value, test func(*ir.Field) bool) (found bool) {
	l.eachField(v, func(f *ir.Field) { found = found || test(f) })
	return found
}
