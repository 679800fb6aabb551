// Package numbers stores long lists of numbers in a forecaster's state.
package numbers

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
)

// Packed numbers are stored as base64 of little-endian float64, which is exact,
// has a NaN, and is half as long as decimals.
type Packed []float64

// MarshalText implements encoding.TextMarshaler.
func (p Packed) MarshalText() ([]byte, error) {
	data, err := binary.Append(nil, binary.LittleEndian, []float64(p))
	return base64.StdEncoding.AppendEncode(nil, data), err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *Packed) UnmarshalText(text []byte) error {
	data, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil || len(data)%8 != 0 {
		return errors.New("a list of numbers is damaged")
	}
	*p = make(Packed, len(data)/8)
	_, err = binary.Decode(data, binary.LittleEndian, []float64(*p))
	return err
}
