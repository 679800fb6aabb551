package traffic

import (
	"math/bits"
)

// Hash mixes a key by folding 128-bit products. The constants are the first
// bits of the square roots of 2, 3, 5, 7 and 11.
func (k *Key) Hash(seed uint64) uint32 {
	rest := uint64(k.LowPort) | uint64(k.HighPort)<<16 | uint64(k.Protocol)<<32
	low := fold(k.Low.Upper^seed^0x6a09e667f3bcc908, k.Low.Lower^seed^0xbb67ae8584caa73b)
	high := fold(k.High.Upper^seed^0x3c6ef372fe94f82b, k.High.Lower^seed^0xa54ff53a5f1d36f1)
	return uint32(fold(low^rest, high^0x510e527fade682d1))
}

func fold(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// Equal is *k == *b, which Go would compare by a call.
func (k *Key) Equal(b *Key) bool {
	return (k.Low.Upper^b.Low.Upper)|(k.Low.Lower^b.Low.Lower)|(k.High.Upper^b.High.Upper)|(k.High.Lower^b.High.Lower) == 0 &&
		k.LowPort == b.LowPort && k.HighPort == b.HighPort && k.Protocol == b.Protocol && k.IPv6 == b.IPv6
}
