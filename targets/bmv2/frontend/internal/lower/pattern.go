package lower

import (
	"math/big"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// pattern is one element of a keyset. At most one of mask and high is set, and
// value is nil if the pattern matches everything.
type pattern struct {
	pos               diag.Pos
	value, mask, high *big.Int
}

// keyset returns a pattern for each of the key types.
func (l *lowerer) keyset(set grammar.IKeysetContext, types []*dataType) []pattern {
	elements := set.AllPattern()
	patterns := make([]pattern, len(types))
	l.spend(8 * len(types))
	for i := range patterns {
		patterns[i].pos = syntax.Pos(set)
	}
	if len(elements) == 1 && isWildcard(elements[0]) {
		return patterns
	}
	if _, isList := elements[0].Expr(0).(*grammar.ListExprContext); isList {
		syntax.Pos(set).Refuse("a keyset in braces")
	}
	if len(elements) != len(types) {
		syntax.Pos(set).Fail("expected %d values, one for each key, found %d", len(types), len(elements))
	}
	for i, element := range elements {
		if !isWildcard(element) {
			patterns[i] = l.pattern(element, types[i].decayed())
		}
	}
	return patterns
}

func isWildcard(p grammar.IPatternContext) bool {
	return p.Expr(0) == nil || p.GetOp() == nil && isDontCare(p.Expr(0))
}

func (l *lowerer) pattern(element grammar.IPatternContext, t *dataType) pattern {
	p := pattern{pos: syntax.Pos(element), value: l.constant(element.Expr(0), t).number()}
	switch {
	case element.GetOp() == nil:
	case !t.isFixed():
		p.pos.Fail("%s is not defined on %s", element.GetOp().GetText(), t)
	case element.GetOp().GetText() == "&&&":
		p.mask = l.constant(element.Expr(1), t).number()
	default:
		p.high = l.constant(element.Expr(1), t).number()
	}
	return p
}

// ternary returns a pattern that is not a range as a value and a mask.
func (p pattern) ternary(width int) ir.Pattern {
	if p.value == nil {
		return ir.Pattern{Value: new(big.Int), Mask: new(big.Int)}
	}
	mask := ir.Ones(width)
	if p.mask != nil {
		mask.And(mask, p.mask)
	}
	return ir.Pattern{Value: new(big.Int).And(p.value, mask), Mask: mask}
}

// cover returns ternary patterns that together match what p does. A range is
// cut into aligned blocks, each as large as can be.
func (p pattern) cover(width int) (blocks []ir.Pattern) {
	if p.high == nil {
		return []ir.Pattern{p.ternary(width)}
	}
	for low := p.value; low.Cmp(p.high) <= 0; {
		left := new(big.Int).Sub(p.high, low)
		free := left.Add(left, big.NewInt(1)).BitLen() - 1
		if low.Sign() != 0 {
			free = min(free, int(low.TrailingZeroBits()))
		}
		size := new(big.Int).Lsh(big.NewInt(1), uint(free))
		blocks = append(blocks, pattern{value: low, mask: new(big.Int).Neg(size)}.ternary(width))
		low = size.Add(size, low)
	}
	return blocks
}
