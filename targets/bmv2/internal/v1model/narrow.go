package v1model

import "math"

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
