package traffic

import (
	"fmt"
	"strings"
)

// What a model can read of a payload.
const (
	HeadSize = 24 // bytes; IKE has its version and exchange type from byte 17
	// Absent is the value of a byte beyond the payload's end, or beyond what was captured.
	Absent = 256

	Excesses = 12 // the first bytes, which have an excess
	NoExcess = 25 // stands for this and any greater excess, and for an absent byte
)

// Head is the first bytes of a payload.
type Head struct {
	Bytes  [HeadSize]byte
	Length uint8 // how many of them are known
}

// Cut reports whether the capture lacks some of the bytes that a payload has for its head.
func (h *Head) Cut(payload uint16) bool { return uint16(h.Length) < min(payload, HeadSize) }

// Byte returns a byte, or Absent.
func (h *Head) Byte(offset int) uint16 {
	if offset >= int(h.Length) {
		return Absent
	}
	return uint16(h.Bytes[offset])
}

// Excess returns by how much a payload's length exceeds a byte, modulo 256. It
// is small and constant where the byte is a length field, whatever the length.
func (h *Head) Excess(offset int, payload uint16) uint16 {
	if offset >= int(h.Length) {
		return NoExcess
	}
	return min(uint16(byte(payload)-h.Bytes[offset]), NoExcess)
}

// Byte returns the field of a payload's byte, from offset 0.
func Byte(offset int) Field { return Field(fmt.Sprint("byte_", offset)) }

// Excess returns the field of Head.Excess.
func Excess(offset int) Field { return Field(fmt.Sprint("excess_", offset)) }

var headOffsets = func() map[Field]int {
	offsets := map[Field]int{}
	for offset := range HeadSize {
		if offsets[Byte(offset)] = offset; offset < Excesses {
			offsets[Excess(offset)] = offset
		}
	}
	return offsets
}()

// HeadOffset returns the byte of the payload that the field is read from, if it is a Byte or an Excess.
func (f Field) HeadOffset() (offset int, ok bool) {
	offset, ok = headOffsets[f]
	return offset, ok
}

// InHead reports whether the field is a Byte or an Excess.
func (f Field) InHead() bool {
	_, ok := f.HeadOffset()
	return ok
}

// IsExcess tells an Excess from a Byte.
func (f Field) IsExcess() bool { return strings.HasPrefix(string(f), "excess_") }
