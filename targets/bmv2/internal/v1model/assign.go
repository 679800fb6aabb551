package v1model

import "math/big"

// assign returns code that stores n in f, wrapped to its width.
func (l *loader) assign(f field, n *number) func() {
	switch {
	case f.offset == validWord:
		l.refuse("a header's validity cannot be assigned")
	case f.varbit:
		l.lacks("assigning a number to a varbit")
	case f.signed:
		return l.assignSigned(f, n)
	}
	fixed := f.fixed()
	if f.width > 64 || fixed == nil {
		dst, store := f.words(), l.storeUnsigned(f.width, n)
		return func() { store(dst()) }
	}
	dst, mask := &fixed[0], lowMask(f.width)
	switch {
	case n.constant != nil:
		v := n.lowConstant() & mask
		return func() { *dst = v }
	case n.fixed != nil:
		src := &n.fixed[0]
		return func() { *dst = *src & mask }
	}
	x := l.low(n)
	return func() { *dst = x() & mask }
}

// storeUnsigned returns code that stores the low width bits of n. It leaves
// alone a last word that holds only the sign, and so is always zero.
func (l *loader) storeUnsigned(width int, n *number) func(dst []uint64) {
	if width <= 64 {
		x, mask := l.low(n), lowMask(width)
		return func(dst []uint64) { dst[0] = x() & mask }
	}
	top := (width - 1) / 64
	x, mask := l.wide(n, top+1), lowMask(width-64*top)
	return func(dst []uint64) {
		copy(dst, x())
		dst[top] &= mask
	}
}

// assignSigned keeps a flaw of BMv2: a value from 2^(width-1) to 2^width-1 is
// not wrapped, and stays positive in a field that cannot hold it.
func (l *loader) assignSigned(f field, n *number) func() {
	dst, width := f.words(), f.width
	if n.bits < width {
		x := l.wide(n, wordsFor(width))
		return func() { copy(dst(), x()) }
	}
	x, low, high := l.exact(n), l.scratch(wordsFor(width)), l.scratch(wordsFor(width))
	setBig(low, new(big.Int).Not(allOnes(width-1)))
	setBig(high, allOnes(width))
	return func() {
		v, words := x(), dst()
		outside := compareWords(v, low) < 0 || compareWords(v, high) > 0
		if resize(words, v); outside {
			wrapSigned(words, width)
		}
	}
}

func (l *loader) assignVarbit(dst, src field) func() {
	if !dst.varbit || !src.varbit || dst.width < src.width {
		l.refuse("a varbit is assigned to or from another type")
	}
	return func() {
		to, from := dst.header.get(), src.header.get()
		resize(dst.in(to.words), src.in(from.words))
		to.words[varbitWord] = from.words[varbitWord]
	}
}
