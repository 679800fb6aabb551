package lower

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// allocate makes storage for a variable. Headers start invalid, and fields zero.
func (l *lowerer) allocate(t *dataType, name string) value {
	v := l.allocateIn(l.scalars, t, name)
	v.writable = true
	return v
}

func (l *lowerer) temporary(t *dataType) value { return l.allocate(t, "tmp") }

// allocateIn puts the fields that need a home into holder.
func (l *lowerer) allocateIn(holder *ir.Header, t *dataType, name string) value {
	l.spend(8)
	v := value{typ: t, stored: true}
	switch {
	case t.kind == headerKind:
		return l.allocateHeader(t, l.names.Fresh(name))
	case t.kind == stackKind:
		v.stack = &ir.Stack{Name: l.names.Fresh(name)}
		for i := range t.length {
			v.parts = append(v.parts, l.allocateHeader(t.element, fmt.Sprintf("%s[%d]", v.stack.Name, i)))
			v.stack.Elements = append(v.stack.Elements, v.parts[i].header)
		}
		l.program.Stacks = append(l.program.Stacks, v.stack)
	case t.kind == structKind:
		for _, f := range t.fields {
			v.parts = append(v.parts, l.allocateIn(holder, f.typ, name+"."+f.name))
		}
	case t.isScalar() || t.kind == varbitKind && holder != l.scalars:
		if holder == l.scalars {
			name = l.names.Fresh(name)
		}
		f := &ir.Field{Header: holder, Name: name, Width: t.width, Varbit: t.kind == varbitKind}
		holder.Fields = append(holder.Fields, f)
		return fieldValue(t, f, 0)
	case t.kind == varbitKind || t.kind == integerKind:
		l.pos.Refuse("a value of type %s that has to be kept in a variable", t)
	default:
		l.pos.Fail("a variable cannot have the type %s", t)
	}
	return v
}

func (l *lowerer) allocateHeader(t *dataType, name string) value {
	if t.width%8 != 0 && !l.inTrial {
		t.pos.Fail("header %s has %d bits, but BMv2 needs whole bytes", t, t.width)
	}
	v := l.allocateBlock(t, name)
	v.header.Valid = &ir.Field{Header: v.header, Name: bmjson.ValidField, Width: 1}
	l.publishControllerHeader(t)
	return v
}

// allocateBlock gives a header or a struct of scalars an instance of its own.
func (l *lowerer) allocateBlock(t *dataType, name string) value {
	l.spend(8)
	v := value{typ: t, stored: true, header: &ir.Header{Name: name, TypeName: t.name}}
	for _, f := range t.fields {
		v.parts = append(v.parts, l.allocateIn(v.header, f.typ, f.name))
	}
	l.program.Headers = append(l.program.Headers, v.header)
	return v
}

func (l *lowerer) publishControllerHeader(t *dataType) {
	note := t.notes.find("controller_header")
	if note == nil || t.notes.has("hidden") {
		return
	}
	header := &ir.ControllerHeader{Record: l.record(t), Role: t.notes.text("controller_header", "")}
	if !l.publish("controller header", ir.Object{Pos: t.pos, Name: header.Role}, note) {
		l.publish("header type", header.Object, note)
		l.program.ControllerHeaders = append(l.program.ControllerHeaders, header)
	}
}

// record describes a header or struct to the control plane.
func (l *lowerer) record(t *dataType) ir.Record {
	record := ir.Record{Object: l.object(t.notes, t.name)}
	record.Pos = t.pos
	for _, f := range t.fields {
		if !f.typ.isScalar() {
			t.pos.Refuse("sending the control plane the field %s, of type %s", f.name, f.typ)
		}
		record.Members = append(record.Members, ir.Member{Object: l.object(f.notes, f.name), Width: f.typ.width})
	}
	return record
}

// assign stores src, which has dst's type and may read dst.
func (l *lowerer) assign(dst, src value) {
	if src.typ.isComposite() && !src.stored {
		overwritten := map[*ir.Field]bool{}
		l.eachField(dst, func(f *ir.Field) { overwritten[f] = true })
		if l.anyField(src, func(f *ir.Field) bool { return overwritten[f] }) {
			src = l.snapshot(src)
		}
	}
	l.copy(dst, src)
}

func (l *lowerer) copy(dst, src value) {
	switch {
	case dst.typ.kind == varbitKind:
		l.call("assign_VL", dst.field, src.field)
	case dst.field != nil:
		l.store(dst, src)
	case dst.typ.kind == headerKind && src.header != nil:
		l.call("assign_header", dst.header, src.header)
	case src.stack != nil:
		l.call("assign_header_stack", dst.stack, src.stack)
	default:
		if dst.typ.kind == headerKind {
			l.call("add_header", dst.header)
		}
		for i := range dst.parts {
			l.spend(1)
			l.copy(dst.parts[i], src.parts[i])
		}
	}
}

// store writes a scalar to a field or to a slice of one.
func (l *lowerer) store(dst, src value) {
	f, e := dst.field, src.expr
	l.spend(f.Width / 32) // for the digits of masks and constants
	if dst.typ.width < f.Width {
		hole := new(big.Int).Lsh(ir.Ones(dst.typ.width), uint(dst.low))
		kept := ir.Apply("&", f, &ir.Const{Value: hole.Xor(hole, ir.Ones(f.Width))})
		e = ir.Apply("|", kept, ir.Apply("<<", src.unsigned(), ir.Int(dst.low)))
	} else if src.isConstant() {
		e = src.unsigned()
	}
	l.emit(&ir.Assign{Field: f, Value: ir.LowBits(e, f.Width)})
}

// snapshot returns what v is now, whatever is written later.
func (l *lowerer) snapshot(v value) value {
	switch ir.LowBits(v.expr, 0).(type) {
	case *ir.Const, ir.Param:
		return v
	case nil:
		if !v.stored {
			v.parts = slices.Clone(v.parts)
			for i, part := range v.parts {
				l.spend(1)
				v.parts[i] = l.snapshot(part)
			}
			return v
		}
	}
	return l.copyOf(v).readOnly()
}

func (l *lowerer) copyOf(v value) value {
	duplicate := l.temporary(v.typ)
	l.copy(duplicate, v)
	return duplicate
}

// inField returns a field that holds the bits of v, for the parts of BMv2 that
// take no expression.
func (l *lowerer) inField(v value) *ir.Field {
	if f := v.wholeField(); f != nil && f != f.Header.Valid {
		return f
	}
	return l.copyOf(v).field
}

// receive lets a primitive, which can only write whole fields, write dst.
func (l *lowerer) receive(dst value, write func(*ir.Field)) {
	if f := dst.wholeField(); f != nil {
		write(f)
		return
	}
	result := l.temporary(dst.typ)
	write(result.field)
	l.copy(dst, result)
}

func (l *lowerer) invalidate(v value) {
	l.spend(v.typ.leaves / 8)
	for _, h := range v.find(value.isHeader) {
		l.call("remove_header", h.header)
	}
}

// inOrder lowers n operands from left to right. One that a later operand's side
// effects would change is copied first, and reported as moved.
func (l *lowerer) inOrder(n int, lower func(i int) value) (values []value, moved []bool) {
	values, moved = make([]value, n), make([]bool, n)
	effects, times := make([][]ir.Stmt, n), make([]int, n)
	for i := range n {
		effects[i] = l.capture(func() { values[i] = lower(i) })
		times[i] = l.clock
	}
	for i, v := range values {
		moved[i] = times[i] < times[n-1] && l.anyField(v, func(f *ir.Field) bool { return l.written[f] > times[i] })
	}
	for i, v := range values {
		l.splice(effects[i])
		if moved[i] {
			values[i] = l.snapshot(v)
		}
	}
	return values, moved
}
