package p4rtserver

import (
	"bytes"
	"math/bits"
	"slices"
)

func byteWidth(width int32) int { return int(width+7) / 8 }

// pad returns a value of any length in the bytes of a width-bit field.
func pad(value []byte, width int32) ([]byte, error) {
	value = bytes.TrimLeft(value, "\x00")
	if len(value) > 0 && 8*(len(value)-1)+bits.Len8(value[0]) > int(width) {
		return nil, invalid("a value does not fit in %d bits", width)
	}
	padded := make([]byte, byteWidth(width))
	copy(padded[len(padded)-len(value):], value)
	return padded, nil
}

// shortest returns a value in P4Runtime's canonical form, where zero is one byte.
func shortest(value []byte) []byte {
	if value = bytes.TrimLeft(value, "\x00"); len(value) == 0 {
		return []byte{0}
	}
	return value
}

// largest returns the largest value of a width-bit field.
func largest(width int32) []byte {
	value := bytes.Repeat([]byte{0xff}, byteWidth(width))
	if width%8 != 0 {
		value[0] >>= 8 - width%8
	}
	return value
}

func allEqual(value []byte, b byte) bool {
	return !slices.ContainsFunc(value, func(v byte) bool { return v != b })
}

// within reports whether value has no bit outside mask.
func within(value, mask []byte) bool {
	for i := range value {
		if value[i]&^mask[i] != 0 {
			return false
		}
	}
	return true
}
