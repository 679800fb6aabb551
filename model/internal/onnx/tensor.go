package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
)

// rawSizes has the bytes per element of the types that raw data can hold.
var rawSizes = map[Type]int{Float: 4, Uint8: 1, Int32: 4, Int64: 8, Bool: 1, Double: 8}

func (d *decoder) tensor(data []byte) *Tensor {
	t, external := &Tensor{}, map[string]string{}
	var raw []byte
	for number, f := range d.fields(data) {
		switch number {
		case tensorName:
			t.Name = f.text()
		case tensorType:
			t.Type = Type(f.number)
		case tensorDims:
			t.Shape = varints.append(d, t.Shape, f)
		case tensorFloats:
			t.Floats = floats.append(d, t.Floats, f)
		case tensorDoubles:
			t.Floats = doubles.append(d, t.Floats, f)
		case tensorInt32s, tensorInt64s:
			t.Ints = varints.append(d, t.Ints, f)
		case tensorStrings:
			t.Strings = d.appendText(t.Strings, f)
		case tensorRaw:
			raw = f.bytes
		case tensorExternal:
			key, value := d.pair(f.bytes)
			external[key] = value.text()
		}
	}
	if d.err == nil {
		if err := d.fill(t, raw, external); err != nil {
			d.fail(fmt.Errorf("tensor %q: %w", t.Name, err))
		}
	}
	return t
}

// fill completes a tensor from raw or external data, and checks it against its shape.
func (d *decoder) fill(t *Tensor, raw []byte, external map[string]string) (err error) {
	size := int64(1)
	for _, length := range t.Shape {
		if size *= length; length < 0 || length > maxElements || size > maxElements {
			return fmt.Errorf("the shape must hold 0 to %d numbers", maxElements)
		}
	}
	if rawSizes[t.Type] == 0 && t.Type != String {
		return fmt.Errorf("its type is %s; export the model in float32, without quantizing it", t.Type)
	}
	if location, ok := external["location"]; ok {
		if raw, err = d.readExternal(location, external["offset"], size*int64(rawSizes[t.Type])); err != nil {
			return fmt.Errorf("its numbers are in the file %q, which must lie beside the model: %w", location, err)
		}
	}
	packed, own := field{wire: protowire.BytesType, bytes: raw}, 0
	switch t.Type {
	case Float:
		t.Floats = floats.append(d, t.Floats, packed)
	case Double:
		t.Floats = doubles.append(d, t.Floats, packed)
	case Int32:
		t.Ints = int32s.append(d, t.Ints, packed)
	case Int64:
		t.Ints = int64s.append(d, t.Ints, packed)
	case Bool, Uint8:
		for i := 0; i < len(raw) && d.admit(1); i++ {
			t.Ints = append(t.Ints, int64(raw[i]))
		}
	}
	switch t.Type {
	case Float, Double:
		own = len(t.Floats)
	case String:
		own = len(t.Strings)
	default:
		own = len(t.Ints)
	}
	if own != t.Len() || int64(own) != size {
		return fmt.Errorf("%d elements of type %s do not fill its shape of %d", own, t.Type, size)
	}
	return nil
}

func (d *decoder) readExternal(location, offset string, size int64) ([]byte, error) {
	start, err := strconv.ParseInt(cmp.Or(offset, "0"), 10, 64)
	if err != nil {
		return nil, err
	}
	if d.beside == nil {
		return nil, fs.ErrNotExist
	}
	location = path.Clean(location)
	info, err := fs.Stat(d.beside, location)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || start < 0 || start > info.Size()-size {
		return nil, fmt.Errorf("it does not hold %d bytes from byte %d on", size, start)
	}
	file, err := d.beside.Open(location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	random, ok := file.(io.ReaderAt)
	if !ok {
		return nil, errors.ErrUnsupported
	}
	raw := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(random, start, size), raw)
	return raw, err
}
