package v1model_test

import (
	"flag"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"

	"github.com/wiresum/wiresum/internal/testing/stf"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

var programs = flag.Uint64("programs", 10, "random programs in TestArithmetic")

// TestArithmetic holds both switches to math/big, on random expressions over
// fields whose widths lie around the edges of a word.
func TestArithmetic(t *testing.T) {
	switchtest.Each(t, func(t *testing.T, sw switchtest.Switch) {
		for seed := range *programs {
			g := newGenerator(seed, 60)
			var script strings.Builder
			for range 20 {
				in, out := g.run()
				fmt.Fprintf(&script, "packet 0 %x\nexpect 0 %x$\n", in, out)
			}
			if err := stf.Run(t.Context(), sw, marshal(t, g.program()), &configv1.P4Info{},
				script.String()); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	})
}

var edgeWidths = []int{2, 7, 8, 31, 32, 33, 62, 63, 64, 65, 127, 128, 129, 192, 300, 2048}

// A generator makes a program that assigns an expression to each field of
// "out", and knows what the program must compute.
type generator struct {
	*rand.Rand
	in, out   []bmjson.Field
	leaves    []term
	values    map[string]*big.Int // by field name
	results   []term              // by field of out
	code      []bmjson.Primitive
	registers []bmjson.Register
}

// A term is an expression in both forms. A condition's value is 0 or 1.
type term struct {
	bmjson.Operand
	eval func() *big.Int
}

func newGenerator(seed uint64, results int) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), values: map[string]*big.Int{}}
	g.declare(&g.in, "in", bmjson.Field{Width: 8})  // a shift amount
	g.declare(&g.in, "in", bmjson.Field{Width: 64}) // a dividend
	for _, width := range edgeWidths {
		g.declare(&g.in, "in", bmjson.Field{Width: width})
		g.declare(&g.in, "in", bmjson.Field{Width: width, Signed: true})
	}
	for range results {
		x := g.number(4)
		dst := g.declare(&g.out, "out", bmjson.Field{Width: g.width(), Signed: g.IntN(3) == 0})
		if g.IntN(4) == 0 {
			x = g.throughRegister(dst, x)
		} else {
			g.code = append(g.code, primitive("assign", dst, x.Operand))
		}
		g.results = append(g.results, x)
	}
	return g
}

func (g *generator) program() *bmjson.Program {
	p := skeleton(g.in, g.out, g.code...)
	p.Registers = g.registers
	// A frame cannot grow by much, so it brings the room for its results.
	start := &p.Parsers[0].States[0]
	start.Ops = append(start.Ops, extract("out"))
	return p
}

func (g *generator) width() int { return edgeWidths[g.IntN(len(edgeWidths))] }

func (g *generator) declare(fields *[]bmjson.Field, header string, f bmjson.Field) bmjson.Operand {
	f.Name = fmt.Sprint("f", len(g.leaves))
	*fields = append(*fields, f)
	g.leaves = append(g.leaves, term{bmjson.FieldOf(header, f.Name), func() *big.Int { return g.values[f.Name] }})
	return bmjson.FieldOf(header, f.Name)
}

func (g *generator) throughRegister(dst bmjson.Operand, x term) term {
	r := bmjson.Register{Name: dst.Field, ID: len(g.registers), Size: 2, Width: g.width()}
	g.registers = append(g.registers, r)
	name := bmjson.Named(bmjson.KindRegister, r.Name)
	g.code = append(g.code, primitive("register_write", name, number(1), x.Operand),
		primitive("register_read", dst, name, number(1)))
	return term{eval: func() *big.Int { return wrap(x.eval(), r.Width, false) }}
}

func power(n int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(n)) }

func plus(v *big.Int, n int) *big.Int { return new(big.Int).Add(v, big.NewInt(int64(n))) }

func wrap(v *big.Int, width int, signed bool) *big.Int {
	v = new(big.Int).Mod(v, power(width))
	if signed && v.Bit(width-1) == 1 {
		v.Sub(v, power(width))
	}
	return v
}

// value favours those that carry, borrow or change sign.
func (g *generator) value(width int, signed bool) *big.Int {
	v := new(big.Int)
	switch g.IntN(4) {
	case 0:
	case 1:
		v = power(width - 1)
	default:
		for v.BitLen() < width {
			v.Lsh(v, 64).Add(v, new(big.Int).SetUint64(g.Uint64()))
		}
	}
	return wrap(plus(v, g.IntN(3)-1), width, signed)
}

// run returns a random frame, and the frame that it must become.
func (g *generator) run() (in, out []byte) {
	for _, f := range g.in {
		g.values[f.Name] = g.value(f.Width, f.Signed)
	}
	for i, f := range g.out {
		v := g.results[i].eval()
		// BMv2 lets a signed field keep any value that would fit it unsigned.
		if v.Sign() < 0 || v.BitLen() > f.Width {
			v = wrap(v, f.Width, f.Signed)
		}
		g.values[f.Name] = v
	}
	out = g.frame(g.out)
	return append(g.frame(g.in), make([]byte, len(out))...), out
}

func (g *generator) frame(fields []bmjson.Field) []byte {
	all, bits := new(big.Int), padding(fields)
	for _, f := range fields {
		all.Lsh(all, uint(f.Width)).Or(all, wrap(g.values[f.Name], f.Width, false))
		bits += f.Width
	}
	return all.Lsh(all, uint(padding(fields))).FillBytes(make([]byte, bits/8))
}

func literal(v *big.Int) term { return term{bmjson.Const(v, 8), func() *big.Int { return v }} }

func truth(b bool) *big.Int {
	if b {
		return big.NewInt(1)
	}
	return new(big.Int)
}

func clamp(v, low, high *big.Int) *big.Int {
	if v.Cmp(low) < 0 {
		return low
	}
	if v.Cmp(high) > 0 {
		return high
	}
	return v
}

var operators = map[string]func(z, x, y *big.Int) *big.Int{
	"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Div, "%": (*big.Int).Mod,
	"&": (*big.Int).And, "|": (*big.Int).Or, "^": (*big.Int).Xor, "and": (*big.Int).And, "or": (*big.Int).Or,

	"<<": func(z, x, y *big.Int) *big.Int { return z.Lsh(x, uint(y.Int64())) },
	">>": func(z, x, y *big.Int) *big.Int { return z.Rsh(x, uint(y.Int64())) },
	"==": func(_, x, y *big.Int) *big.Int { return truth(x.Cmp(y) == 0) },
	"!=": func(_, x, y *big.Int) *big.Int { return truth(x.Cmp(y) != 0) },
	"<":  func(_, x, y *big.Int) *big.Int { return truth(x.Cmp(y) < 0) },
	"<=": func(_, x, y *big.Int) *big.Int { return truth(x.Cmp(y) <= 0) },
	">":  func(_, x, y *big.Int) *big.Int { return truth(x.Cmp(y) > 0) },
	">=": func(_, x, y *big.Int) *big.Int { return truth(x.Cmp(y) >= 0) },

	"two_comp_mod": func(_, x, w *big.Int) *big.Int { return wrap(x, int(w.Int64()), true) },
	"usat_cast":    func(z, x, w *big.Int) *big.Int { return clamp(x, z, plus(power(int(w.Int64())), -1)) },
	"sat_cast": func(z, x, w *big.Int) *big.Int {
		half := power(int(w.Int64()) - 1)
		return clamp(x, z.Neg(half), plus(half, -1))
	},
}

// binary applies one of the operators in ops.
func (g *generator) binary(ops string, x, y term) term {
	choices := strings.Fields(ops)
	op := choices[g.IntN(len(choices))]
	return term{
		bmjson.Binary(op, x.Operand, y.Operand), func() *big.Int {
			return operators[op](new(big.Int), x.eval(), y.eval())
		},
	}
}

func (g *generator) leaf() term {
	if g.IntN(6) == 0 {
		return literal(g.value(g.width(), g.IntN(2) == 0))
	}
	return g.leaves[g.IntN(len(g.leaves))]
}

func (g *generator) number(depth int) term {
	if depth == 0 {
		return g.leaf()
	}
	x := g.number(g.IntN(depth))
	switch g.IntN(12) {
	case 0:
		return term{bmjson.Unary("~", x.Operand), func() *big.Int { return new(big.Int).Not(x.eval()) }}
	case 1:
		return g.binary("<< >>", x, literal(big.NewInt(int64(g.width()))))
	case 2:
		return g.binary("<< >>", x, g.leaves[0])
	case 3:
		return g.binary("&", x, literal(plus(power(g.width()), -1)))
	case 4, 5:
		return g.binary("two_comp_mod sat_cast usat_cast", x, literal(big.NewInt(int64(g.width()))))
	case 6:
		return g.binary("*", x, g.leaf())
	case 7:
		return g.binary("+", x, g.binary("/ %", g.leaves[1], g.binary("+", g.leaves[0], literal(big.NewInt(1)))))
	case 8:
		cond, y := g.condition(depth-1), g.number(depth-1)
		return term{
			bmjson.Choose(cond.Operand, x.Operand, y.Operand), func() *big.Int {
				return []term{y, x}[cond.eval().Int64()].eval()
			},
		}
	case 9:
		cond := g.condition(depth - 1)
		return term{bmjson.Unary("b2d", cond.Operand), cond.eval}
	}
	return g.binary("+ - & | ^", x, g.number(depth-1))
}

func (g *generator) condition(depth int) term {
	x := g.number(depth)
	switch g.IntN(6) {
	case 0:
		return term{
			bmjson.Unary("not", bmjson.Unary("d2b", x.Operand)), func() *big.Int { return truth(x.eval().Sign() == 0) },
		}
	case 1:
		return g.binary("and or == !=", g.condition(depth/2), g.condition(depth/2))
	}
	return g.binary("== != < <= > >=", x, g.number(depth))
}
