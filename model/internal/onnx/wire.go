package onnx

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

var errDamaged = errors.New("not an ONNX file, or one that is damaged or cut short")

// decoder keeps the first error, after which every message appears empty.
type decoder struct {
	beside          fs.FS // for external data
	elements, parts int
	err             error
}

func (d *decoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

// admit counts elements against the limit, before they take memory.
func (d *decoder) admit(elements int) bool {
	if d.elements += elements; d.elements > maxElements {
		d.fail(fmt.Errorf("more than the limit of %d numbers", maxElements))
	}
	return d.err == nil
}

// field is a number, or bytes that hold a string, a message or packed numbers.
type field struct {
	wire   protowire.Type
	number uint64
	bytes  []byte
}

func (f field) text() string { return string(f.bytes) }

// fields yields the fields of a message.
func (d *decoder) fields(message []byte) iter.Seq2[protowire.Number, field] {
	return func(yield func(protowire.Number, field) bool) {
		if d.parts++; d.parts > maxParts {
			d.fail(fmt.Errorf("more than the limit of %d nodes, attributes and tensors", maxParts))
		}
		for len(message) > 0 && d.err == nil {
			number, wire, size := protowire.ConsumeTag(message)
			if size < 0 {
				d.fail(errDamaged)
				return
			}
			var f field
			if f, message = d.next(wire, message[size:]); d.err != nil || !yield(number, f) {
				return
			}
		}
	}
}

func (d *decoder) next(wire protowire.Type, data []byte) (f field, rest []byte) {
	f, size := field{wire: wire}, -1
	switch wire {
	case protowire.VarintType:
		f.number, size = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var number uint32
		number, size = protowire.ConsumeFixed32(data)
		f.number = uint64(number)
	case protowire.Fixed64Type:
		f.number, size = protowire.ConsumeFixed64(data)
	case protowire.BytesType:
		f.bytes, size = protowire.ConsumeBytes(data)
	}
	if size < 0 {
		d.fail(errDamaged)
		return f, nil
	}
	return f, data[size:]
}

// encoding is how numbers of one type lie in a file.
type encoding[T any] struct {
	wire  protowire.Type
	value func(bits uint64) T
}

var (
	varints = encoding[int64]{protowire.VarintType, func(n uint64) int64 { return int64(n) }}
	int32s  = encoding[int64]{protowire.Fixed32Type, func(n uint64) int64 { return int64(int32(n)) }}
	int64s  = encoding[int64]{protowire.Fixed64Type, varints.value}
	floats  = encoding[float64]{protowire.Fixed32Type, func(n uint64) float64 { return float64(math.Float32frombits(uint32(n))) }}
	doubles = encoding[float64]{protowire.Fixed64Type, math.Float64frombits}
)

// append appends the number that a field is, or those that it packs.
func (e encoding[T]) append(d *decoder, list []T, f field) []T {
	if f.wire == e.wire && d.admit(1) {
		return append(list, e.value(f.number))
	}
	if f.wire != protowire.BytesType {
		d.fail(errDamaged)
	}
	for packed := f.bytes; len(packed) > 0 && d.admit(1); {
		f, packed = d.next(e.wire, packed)
		list = append(list, e.value(f.number))
	}
	return list
}

func (d *decoder) appendText(list []string, f field) []string {
	const numbersPerString = 2 // in memory
	d.admit(numbersPerString)
	return append(list, f.text())
}

// message is a protocol buffer being written.
type message []byte

func (m message) int(field protowire.Number, n int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(n))
}

func (m message) float(field protowire.Number, x float64) message {
	return protowire.AppendFixed32(protowire.AppendTag(m, field, protowire.Fixed32Type), math.Float32bits(float32(x)))
}

func (m message) bytes(field protowire.Number, b []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), b)
}

func (m message) text(field protowire.Number, s string) message { return m.bytes(field, []byte(s)) }

// repeat appends a field for each item.
func repeat[T any](m message, field protowire.Number, items []T, add func(message, protowire.Number, T) message) message {
	for _, item := range items {
		m = add(m, field, item)
	}
	return m
}
