package v1model

import (
	"math/big"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// A bound says that a value is below 2^bits, and at least -2^bits if signed or
// else 0.
type bound struct {
	bits   int
	signed bool
}

// vast stands for every size that is too large to compute in full.
const vast = 1 << 20

func (b bound) words() int { return wordsFor(b.bits) }

func (b bound) fitsInt64() bool { return b.bits < 64 }

func (b bound) fitsUint64() bool { return !b.signed && b.bits <= 64 }

func (b bound) narrow() bool { return b.fitsInt64() || b.fitsUint64() }

func (b bound) join(other bound) bound {
	return bound{max(b.bits, other.bits), b.signed || other.signed}
}

func (b bound) grow(bits int) bound { return bound{min(max(b.bits+bits, 0), vast), b.signed} }

// A number is an integer expression with its names resolved. It is a leaf, with
// one of constant, load and compute set, or it is op applied to x and y.
type number struct {
	bound

	constant *big.Int
	load     func() []uint64 // of a field or a parameter
	fixed    []uint64        // what load returns, if that never changes
	param    *slot
	compute  func() uint64

	op        string
	x, y      *number
	cond      func() bool // of "?"
	width     int         // of "wrap"
	low, high *big.Int    // of "clamp"
}

func constant(v *big.Int) *number {
	return &number{bound: bound{v.BitLen(), v.Sign() < 0}, constant: v}
}

func computed(b bound, compute func() uint64) *number { return &number{bound: b, compute: compute} }

// small returns the value of a constant from 0 to vast.
func (n *number) small() (int, bool) {
	if n.constant == nil || n.signed || n.bits > 20 {
		return 0, false
	}
	return int(n.constant.Int64()), true
}

func powerOfTwo(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func allOnes(n int) *big.Int { return new(big.Int).Sub(powerOfTwo(n), big.NewInt(1)) }

func (l *loader) hex(digits string) *big.Int {
	if len(digits) > maxInputBits/4+len("-0x") {
		l.refuse("a constant has more than %d bits", maxInputBits)
	}
	v, err := bmjson.ParseHex(digits)
	if err != nil {
		l.refuse("%v", err)
	}
	return v
}

// value is the number in a field. A signed one can hold up to 2^width-1: see assign.
func (f field) value() *number {
	return &number{bound: bound{f.width, f.signed}, load: f.words(), fixed: f.fixed()}
}

func (l *loader) number(o *bmjson.Operand) *number {
	switch {
	case isField(o):
		return l.field(o).value()
	case is(o, bmjson.KindHex):
		return constant(l.hex(o.Name))
	case is(o, bmjson.KindParam):
		if o.Index < 0 || o.Index >= len(l.params) {
			l.refuse("there is no parameter %d", o.Index)
		}
		m, param := l.machine, &l.params[o.Index]
		return &number{bound: bound{bits: param.width}, param: param, load: func() []uint64 { return param.in(m.args) }}
	case is(o, bmjson.KindExpr):
		return l.operation(o)
	}
	l.lacks("%s, as a number,", describe(o))
	return nil
}

func (l *loader) operation(o *bmjson.Operand) *number {
	switch e := o.Expr; e.Op {
	case "+", "-":
		if e.Left == nil {
			return arithmetic(e.Op, constant(new(big.Int)), l.number(e.Right))
		}
		fallthrough
	case "*", "&", "|", "^", "<<", ">>":
		return arithmetic(e.Op, l.number(e.Left), l.number(e.Right))
	case "~":
		return arithmetic("^", l.number(e.Right), constant(big.NewInt(-1)))
	case "/", "%":
		return l.divide(e.Op, l.number(e.Left), l.number(e.Right))
	case "two_comp_mod", "sat_cast", "usat_cast":
		return l.cast(e.Op, l.number(e.Left), l.number(e.Right))
	case "?":
		x, y := l.number(e.Left), l.number(e.Right)
		return &number{bound: x.join(y.bound), op: "?", cond: l.condition(e.Cond), x: x, y: y}
	case "b2d":
		cond := l.condition(e.Right)
		return computed(bound{bits: 1}, func() uint64 { return toBit(cond()) })
	case "size_stack":
		s := l.stack(e.Right)
		return computed(bound{bits: 32}, func() uint64 { return *s.next })
	case "last_stack_index":
		s := l.stack(e.Right)
		return computed(bound{bits: 64}, func() uint64 { return *s.next - 1 })
	}
	l.lacks("%s, as a number,", describe(o))
	return nil
}

func toBit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// arithmetic returns x op y with its bound.
func arithmetic(op string, x, y *number) *number {
	n := &number{bound: x.join(y.bound), op: op, x: x, y: y}
	shift, constantShift := y.small()
	switch op {
	case "+":
		n.bound = n.grow(1)
	case "-":
		n.bound = bound{n.bits, true}.grow(1)
	case "*":
		n.bound = bound{x.bits, n.signed}.grow(y.bits + int(toBit(n.signed)))
	case "&":
		if y.keepsAllOf(x) {
			return x
		}
		for _, side := range []*number{x, y} {
			if !side.signed && (n.signed || side.bits < n.bits) {
				n.bound = side.bound
			}
		}
	case "<<":
		if !constantShift {
			shift = 1<<min(y.bits, 20) - 1
		}
		n.bound = x.grow(shift)
	case ">>":
		n.bound = x.grow(-shift)
	}
	return n
}

// keepsAllOf reports whether n is a mask that cannot change x. Compilers put
// one after every operation.
func (n *number) keepsAllOf(x *number) bool {
	return n.constant != nil && !x.signed && x.bits <= n.bits && n.constant.Cmp(allOnes(n.bits)) == 0
}

func (l *loader) divide(op string, x, y *number) *number {
	if !x.narrow() || !y.narrow() {
		l.lacks("operator %s on more than 64 bits", op)
	}
	m, where, dividend, divisor := l.machine, l.where, l.low(x), l.low(y)
	return computed(bound{bits: x.bits}, func() uint64 {
		a, b := dividend(), divisor()
		switch {
		case b == 0 || x.signed && int64(a) < 0 || y.signed && int64(b) < 0:
			m.fail(where, "a division by zero, or with a negative number")
			return 0
		case op == "/":
			return a / b
		}
		return a % b
	})
}

func (l *loader) cast(op string, x, to *number) *number {
	width, ok := to.small()
	if !ok || width == 0 {
		l.refuse("%s needs a constant, positive width", op)
	}
	l.checkWidth(width)
	signed := bound{width - 1, true}
	switch {
	case op == "usat_cast":
		return &number{bound: bound{bits: width}, op: "clamp", x: x, low: new(big.Int), high: allOnes(width)}
	case x.bits < width:
		return x
	case op == "sat_cast":
		return &number{
			bound: signed, op: "clamp", x: x, low: new(big.Int).Not(allOnes(width - 1)), high: allOnes(width - 1),
		}
	}
	return &number{bound: signed, op: "wrap", x: x, width: width}
}
