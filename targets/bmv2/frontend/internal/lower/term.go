package lower

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

func (l *lowerer) term(t grammar.ITermContext) value {
	l.descend()
	defer l.ascend()
	switch t := t.(type) {
	case *grammar.LiteralTermContext:
		return l.literal(syntax.Pos(t), t.GetStart().GetText())
	case *grammar.ParenTermContext:
		return l.expr(t.Expr())
	case *grammar.MemberTermContext:
		return l.memberTerm(t)
	case *grammar.IndexTermContext:
		if t.GetLow() != nil {
			return l.slice(l.term(t.Term()), t)
		}
		return l.element(l.term(t.Term()), t.GetHigh())
	case *grammar.CallTermContext:
		return l.callTerm(t)
	}
	v, ok := l.named(t).(value)
	if !ok {
		syntax.Pos(t).Fail("%s is not a value", t.GetText())
	}
	return v
}

func (l *lowerer) literal(pos diag.Pos, text string) value {
	switch {
	case text == "true" || text == "false":
		return scalar(boolType, ir.Bool(text == "true"))
	case text == "_":
		pos.Fail("_ has no value")
	case text[0] == '"':
		return value{typ: stringType}
	}
	l.spend(len(text) / 8)
	t, n, radix := parseInteger(pos, text)
	return l.convert(pos, value{typ: integerType, expr: &ir.Const{Value: n}, radix: radix}, t)
}

var (
	integerForm = regexp.MustCompile(`^(?:(\d{1,9})([ws]))?(?:0([xXoOdDbB]))?(\w+)$`)
	radixes     = map[string]int{"": 10, "d": 10, "x": 16, "o": 8, "b": 2}
)

// parseInteger reads a literal such as 7, 0xFF or 8w0b1010_1010.
func parseInteger(pos diag.Pos, text string) (t *dataType, n *big.Int, radix int) {
	form := integerForm.FindStringSubmatch(text)
	radix = radixes[strings.ToLower(form[3])]
	n, ok := new(big.Int).SetString(strings.ReplaceAll(form[4], "_", ""), radix)
	if !ok {
		pos.Fail("%.40s is not a number", text)
	}
	if form[1] == "" {
		return integerType, n, radix
	}
	width, _ := strconv.Atoi(form[1])
	return fixed(pos, width, form[2] == "s"), n, radix
}

func (l *lowerer) memberTerm(t *grammar.MemberTermContext) value {
	pos, name := syntax.Pos(t.Name()), textOf(t.Name())
	if table, result := l.tableResult(t); table != nil {
		return l.hitValue(syntax.Pos(t), table, result)
	}
	if enum, ok := l.named(t.Term()).(*dataType); ok {
		if enum.members[name] == nil {
			pos.Fail("%s has no member %s", enum, name)
		}
		return scalar(enum, &ir.Const{Value: enum.members[name]})
	}
	v := l.term(t.Term())
	switch i, ok := v.typ.fieldIndex[name]; {
	case v.typ.kind == stackKind:
		return l.stackMember(pos, v, name)
	case v.cursor == "next" || v.typ.kind == listKind:
		pos.Refuse("a field of %s", cmp.Or(v.cursor, v.typ.name))
	case ok:
		return v.part(i)
	}
	pos.Fail("%s has no field %s", v.typ, name)
	return nothing
}

// hitValue applies a table in the middle of an expression.
func (l *lowerer) hitValue(pos diag.Pos, t *table, result string) value {
	if result != "hit" && result != "miss" {
		pos.Fail("only hit and miss are values; action_run belongs in a switch")
	}
	flag := l.temporary(boolType) // false until set, and a table runs once
	lookup := l.lookup(pos, t).Lookup
	set := l.capture(func() { l.copy(flag, scalar(boolType, ir.Bool(true))) })
	lookup.Branches = []ir.Branch{{Hit: result == "hit", Miss: result == "miss", Body: set}}
	l.emit(lookup)
	return flag.readOnly()
}

func (l *lowerer) stackMember(pos diag.Pos, v value, name string) value {
	switch {
	case name == "size":
		return scalar(bits(32), ir.Int(v.typ.length))
	case name != "next" && name != "last" && name != "lastIndex":
		pos.Fail("%s has no member %s", v.typ, name)
	case l.stage != parsing || v.stack == nil:
		pos.Fail("%s can only be used in a parser, on a stack variable", name)
	case name == "lastIndex":
		return scalar(bits(32), ir.Wrap(&ir.LastIndex{Stack: v.stack}, 32, false))
	case name == "next":
		return value{typ: v.typ.element, writable: v.writable, stack: v.stack, cursor: name}
	}
	l.spend(v.typ.element.leaves)
	last := lastOf(v.stack, v.parts[0])
	last.cursor = name
	return last
}

// lastOf returns what corresponds to v, a part of the stack's first header, in its last.
func lastOf(stack *ir.Stack, v value) value {
	if v.field != nil {
		last := scalar(v.typ, bitsOf(&ir.LastField{Stack: stack, Name: v.field.Name}, v.field.Width, 0, v.typ))
		if v.field.Varbit {
			last.cursor = "last"
		}
		return last
	}
	last := value{typ: v.typ}
	for _, part := range v.parts {
		last.parts = append(last.parts, lastOf(stack, part))
	}
	return last
}

func refuseCursor(pos diag.Pos, v value) {
	if v.cursor != "" {
		pos.Refuse("this use of .%s; extract(s.next) and s.last.field are supported", v.cursor)
	}
}

func (l *lowerer) element(v value, index grammar.IExprContext) value {
	pos := syntax.Pos(index)
	switch {
	case v.typ.isTuple || v.typ.kind == listKind:
		return v.part(l.size(index, 0, len(v.parts)-1))
	case v.typ.kind != stackKind:
		pos.Fail("%s cannot be indexed", v.typ)
	}
	i := l.expr(index)
	if !i.isConstant() {
		pos.Refuse("a stack index that is not a constant")
	}
	// p4c learns some constants only after it has checked the bounds.
	if n := sizeOf(pos, i, math.MinInt32, math.MaxInt32); (n < 0 || n >= v.typ.length) && i.typ.kind != integerKind {
		pos.Refuse("an index outside %s", v.typ)
	}
	return v.part(sizeOf(pos, i, 0, v.typ.length-1))
}

func (l *lowerer) slice(v value, t *grammar.IndexTermContext) value {
	pos := syntax.Pos(t.GetHigh())
	if t.GetSized() != nil {
		pos.Refuse("a slice of the form [low +: width]")
	}
	width := v.typ.width
	if v = v.decayed(); v.typ.kind == integerKind {
		width = maxIntegerBits
	} else if !v.typ.isFixed() {
		pos.Fail("%s cannot be sliced", v.typ)
	}
	high := l.size(t.GetHigh(), 0, width-1)
	low := l.size(t.GetLow(), 0, high)
	result := fixed(pos, high-low+1, false)
	if v.field == nil {
		return scalar(result, ir.Wrap(ir.Apply(">>", ir.LowBits(v.expr, high+1), ir.Int(low)), result.width, false))
	}
	part := fieldValue(result, v.field, v.low+low)
	part.writable = v.writable
	return part
}
