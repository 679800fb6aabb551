package ir

import "math/big"

// An Expr is a number that can be computed without side effects. Arithmetic is
// unbounded, as in BMv2, and a boolean is 0 or 1.
type Expr interface {
	Operand
	expr()
}

// Const is a constant. Its value is never changed.
type Const struct{ Value *big.Int }

// Param is the parameter of the enclosing table action with that index.
type Param int

// LastField is a field of the header last extracted into a stack.
type LastField struct {
	Stack *Stack
	Name  string
}

// LastIndex is the index of the header last extracted into a stack.
type LastIndex struct{ Stack *Stack }

// Binary is X Op Y, where Op is one of + - * << >> & | ^ == != < <= > >= and or.
type Binary struct {
	Op   string
	X, Y Expr
}

// Not is the negation of a boolean.
type Not struct{ X Expr }

// Choice is Then if Cond holds, and Else otherwise.
type Choice struct{ Cond, Then, Else Expr }

// Fit is X brought into the range of a bit<Width> or int<Width>, by wrapping
// around or by saturating.
type Fit struct {
	X                Expr
	Width            int
	Signed, Saturate bool
}

func (*Field) expr()     {}
func (*Const) expr()     {}
func (Param) expr()      {}
func (*LastField) expr() {}
func (*LastIndex) expr() {}
func (*Binary) expr()    {}
func (*Not) expr()       {}
func (*Choice) expr()    {}
func (*Fit) expr()       {}

// Int returns the constant n.
func Int(n int) *Const { return &Const{big.NewInt(int64(n))} }

// Bool returns the constant 0 or 1.
func Bool(b bool) *Const {
	if b {
		return Int(1)
	}
	return Int(0)
}

// Ones returns 2^width - 1.
func Ones(width int) *big.Int {
	ones := new(big.Int).Lsh(big.NewInt(1), uint(width))
	return ones.Sub(ones, big.NewInt(1))
}

// Children returns the operands of e.
func Children(e Expr) []Expr {
	switch e := e.(type) {
	case *Binary:
		return []Expr{e.X, e.Y}
	case *Not:
		return []Expr{e.X}
	case *Choice:
		return []Expr{e.Cond, e.Then, e.Else}
	case *Fit:
		return []Expr{e.X}
	}
	return nil
}

// Apply returns x op y, computed now if it can be.
func Apply(op string, x, y Expr) Expr {
	a, xKnown := x.(*Const)
	b, yKnown := y.(*Const)
	switch {
	case xKnown && yKnown:
		return fold(op, a.Value, b.Value)
	case yKnown && b.Value.Sign() == 0 && (op == "<<" || op == ">>" || op == "|"):
		return x
	case xKnown && (op == "and" || op == "or"):
		if (a.Value.Sign() != 0) == (op == "and") {
			return y
		}
		return x
	}
	return &Binary{op, x, y}
}

var (
	arithmetic = map[string]func(z, x, y *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul,
		"&": (*big.Int).And, "|": (*big.Int).Or, "^": (*big.Int).Xor,
		"and": (*big.Int).And, "or": (*big.Int).Or,
		"<<": func(z, x, y *big.Int) *big.Int { return z.Lsh(x, uint(y.Uint64())) },
		">>": func(z, x, y *big.Int) *big.Int { return z.Rsh(x, uint(y.Uint64())) },
	}
	// comparisons has each operator's result for less, equal and greater.
	comparisons = map[string][3]bool{
		"==": {false, true, false}, "!=": {true, false, true},
		"<": {true, false, false}, "<=": {true, true, false},
		">": {false, false, true}, ">=": {false, true, true},
	}
)

// IsComparison reports whether op compares two numbers.
func IsComparison(op string) bool {
	_, ok := comparisons[op]
	return ok
}

func fold(op string, x, y *big.Int) *Const {
	if results, ok := comparisons[op]; ok {
		return Bool(results[x.Cmp(y)+1])
	}
	return &Const{arithmetic[op](new(big.Int), x, y)}
}

// Negate returns the negation of a boolean.
func Negate(x Expr) Expr {
	switch x := x.(type) {
	case *Const:
		return Bool(x.Value.Sign() == 0)
	case *Not:
		return x.X
	}
	return &Not{x}
}

// Wrap returns the low width bits of x, as a signed or unsigned number.
func Wrap(x Expr, width int, signed bool) Expr {
	known, ok := x.(*Const)
	if !ok {
		return &Fit{X: LowBits(x, width), Width: width, Signed: signed}
	}
	low := new(big.Int).And(known.Value, Ones(width))
	if signed && low.Bit(width-1) == 1 {
		low.Sub(low, new(big.Int).Lsh(big.NewInt(1), uint(width)))
	}
	return &Const{low}
}

// LowBits simplifies x for a use that depends only on its low width bits.
func LowBits(x Expr, width int) Expr {
	if fit, ok := x.(*Fit); ok && !fit.Saturate && fit.Width >= width {
		return fit.X
	}
	return x
}

// Saturate returns the number nearest to x that width bits can hold.
func Saturate(x Expr, width int, signed bool) Expr {
	known, ok := x.(*Const)
	if !ok {
		return &Fit{X: x, Width: width, Signed: signed, Saturate: true}
	}
	least, most := new(big.Int), Ones(width)
	if signed {
		most = Ones(width - 1)
		least.Not(most)
	}
	switch {
	case known.Value.Cmp(least) < 0:
		return &Const{least}
	case known.Value.Cmp(most) > 0:
		return &Const{most}
	}
	return x
}
