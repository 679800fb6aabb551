package frontend_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
)

// number is the type bit<width> or int<width>.
type number struct {
	width  int
	signed bool
}

func (n number) String() string {
	if n.signed {
		return fmt.Sprintf("int<%d>", n.width)
	}
	return fmt.Sprintf("bit<%d>", n.width)
}

func power(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

// bounds returns the least number of the type, and the one past its greatest.
func (n number) bounds() (least, limit *big.Int) {
	if n.signed {
		return new(big.Int).Neg(power(n.width - 1)), power(n.width - 1)
	}
	return new(big.Int), power(n.width)
}

func (n number) wrap(x *big.Int) *big.Int {
	least, _ := n.bounds()
	wrapped := new(big.Int).Sub(x, least)
	return wrapped.Add(wrapped.Mod(wrapped, power(n.width)), least)
}

func (n number) saturate(x *big.Int) *big.Int {
	least, limit := n.bounds()
	if x.Cmp(least) < 0 {
		return least
	} else if x.Cmp(limit) >= 0 {
		return limit.Sub(limit, big.NewInt(1))
	}
	return x
}

// formula is a P4 expression over hdr.h.input, and what the specification says it is.
type formula struct {
	text string
	eval func(input *big.Int) *big.Int
}

const inputWidth = 160

var (
	widths    = []int{2, 7, 8, 16, 33, 64, 65, 72}
	operators = []struct {
		symbol string
		exact  func(z, x, y *big.Int) *big.Int
	}{
		{"+", (*big.Int).Add}, {"-", (*big.Int).Sub}, {"*", (*big.Int).Mul}, {"&", (*big.Int).And},
		{"|", (*big.Int).Or}, {"^", (*big.Int).Xor}, {"|+|", (*big.Int).Add}, {"|-|", (*big.Int).Sub},
	}
)

type generator struct{ *rand.Rand }

// bits favours runs of equal bits, which is where carries and signs go wrong.
func (g generator) bits(width int) *big.Int {
	x, bit := new(big.Int), g.UintN(2)
	for i := range width {
		if g.IntN(4) == 0 {
			bit ^= 1
		}
		x.SetBit(x, i, bit)
	}
	return x
}

func (g generator) leaf(n number) formula {
	if g.IntN(3) == 0 {
		x := g.bits(n.width)
		return formula{fmt.Sprintf("(%s)%dw%d", n, n.width, x), func(*big.Int) *big.Int { return n.wrap(x) }}
	}
	low := g.IntN(inputWidth - n.width + 1)
	return formula{
		fmt.Sprintf("(%s)hdr.h.input[%d:%d]", n, low+n.width-1, low),
		func(input *big.Int) *big.Int { return n.wrap(new(big.Int).Rsh(input, uint(low))) },
	}
}

func (g generator) formula(n number, depth int) formula {
	if depth == 0 {
		return g.leaf(n)
	}
	sub := func(n number) formula { return g.formula(n, g.IntN(depth)) }
	// build wraps what exact makes of the operands' values.
	build := func(format string, x, y formula, exact func(z, x, y *big.Int) *big.Int) formula {
		return formula{
			"(" + strings.NewReplacer("X", x.text, "Y", y.text).Replace(format) + ")",
			func(input *big.Int) *big.Int { return n.wrap(exact(new(big.Int), x.eval(input), y.eval(input))) },
		}
	}
	same := func(_, x, _ *big.Int) *big.Int { return x }
	other, amount := number{widths[g.IntN(len(widths))], n.signed}, number{1 + g.IntN(7), false}
	x := sub(n)
	switch g.IntN(14) {
	case 0:
		return build("-X", x, x, func(z, x, _ *big.Int) *big.Int { return z.Neg(x) })
	case 1:
		return build("~X", x, x, func(z, x, _ *big.Int) *big.Int { return z.Not(x) })
	case 2:
		return build("X << Y", x, g.leaf(amount), func(z, x, y *big.Int) *big.Int { return z.Lsh(x, uint(y.Uint64())) })
	case 3:
		return build("X >> Y", x, g.leaf(amount), func(z, x, y *big.Int) *big.Int { return z.Rsh(x, uint(y.Uint64())) })
	case 4:
		return build(fmt.Sprintf("(%s)X", n), sub(other), x, same)
	case 5:
		return build(fmt.Sprintf("(%s)X", n), sub(number{n.width, !n.signed}), x, same)
	case 6:
		low := number{other.width, g.IntN(2) == 0}
		return build(fmt.Sprintf("(%s)(X ++ Y)[%d:3]", n, n.width+2),
			sub(number{n.width + 1, n.signed}), sub(low), func(z, x, y *big.Int) *big.Int {
				return z.Rsh(z.Add(z.Lsh(x, uint(low.width)), number{low.width, false}.wrap(y)), 3)
			})
	case 7:
		return build("X < Y ? Y : X", x, sub(n), func(_, x, y *big.Int) *big.Int {
			if x.Cmp(y) < 0 {
				return y
			}
			return x
		})
	}
	op := operators[g.IntN(len(operators))]
	return build("X "+op.symbol+" Y", x, sub(n), func(z, x, y *big.Int) *big.Int {
		if len(op.symbol) > 1 {
			return n.saturate(op.exact(z, x, y))
		}
		return op.exact(z, x, y)
	})
}

// Each formula is stored in a variable of its own type, and widened from there.
func TestRandomArithmetic(t *testing.T) {
	const formulas, packets = 400, 40
	g := generator{rand.New(rand.NewPCG(1, 2))}
	result := number{width: 80}
	var all []formula
	var fields, code, script strings.Builder
	for i := range formulas {
		n := number{widths[g.IntN(len(widths))], g.IntN(2) == 0}
		all = append(all, g.formula(n, 5))
		fmt.Fprintf(&fields, "%s r%d;\n", result, i)
		fmt.Fprintf(&code, "{ %s v = %s; hdr.results.r%d = (%s)(%s)v; }\n",
			n, all[i].text, i, result, number{result.width, n.signed})
	}
	for range packets {
		input := g.bits(inputWidth)
		fmt.Fprintf(&script, "packet 0 %0*x %s\nexpect 0 %0[1]*x",
			inputWidth/4, input, strings.Repeat("5", formulas*result.width/4))
		for _, f := range all {
			fmt.Fprintf(&script, " %0*x", result.width/4, result.wrap(f.eval(input)))
		}
		script.WriteString(" $\n")
	}
	p, err := compileText(fmt.Sprintf(`#include <v1model.p4>
		header input_t { bit<%d> input; }
		header results_t { %s }
		struct headers_t { input_t h; results_t results; }
		struct meta_t {}
		parser Parse(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
			state start { packet.extract(hdr.h); packet.extract(hdr.results); transition accept; }
		}
		control Run(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
			apply { %s }
		}
		%s`, inputWidth, &fields, &code, readFile(t, "testdata/frame.p4")))
	must.Do(t, err)
	playOnBoth(t, p, script.String())
}
