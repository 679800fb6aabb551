package lower

import (
	"math"
	"math/big"
	"strconv"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

func (l *lowerer) resolve(ref grammar.ITypeRefContext) *dataType {
	var t *dataType
	switch args := ref.TypeArguments(); {
	case ref.BaseType() != nil:
		t = l.baseType(ref.BaseType())
	case ref.GetTuple() != nil:
		t = l.tupleType(args)
	default:
		if t = l.namedType(syntax.Pos(ref), ref.IDENTIFIER().GetText(), ref.GetGlobal() != nil); args != nil {
			t = l.specialize(t, args)
		}
	}
	for _, length := range ref.AllExpr() {
		if t.kind != headerKind {
			syntax.Pos(ref).Refuse("an array of %s, which is not a header", t)
		}
		n := l.size(length, 1, math.MaxInt32)
		t = &dataType{
			kind: stackKind, element: t, length: n, width: n * t.width, leaves: n * t.leaves, depth: t.depth + 1,
		}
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
	case base.IDENTIFIER() != nil:
		pos.Refuse("a named width without parentheses, as in %s<(%s)>", name, base.IDENTIFIER().GetText())
	case name == "_":
		pos.Refuse("_ as a type")
	case name == "varbit":
		pos.Fail("varbit needs a width")
	case name != "bit":
		return map[string]*dataType{
			"bool": boolType, "error": l.errors, "int": integerType, "string": stringType, "void": voidType,
		}[name]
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
	t := &dataType{
		kind: structKind, name: textOf(def.Name()), notes: notes, pos: l.pos, fieldIndex: map[string]int{}, leaves: 1,
	}
	if def.GetKind().GetText() == "header" {
		t.kind = headerKind
	}
	for _, member := range def.AllField() {
		l.addField(syntax.Pos(member), t, field{
			textOf(member.Name()), l.resolve(member.TypeRef()), member.AllAnnotation(),
		})
	}
	return t
}

// tupleType returns a struct whose fields are named by number.
func (l *lowerer) tupleType(args grammar.ITypeArgumentsContext) *dataType {
	t := &dataType{
		kind: structKind, name: "tuple", isTuple: true, pos: syntax.Pos(args), fieldIndex: map[string]int{}, leaves: 1,
	}
	for i, ref := range args.AllTypeRef() {
		l.addField(syntax.Pos(ref), t, field{name: strconv.Itoa(i), typ: l.resolve(ref)})
	}
	return t
}

func (l *lowerer) addField(pos diag.Pos, t *dataType, f field) {
	t.checkField(pos, f)
	t.fields, t.fieldIndex[f.name] = append(t.fields, f), len(t.fields)
	t.width += f.typ.width
	t.varbits += f.typ.varbits
	t.leaves += max(f.typ.leaves, 1)
	t.depth = max(t.depth, f.typ.depth+1)
	t.checkSize(pos)
	l.spend(1 + f.typ.leaves/16)
}

func (t *dataType) checkField(pos diag.Pos, f field) {
	_, taken := t.fieldIndex[f.name]
	switch {
	case taken:
		pos.Fail("%s already has a field %s", t, f.name)
	case f.notes.has("alias") && !syntax.IsBuiltin(pos):
		pos.Refuse("@alias")
	case f.typ.kind == varbitKind:
		if !t.isTuple && (t.kind == structKind || t.varbits > 0) {
			pos.Refuse("a varbit in a struct, or a second one in a header")
		}
	case t.kind == headerKind && !f.typ.fitsInHeader(), !f.typ.isScalar() && !f.typ.isComposite():
		pos.Fail("%s cannot have a field of type %s", t, f.typ)
	}
}

func (l *lowerer) declareEnum(def *grammar.EnumDefContext) {
	t := &dataType{
		kind: enumKind, name: textOf(def.Name()), width: enumWidth, pos: l.pos, members: map[string]*big.Int{},
	}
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
