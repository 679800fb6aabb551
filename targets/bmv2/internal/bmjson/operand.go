package bmjson

import (
	"fmt"
	"math/big"
	"strings"
)

// A Kind says what an Operand is, and so which of its fields are set.
type Kind string

// The kinds of Operand, with the fields that each uses.
const (
	KindField           Kind = "field"              // Name, Field
	KindHex             Kind = "hexstr"             // Name holds the digits; Width in a Calculation
	KindBool            Kind = "bool"               // Bool
	KindParam           Kind = "runtime_data"       // Index
	KindExpr            Kind = "expression"         // Expr
	KindLookahead       Kind = "lookahead"          // Index (offset in bits), Width
	KindHeader          Kind = "header"             // Name
	KindStack           Kind = "header_stack"       // Name
	KindStackField      Kind = "stack_field"        // Name, Field: of the last header extracted
	KindUnion           Kind = "header_union"       // Name
	KindUnionStack      Kind = "header_union_stack" // Name
	KindUnionStackField Kind = "union_stack_field"  // Name, Member, Field
	KindRegister        Kind = "register_array"     // Name
	KindCounter         Kind = "counter_array"      // Name
	KindCalculation     Kind = "calculation"        // Name
	KindVector          Kind = "parameters_vector"  // List
	KindPayload         Kind = "payload"            // in a Calculation
	KindInt             Kind = "int"                // Index: the bare number to the right of "access_field"

	KindExtractHeader     Kind = "regular"     // Name
	KindExtractStack      Kind = "stack"       // Name
	KindExtractUnionStack Kind = "union_stack" // Name, Member
)

// An Operand is a leaf or the root of an expression tree.
//
// The format spells the same operand differently by context: an expression
// that is an argument gets a second wrapper, and an action's parameter is
// "local" inside an expression. Marshal and Parse see to both.
type Operand struct {
	Kind   Kind
	Name   string
	Member string
	Field  string
	Index  int
	Width  int
	Bool   bool
	Expr   *Expr
	List   []Operand
}

// An Expr applies Op to unbounded integers or to booleans. A unary operator
// has only Right; "?" yields Left if Cond holds.
type Expr struct {
	Op                string
	Left, Right, Cond *Operand
}

// FieldOf returns the operand for a header's field.
func FieldOf(header, field string) Operand {
	return Operand{Kind: KindField, Name: header, Field: field}
}

// Named returns the operand for an object, such as a header or a register.
func Named(kind Kind, name string) Operand { return Operand{Kind: kind, Name: name} }

// Const returns the operand for v, written with the digits of a width-bit field.
func Const(v *big.Int, width int) Operand { return Operand{Kind: KindHex, Name: Hex(v, width)} }

// Bool returns the operand for a boolean constant.
func Bool(b bool) Operand { return Operand{Kind: KindBool, Bool: b} }

// ParamAt returns the operand for the enclosing action's i-th parameter.
func ParamAt(i int) Operand { return Operand{Kind: KindParam, Index: i} }

// Unary returns the expression op x.
func Unary(op string, x Operand) Operand {
	return Operand{Kind: KindExpr, Expr: &Expr{Op: op, Right: &x}}
}

// Binary returns the expression x op y.
func Binary(op string, x, y Operand) Operand {
	return Operand{Kind: KindExpr, Expr: &Expr{Op: op, Left: &x, Right: &y}}
}

// Choose returns the expression cond ? x : y.
func Choose(cond, x, y Operand) Operand {
	return Operand{Kind: KindExpr, Expr: &Expr{Op: "?", Cond: &cond, Left: &x, Right: &y}}
}

// Hex writes v with two digits for each byte of a width-bit field, or with
// more if v needs them.
func Hex(v *big.Int, width int) string {
	sign := ""
	if v.Sign() < 0 {
		sign = "-"
	}
	digits := (max(width, v.BitLen(), 1) + 7) / 8 * 2
	return fmt.Sprintf("%s0x%0*x", sign, digits, new(big.Int).Abs(v))
}

// ParseHex is the inverse of Hex.
func ParseHex(s string) (*big.Int, error) {
	digits, negative := strings.CutPrefix(s, "-")
	v, ok := new(big.Int).SetString(strings.TrimPrefix(digits, "0x"), 16)
	if !ok {
		return nil, fmt.Errorf("%.40q is not a hexadecimal number", s)
	}
	if negative {
		v.Neg(v)
	}
	return v, nil
}
