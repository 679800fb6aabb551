package lower

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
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
	isTuple       bool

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
	case t.isTuple && u.isTuple:
		return slices.EqualFunc(t.fields, u.fields, func(f, g field) bool { return f.typ.equals(g.typ) })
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
