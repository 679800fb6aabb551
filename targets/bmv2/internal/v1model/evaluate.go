package v1model

import (
	"math"
)

// low returns code for the low 64 bits of n. For most operators those depend
// on the low 64 bits of the operands alone, however wide they are.
func (l *loader) low(n *number) func() uint64 {
	switch {
	case n.constant != nil:
		v := n.lowConstant()
		return func() uint64 { return v }
	case n.fixed != nil:
		word := &n.fixed[0]
		return func() uint64 { return *word }
	case n.param != nil:
		m, offset := l.machine, n.param.offset
		return func() uint64 { return m.args[offset] }
	case n.load != nil:
		return firstWord(n.load)
	case n.compute != nil:
		return n.compute
	}
	switch n.op {
	case "<<":
		return l.lowShiftLeft(n.x, n.y)
	case ">>":
		return l.lowShiftRight(n.x, n.y)
	case "?":
		return choose(n.cond, l.low(n.x), l.low(n.y))
	case "wrap":
		x, width := l.low(n.x), min(n.width, 64)
		return func() uint64 { return signExtend(x(), width) }
	case "clamp":
		if !n.fitsInt64() || !n.x.fitsInt64() {
			return firstWord(l.wideClamp(n))
		}
		x, low, high := l.low(n.x), n.low.Int64(), n.high.Int64()
		return func() uint64 { return uint64(min(max(int64(x()), low), high)) }
	}
	return l.lowArithmetic(n)
}

func (n *number) lowConstant() uint64 {
	var word [1]uint64
	setBig(word[:], n.constant)
	return word[0]
}

func firstWord(x func() []uint64) func() uint64 { return func() uint64 { return x()[0] } }

func choose[T any](cond func() bool, x, y func() T) func() T {
	return func() T {
		if cond() {
			return x()
		}
		return y()
	}
}

func (l *loader) lowArithmetic(n *number) func() uint64 {
	x := l.low(n.x)
	if n.op == "&" && n.y.constant != nil {
		mask := n.y.lowConstant()
		return func() uint64 { return x() & mask }
	}
	y := l.low(n.y)
	switch n.op {
	case "+":
		return func() uint64 { return x() + y() }
	case "-":
		return func() uint64 { return x() - y() }
	case "*":
		return func() uint64 { return x() * y() }
	case "&":
		return func() uint64 { return x() & y() }
	case "|":
		return func() uint64 { return x() | y() }
	}
	return func() uint64 { return x() ^ y() }
}

func (l *loader) lowShiftLeft(n, by *number) func() uint64 {
	x := l.low(n)
	if shift, ok := by.small(); ok {
		return func() uint64 { return x() << uint(shift) }
	}
	shift := l.shift(by)
	return func() uint64 { return x() << shift() }
}

func (l *loader) lowShiftRight(n, by *number) func() uint64 {
	offset, isConstant := by.small()
	if isConstant && n.fixed != nil { // a slice of a field
		words := n.fixed
		return func() uint64 { return window(words, uint64(offset)) }
	}
	shift := l.shift(by)
	switch {
	case n.fitsUint64():
		x := l.low(n)
		return func() uint64 { return x() >> shift() }
	case n.fitsInt64():
		x := l.low(n)
		return func() uint64 { return uint64(int64(x()) >> shift()) }
	}
	x := l.shifted(n, by, 1)
	return func() uint64 { return window(x(), shift()) }
}

// shift returns code for a shift amount, which must not be negative.
func (l *loader) shift(n *number) func() uint64 {
	if !n.signed {
		return l.count(n)
	}
	m, where, exact := l.machine, l.where, l.exact(n)
	return func() uint64 {
		words := exact()
		if signOf(words) != 0 {
			m.fail(where, "a shift by a negative amount")
			return 0
		}
		return saturate(words)
	}
}

// count returns code for an index or a length. A value that is negative or does
// not fit comes out as a very large one.
func (l *loader) count(n *number) func() uint64 {
	if n.narrow() {
		return l.low(n)
	}
	exact := l.exact(n)
	return func() uint64 { return saturate(exact()) }
}

func saturate(x []uint64) uint64 {
	for _, word := range x[1:] {
		if word != 0 {
			return math.MaxUint64
		}
	}
	return x[0]
}

// exact returns code for the whole of n.
func (l *loader) exact(n *number) func() []uint64 { return l.wide(n, n.words()) }

// wide returns code for the low size words of n. The caller must not change
// them, and they last until that code runs again or a field changes.
func (l *loader) wide(n *number, size int) func() []uint64 {
	switch {
	case n.constant != nil:
		words := l.scratch(size)
		setBig(words, n.constant)
		return func() []uint64 { return words }
	case n.narrow():
		return l.widen(n, size)
	case size > n.words():
		x, out := l.exact(n), l.scratch(size)
		return func() []uint64 { resize(out, x()); return out }
	case n.load != nil:
		load := n.load
		return func() []uint64 { return load()[:size] }
	}
	switch n.op {
	case "?":
		return choose(n.cond, l.wide(n.x, size), l.wide(n.y, size))
	case "clamp":
		x := l.wideClamp(n)
		return func() []uint64 { return x()[:size] }
	}
	return l.wideOperation(n, l.scratch(size))
}

// widen extends a number that fits in one word.
func (l *loader) widen(n *number, size int) func() []uint64 {
	x, out := l.low(n), l.scratch(size)
	if !n.signed {
		return func() []uint64 { out[0] = x(); return out }
	}
	return func() []uint64 {
		out[0] = x()
		fill(out[1:], signOf(out[:1]))
		return out
	}
}

func (l *loader) wideOperation(n *number, out []uint64) func() []uint64 {
	size := len(out)
	switch n.op {
	case "<<":
		x, shift := l.wide(n.x, min(size, n.x.words())), l.shift(n.y)
		return func() []uint64 { shiftLeft(out, x(), shift()); return out }
	case ">>":
		x, shift := l.shifted(n.x, n.y, size), l.shift(n.y)
		return func() []uint64 { shiftRight(out, x(), shift()); return out }
	case "wrap":
		x, width := l.wide(n.x, size), n.width
		return func() []uint64 { copy(out, x()); wrapSigned(out, width); return out }
	}
	apply, x, y := wideOps[n.op], l.wide(n.x, size), l.wide(n.y, size)
	return func() []uint64 { apply(out, x(), y()); return out }
}

// shifted returns code for as much of n as the low size words of n >> by need.
func (l *loader) shifted(n, by *number, size int) func() []uint64 {
	if shift, ok := by.small(); ok {
		return l.wide(n, min(n.words(), size+(shift+63)/64))
	}
	return l.exact(n)
}

// wideClamp returns code for at least n.words() words.
func (l *loader) wideClamp(n *number) func() []uint64 {
	size := n.join(n.x.bound).words()
	x, low, high := l.wide(n.x, size), l.scratch(size), l.scratch(size)
	setBig(low, n.low)
	setBig(high, n.high)
	return func() []uint64 {
		switch v := x(); {
		case compareWords(v, low) < 0:
			return low
		case compareWords(v, high) > 0:
			return high
		default:
			return v
		}
	}
}
