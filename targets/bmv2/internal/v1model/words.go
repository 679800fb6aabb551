package v1model

import (
	"encoding/binary"
	"math/big"
	"math/bits"
)

// A wide integer is a []uint64 in two's complement, least significant word
// first. Its top bit repeats for ever.

// wordsFor returns how many words hold width bits and a sign.
func wordsFor(width int) int { return width/64 + 1 }

// lowMask has the low n bits set, or all 64.
func lowMask(n int) uint64 { return 1<<uint(n) - 1 }

// signExtend repeats bit width-1 of v upwards.
func signExtend(v uint64, width int) uint64 {
	spare := uint(64 - width)
	return uint64(int64(v<<spare) >> spare)
}

func signOf(x []uint64) uint64 { return uint64(int64(x[len(x)-1]) >> 63) }

// wordAt returns word i of x, also beyond its end.
func wordAt(x []uint64, i uint64) uint64 {
	if i < uint64(len(x)) {
		return x[i]
	}
	return signOf(x)
}

// window returns the 64 bits of x from bit offset up.
func window(x []uint64, offset uint64) uint64 {
	i, shift := offset/64, offset%64
	return wordAt(x, i)>>shift | wordAt(x, i+1)<<(64-shift)
}

func fill(dst []uint64, word uint64) {
	for i := range dst {
		dst[i] = word
	}
}

// resize copies x to dst, cut or extended.
func resize(dst, x []uint64) {
	sign := signOf(x)
	fill(dst[copy(dst, x):], sign)
}

// wrapSigned makes x the signed value of its low width bits.
func wrapSigned(x []uint64, width int) {
	if top := (width - 1) / 64; top < len(x) {
		x[top] = signExtend(x[top], (width-1)%64+1)
		fill(x[top+1:], signOf(x[:top+1]))
	}
}

func compareWords(x, y []uint64) int {
	top := uint64(max(len(x), len(y)) - 1)
	flip := uint64(1 << 63) // the top word is signed
	for i := top; i <= top; i-- {
		if a, b := wordAt(x, i)^flip, wordAt(y, i)^flip; a < b {
			return -1
		} else if a > b {
			return 1
		}
		flip = 0
	}
	return 0
}

// wideOps compute the low len(dst) words of x op y. All three are equally long.
var wideOps = map[string]func(dst, x, y []uint64){
	"+": func(dst, x, y []uint64) {
		var carry uint64
		for i := range dst {
			dst[i], carry = bits.Add64(x[i], y[i], carry)
		}
	},
	"-": func(dst, x, y []uint64) {
		var borrow uint64
		for i := range dst {
			dst[i], borrow = bits.Sub64(x[i], y[i], borrow)
		}
	},
	"*": multiplyWords,
	"&": func(dst, x, y []uint64) {
		for i := range dst {
			dst[i] = x[i] & y[i]
		}
	},
	"|": func(dst, x, y []uint64) {
		for i := range dst {
			dst[i] = x[i] | y[i]
		}
	},
	"^": func(dst, x, y []uint64) {
		for i := range dst {
			dst[i] = x[i] ^ y[i]
		}
	},
}

func multiplyWords(dst, x, y []uint64) {
	clear(dst)
	for i := range dst {
		var carry uint64
		for j := range dst[i:] {
			high, low := bits.Mul64(x[i], y[j])
			low, c1 := bits.Add64(low, carry, 0)
			low, c2 := bits.Add64(low, dst[i+j], 0)
			dst[i+j], carry = low, high+c1+c2
		}
	}
}

func shiftLeft(dst, x []uint64, n uint64) {
	skip, shift := min(n/64, uint64(len(dst))), n%64
	clear(dst[:skip])
	var below uint64
	for i := range dst[skip:] {
		word := wordAt(x, uint64(i))
		dst[int(skip)+i], below = word<<shift|below>>(64-shift), word
	}
}

func shiftRight(dst, x []uint64, n uint64) {
	n = min(n, uint64(64*len(x)))
	for i := range dst {
		dst[i] = window(x, n+uint64(64*i))
	}
}

// setBig stores the low words of v.
func setBig(dst []uint64, v *big.Int) {
	modulus := new(big.Int).Lsh(big.NewInt(1), uint(64*len(dst)))
	setBytes(dst, new(big.Int).Mod(v, modulus).Bytes())
}

// setBytes stores an unsigned big-endian value that fits.
func setBytes(dst []uint64, value []byte) {
	for i := range dst {
		var word [8]byte
		n := min(8, len(value))
		copy(word[8-n:], value[len(value)-n:])
		dst[i], value = binary.BigEndian.Uint64(word[:]), value[:len(value)-n]
	}
}

// readBits returns n <= 64 bits of a frame. Those past its end are zero.
func readBits(frame []byte, offset, n int) uint64 {
	var padded [9]byte
	rest := frame[min(offset/8, len(frame)):]
	if len(rest) < len(padded) {
		copy(padded[:], rest)
		rest = padded[:]
	}
	skip := uint(offset % 8)
	return (binary.BigEndian.Uint64(rest)<<skip | uint64(rest[8])>>(8-skip)) >> uint(64-n)
}

// readWords stores width bits of a frame, as an unsigned value.
func readWords(dst []uint64, frame []byte, offset, width int) {
	top := width / 64
	clear(dst[top:])
	dst[top] = readBits(frame, offset, width%64)
	offset += width % 64
	for i := top - 1; i >= 0; i-- {
		dst[i] = readBits(frame, offset, 64)
		offset += 64
	}
}

// A bitWriter appends values to a frame, most significant bit first.
type bitWriter struct {
	bytes []byte
	free  int // bits in the last byte
}

func (w *bitWriter) reset() { w.bytes, w.free = w.bytes[:0], 0 }

// writeBits appends the low n <= 64 bits of v.
func (w *bitWriter) writeBits(v uint64, n int) {
	v <<= uint(64 - n)
	if w.free > 0 {
		take := min(n, w.free)
		w.bytes[len(w.bytes)-1] |= byte(v >> uint(64-w.free))
		if w.free -= take; n == take {
			return
		}
		v, n = v<<uint(take), n-take
	}
	end := len(w.bytes) + (n+7)/8
	w.bytes, w.free = binary.BigEndian.AppendUint64(w.bytes, v)[:end], -n&7
}

// write appends the low width bits of x.
func (w *bitWriter) write(x []uint64, width int) {
	for i := (width - 1) / 64; width > 0; i-- {
		w.writeBits(x[i], width-64*i)
		width = 64 * i
	}
}

// writePadded appends the low width bits of x, after the zeros that make whole
// bytes of them. The writer must be at a byte boundary.
func (w *bitWriter) writePadded(x []uint64, width int) {
	if width%8 != 0 {
		w.bytes, w.free = append(w.bytes, 0), width%8
	}
	w.write(x, width)
}
