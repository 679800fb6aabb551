package lower

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

const (
	maxWidth     = 2048 // of a number, as in p4c
	maxVarbit    = 1 << 20
	maxLeaves    = 1 << 16 // numbers in one struct, header or stack
	maxTypeDepth = 100
	enumWidth    = 32 // of error, and of an enum without an underlying type
)

type kind int

const (
	voidKind     kind = iota
	unsignedKind      // bit<W>
	signedKind        // int<W>
	integerKind       // int, the type of literals without a width
	boolKind
	errorKind
	enumKind
	varbitKind
	headerKind
	structKind
	stackKind
	listKind // of a {...} that has not met its type yet
	stringKind
	externKind
)

type dataType struct {
	kind  kind
	name  string
	width int // in bits; of a header, struct or stack, the sum
	notes annotations
	pos   diag.Pos // of the declaration, if the type has one

	fields        []field
	fieldIndex    map[string]int
	leaves, depth int // how many numbers it holds, and how deep they lie
	varbits       int

	element *dataType // of a stack
	length  int

	members    map[string]*big.Int // of an enum, or of error
	underlying *dataType           // of a serializable enum

	extern    *grammar.ExternDefContext
	closure   closure
	arguments []*dataType
}

type field struct {
	name  string
	typ   *dataType
	notes annotations
}

var (
	voidType    = &dataType{kind: voidKind, name: "void"}
	integerType = &dataType{kind: integerKind, name: "int"}
	boolType    = &dataType{kind: boolKind, name: "bool", width: 1}
	listType    = &dataType{kind: listKind, name: "a list"}
	stringType  = &dataType{kind: stringKind, name: "string"}
)

func bits(width int) *dataType { return &dataType{kind: unsignedKind, width: width} }

func (t *dataType) String() string {
	switch t.kind {
	case unsignedKind:
		return fmt.Sprintf("bit<%d>", t.width)
	case signedKind:
		return fmt.Sprintf("int<%d>", t.width)
	case varbitKind:
		return fmt.Sprintf("varbit<%d>", t.width)
	case stackKind:
		return fmt.Sprintf("%s[%d]", t.element, t.length)
	}
	return t.name
}

func (t *dataType) equals(u *dataType) bool {
	switch {
	case t.kind != u.kind:
		return false
	case t.isFixed() || t.kind == varbitKind:
		return t.width == u.width
	case t.kind == stackKind:
		return t.length == u.length && t.element == u.element
	case t.kind == externKind:
		return t.extern == u.extern && slices.EqualFunc(t.arguments, u.arguments, (*dataType).equals)
	}
	return t == u
}

// isFixed reports whether t is a bit<W> or an int<W>.
func (t *dataType) isFixed() bool { return t.kind == unsignedKind || t.kind == signedKind }

func (t *dataType) isNumber() bool { return t.isFixed() || t.kind == integerKind }

// isScalar reports whether a value of type t fits in one field.
func (t *dataType) isScalar() bool {
	return t.isFixed() || t.kind == boolKind || t.kind == errorKind || t.kind == enumKind
}

func (t *dataType) isComposite() bool {
	return t.kind == headerKind || t.kind == structKind || t.kind == stackKind
}

func (t *dataType) isSigned() bool { return t.decayed().kind == signedKind }

// decayed returns the type that a serializable enum stands for, or else t.
func (t *dataType) decayed() *dataType { return cmp.Or(t.underlying, t) }

func (t *dataType) isBuiltin(name string) bool { return t.name == name && syntax.IsBuiltin(t.pos) }

// fitsInHeader reports whether t has a form on the wire.
func (t *dataType) fitsInHeader() bool {
	if t.kind == structKind {
		return !slices.ContainsFunc(t.fields, func(f field) bool { return !f.typ.fitsInHeader() })
	}
	return t.decayed().isFixed() || t.kind == boolKind
}

func (l *lowerer) resolve(ref grammar.ITypeRefContext) *dataType {
	var t *dataType
	if base := ref.BaseType(); base != nil {
		t = l.baseType(base)
	} else {
		t = l.namedType(syntax.Pos(ref), ref.IDENTIFIER().GetText(), ref.GetGlobal() != nil)
	}
	if args := ref.TypeArguments(); args != nil {
		t = l.specialize(t, args)
	}
	for _, length := range ref.AllExpr() {
		if t.kind != headerKind {
			syntax.Pos(ref).Refuse("an array of %s, which is not a header", t)
		}
		n := l.size(length, 1, math.MaxInt32)
		t = &dataType{kind: stackKind, element: t, length: n, width: n * t.width, leaves: n * t.leaves, depth: t.depth + 1}
		t.checkSize(syntax.Pos(ref))
	}
	return t
}

func (t *dataType) checkSize(pos diag.Pos) {
	if t.leaves > maxLeaves || t.depth > maxTypeDepth {
		pos.Refuse("a type of more than %d fields, or nested more than %d deep", maxLeaves, maxTypeDepth)
	}
}

func (l *lowerer) namedType(pos diag.Pos, name string, global bool) *dataType {
	switch e := l.find(name, global).(type) {
	case *dataType:
		return e
	case *block:
		pos.Refuse("the %s %s as the type of a parameter or variable", e.kind, name)
	case nil:
		if name == "list" {
			pos.Refuse("the type list")
		}
		pos.Fail("the type %s is not declared", name)
	}
	pos.Fail("%s is not a type", name)
	return nil
}

func (l *lowerer) specialize(generic *dataType, args grammar.ITypeArgumentsContext) *dataType {
	if generic.kind != externKind {
		syntax.Pos(args).Fail("%s takes no type arguments", generic)
	}
	t := *generic
	t.arguments = l.resolveAll(args.AllTypeRef())
	return &t
}

func (l *lowerer) resolveAll(refs []grammar.ITypeRefContext) (types []*dataType) {
	for _, ref := range refs {
		types = append(types, l.resolve(ref))
	}
	return types
}

func (l *lowerer) baseType(base grammar.IBaseTypeContext) *dataType {
	pos, name := syntax.Pos(base), base.GetKind().GetText()
	width := 1
	switch {
	case base.INTEGER() != nil:
		_, n, _ := parseInteger(pos, base.INTEGER().GetText())
		width = bounded(pos, n, 0, math.MaxInt32)
	case base.Expr() != nil:
		width = l.size(base.Expr(), 0, math.MaxInt32)
	case name == "_":
		pos.Refuse("_ as a type")
	case name == "varbit":
		pos.Fail("varbit needs a width")
	case name != "bit":
		return map[string]*dataType{"bool": boolType, "error": l.errors, "int": integerType, "string": stringType, "void": voidType}[name]
	}
	if name == "varbit" {
		if width == 0 || width > maxVarbit {
			pos.Refuse("a varbit of no bits, or of more than %d", maxVarbit)
		}
		return &dataType{kind: varbitKind, width: width, varbits: 1}
	}
	return fixed(pos, width, name == "int")
}

// fixed returns bit<width> or int<width>.
func fixed(pos diag.Pos, width int, signed bool) *dataType {
	if width == 0 {
		pos.Refuse("a number of no bits")
	}
	if width > maxWidth {
		pos.Fail("a number has at most %d bits, not %d", maxWidth, width)
	}
	if signed {
		return &dataType{kind: signedKind, width: width}
	}
	return bits(width)
}

func (l *lowerer) recordType(def *grammar.RecordDefContext, notes annotations) *dataType {
	refuseGeneric(def.TypeParameters(), def.GetKind().GetText())
	t := &dataType{kind: structKind, name: textOf(def.Name()), notes: notes, pos: l.pos, fieldIndex: map[string]int{}, leaves: 1}
	if def.GetKind().GetText() == "header" {
		t.kind = headerKind
	}
	for i, member := range def.AllField() {
		f := field{textOf(member.Name()), l.resolve(member.TypeRef()), member.AllAnnotation()}
		t.checkField(syntax.Pos(member), f)
		t.fields, t.fieldIndex[f.name] = append(t.fields, f), i
		t.width += f.typ.width
		t.varbits += f.typ.varbits
		t.leaves += max(f.typ.leaves, 1)
		t.depth = max(t.depth, f.typ.depth+1)
		t.checkSize(l.pos)
		l.spend(f.typ.leaves / 16)
	}
	return t
}

func (t *dataType) checkField(pos diag.Pos, f field) {
	_, taken := t.fieldIndex[f.name]
	switch {
	case taken:
		pos.Fail("%s already has a field %s", t, f.name)
	case f.notes.has("alias") && !syntax.IsBuiltin(pos):
		pos.Refuse("@alias")
	case f.typ.kind == varbitKind && t.kind != headerKind:
		pos.Refuse("a varbit outside a header")
	case f.typ.kind == varbitKind:
		if t.varbits > 0 {
			pos.Refuse("a header with two varbit fields")
		}
	case t.kind == headerKind && !f.typ.fitsInHeader(), !f.typ.isScalar() && !f.typ.isComposite():
		pos.Fail("%s cannot have a field of type %s", t, f.typ)
	}
}

func (l *lowerer) declareEnum(def *grammar.EnumDefContext) {
	t := &dataType{kind: enumKind, name: textOf(def.Name()), width: enumWidth, pos: l.pos, members: map[string]*big.Int{}}
	if def.TypeRef() != nil {
		if t.underlying = l.resolve(def.TypeRef()); !t.underlying.isFixed() {
			syntax.Pos(def.TypeRef()).Fail("an enum cannot be based on %s", t.underlying)
		}
		t.width = t.underlying.width
	}
	l.define(def.Name(), t)
	l.within(l.scope.close(), func() { // a member's value may name the earlier ones
		for _, member := range def.AllMember() {
			number := l.memberValue(t, member)
			t.addMember(member.Name(), number)
			l.define(member.Name(), value{typ: t, expr: &ir.Const{Value: number}})
		}
	})
}

func (l *lowerer) memberValue(t *dataType, member grammar.IMemberContext) *big.Int {
	if (member.Expr() != nil) != (t.underlying != nil) {
		syntax.Pos(member).Fail("members have values exactly if their enum has an underlying type")
	}
	if member.Expr() == nil {
		return big.NewInt(int64(len(t.members)))
	}
	return l.constant(member.Expr(), t.underlying).number()
}

func (t *dataType) addMember(name grammar.INameContext, number *big.Int) {
	if t.members[textOf(name)] != nil {
		syntax.Pos(name).Fail("%s already has a member %s", t, textOf(name))
	}
	t.members[textOf(name)] = number
}

// memberName returns the name of a constant of an enum without an underlying type.
func memberName(pos diag.Pos, v value) string {
	for name, number := range v.typ.members {
		if v.isConstant() && number.Cmp(v.number()) == 0 {
			return name
		}
	}
	pos.Fail("this %s must be a constant", v.typ)
	return ""
}

func refuseGeneric(parameters grammar.ITypeParametersContext, what string) {
	if parameters != nil {
		syntax.Pos(parameters).Refuse("a generic %s", what)
	}
}
