package v1model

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
