package v1model

import "github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"

// A ref is a header or a union that an operand names. If which one depends on
// the packet, pick finds it, and like is merely one of the same type.
type ref[T any] struct {
	like *T
	pick func() *T
}

func (r ref[T]) get() *T {
	if r.pick != nil {
		return r.pick()
	}
	return r.like
}

// A field is a slot in a header.
type field struct {
	slot
	header ref[header]
}

// fixed returns the field's words, or nil if they depend on the packet.
func (f field) fixed() []uint64 {
	if f.header.pick != nil {
		return nil
	}
	return f.in(f.header.like.words)
}

func (f field) words() func() []uint64 {
	if words := f.fixed(); words != nil {
		return func() []uint64 { return words }
	}
	return func() []uint64 { return f.in(f.header.pick().words) }
}

// operator returns the operator at the root of o, or "" for a leaf.
func operator(o *bmjson.Operand) string {
	if o == nil || o.Kind != bmjson.KindExpr {
		return ""
	}
	return o.Expr.Op
}

// describe names an operand in an error.
func describe(o *bmjson.Operand) string {
	switch {
	case o == nil:
		return "a missing operand"
	case o.Kind == bmjson.KindExpr:
		return "operator " + o.Expr.Op
	}
	return "an operand of type " + string(o.Kind)
}

func is(o *bmjson.Operand, kind bmjson.Kind) bool { return o != nil && o.Kind == kind }

// name returns the name in an operand that must be of the given kind.
func (l *loader) name(o *bmjson.Operand, kind bmjson.Kind) string {
	if !is(o, kind) {
		l.refuse("%s is not a %s", describe(o), kind)
	}
	return o.Name
}

func (l *loader) fieldOf(h ref[header], name string) field {
	return field{find(l, h.like.typ.byName, "field", name), h}
}

func (l *loader) namedField(f bmjson.FieldRef) field {
	return l.fieldOf(ref[header]{like: find(l, l.headers, "header", f.Header)}, f.Field)
}

func isField(o *bmjson.Operand) bool {
	return is(o, bmjson.KindField) || is(o, bmjson.KindStackField) || is(o, bmjson.KindUnionStackField) ||
		operator(o) == "access_field"
}

func (l *loader) field(o *bmjson.Operand) field {
	switch {
	case is(o, bmjson.KindStackField):
		return l.fieldOf(l.member(l.last(find(l, l.stacks, "stack", o.Name)), 0), o.Field)
	case is(o, bmjson.KindUnionStackField):
		u := l.last(find(l, l.unionStacks, "union stack", o.Name))
		return l.fieldOf(l.member(u, find(l, u.like.names, "union member", o.Member)), o.Field)
	case operator(o) == "access_field":
		h := l.header(o.Expr.Left)
		fields := h.like.typ.fields
		if i := l.position(o.Expr.Right, len(fields)+1); i < len(fields) {
			return field{fields[i], h}
		}
		return l.fieldOf(h, bmjson.ValidField)
	}
	return l.namedField(bmjson.FieldRef{Header: l.name(o, bmjson.KindField), Field: o.Field})
}

// position returns the bare number in o, which must be below limit.
func (l *loader) position(o *bmjson.Operand, limit int) int {
	l.name(o, bmjson.KindInt)
	if o.Index < 0 || o.Index >= limit {
		l.refuse("there is no member %d", o.Index)
	}
	return o.Index
}

func isHeader(o *bmjson.Operand) bool {
	return is(o, bmjson.KindHeader) || operator(o) == "dereference_header_stack" ||
		operator(o) == "?" && isHeader(o.Expr.Left)
}

func (l *loader) header(o *bmjson.Operand) ref[header] {
	switch operator(o) {
	case "dereference_header_stack":
		return l.member(l.element(l.stack(o.Expr.Left), o.Expr.Right), 0)
	case "?":
		x, y := l.headerPair(o.Expr.Left, o.Expr.Right)
		return ref[header]{like: x.like, pick: choose(l.condition(o.Expr.Cond), x.get, y.get)}
	case "access_union_header":
		// BMv2 loads this operator, but evaluates it as access_field.
		l.lacks("%s", describe(o))
	}
	return ref[header]{like: find(l, l.headers, "header", l.name(o, bmjson.KindHeader))}
}

func (l *loader) headerPair(left, right *bmjson.Operand) (x, y ref[header]) {
	x, y = l.header(left), l.header(right)
	if x.like.typ != y.like.typ {
		l.refuse("two headers differ in type")
	}
	return x, y
}

func (l *loader) member(u ref[union], i int) ref[header] {
	if i >= len(u.like.members) {
		l.refuse("there is no member %d", i)
	}
	h := ref[header]{like: u.like.members[i]}
	if u.pick != nil {
		h.pick = func() *header { return u.pick().members[i] }
	}
	return h
}

func isUnion(o *bmjson.Operand) bool {
	return is(o, bmjson.KindUnion) || operator(o) == "dereference_union_stack"
}

func (l *loader) union(o *bmjson.Operand) ref[union] {
	if operator(o) == "dereference_union_stack" {
		return l.element(l.stack(o.Expr.Left), o.Expr.Right)
	}
	return ref[union]{like: find(l, l.unions, "union", l.name(o, bmjson.KindUnion))}
}

func (l *loader) stack(o *bmjson.Operand) *stack {
	if is(o, bmjson.KindUnionStack) {
		return find(l, l.unionStacks, "union stack", o.Name)
	}
	return find(l, l.stacks, "stack", l.name(o, bmjson.KindStack))
}

func (l *loader) element(s *stack, position *bmjson.Operand) ref[union] {
	return l.elementAt(s, l.count(l.number(position)))
}

// last is the element that the parser filled last.
func (l *loader) last(s *stack) ref[union] {
	return l.elementAt(s, func() uint64 { return *s.next - 1 })
}

func (l *loader) elementAt(s *stack, position func() uint64) ref[union] {
	m, where := l.machine, l.where
	return ref[union]{like: s.elements[0], pick: func() *union {
		if i := position(); i < uint64(len(s.elements)) {
			return s.elements[i]
		}
		m.fail(where, "an index is outside its header stack")
		return s.elements[0]
	}}
}
