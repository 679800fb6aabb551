package v1model

import (
	"hash/crc32"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// algorithms are v1model's. The custom CRCs keep their defaults, since only
// Thrift can change them.
var algorithms = map[string]func([]byte) uint64{
	"crc32":        crc32IEEE,
	"crc32_custom": crc32IEEE,
	"crc16":        crc16ARC,
	"crc16_custom": crc16ARC,
	"csum16":       internetChecksum,
	"cksum16":      internetChecksum,
	"xor16":        xor16,
	"identity":     identity,
}

func crc32IEEE(data []byte) uint64 { return uint64(crc32.ChecksumIEEE(data)) }

// A reflected CRC has the same table whatever its width.
var crc16Table = crc32.MakeTable(0xa001)

func crc16ARC(data []byte) uint64 {
	var crc uint32
	for _, b := range data {
		crc = crc>>8 ^ crc16Table[byte(crc)^b]
	}
	return uint64(crc)
}

// placed returns the i-th byte where it stands in its 16-bit word.
func placed(i int, b byte) uint64 { return uint64(b) << (8 * (^i & 1)) }

func internetChecksum(data []byte) uint64 {
	var sum uint64
	for i, b := range data {
		sum += placed(i, b)
	}
	for sum > 0xffff {
		sum = sum&0xffff + sum>>16
	}
	return sum ^ 0xffff
}

func xor16(data []byte) (sum uint64) {
	for i, b := range data {
		sum ^= placed(i, b)
	}
	return sum
}

func identity(data []byte) uint64 { return readBits(data, 0, 8*min(len(data), 8)) }

func (l *loader) loadCalculations() {
	l.calculations = index(l, l.source.Calculations, "calculation", l.loadCalculation)
}

func (l *loader) loadCalculation(c bmjson.Calculation) (string, func() uint64) {
	l.where = "calculation " + c.Name
	algorithm := algorithms[c.Algo]
	if algorithm == nil {
		l.lacks("hash algorithm %q", c.Algo)
	}
	var inputs []func(*bitWriter)
	withPayload, bits := false, 0
	for _, o := range c.Input {
		if o.Kind == bmjson.KindPayload {
			withPayload = true
			continue
		}
		write, width := l.hashInput(&o)
		inputs, bits = append(inputs, write), bits+width
		l.checkInput(bits)
	}
	m := l.machine
	return c.Name, func() uint64 {
		w := &m.hashed
		w.reset()
		for _, write := range inputs {
			write(w)
		}
		if withPayload {
			w.bytes = append(w.bytes, m.payload[:min(len(m.payload), m.truncated)]...)
		}
		return algorithm(w.bytes)
	}
}

// hashInput returns code that writes o, and its greatest width. What belongs to
// an invalid header is left out, not zeroed.
func (l *loader) hashInput(o *bmjson.Operand) (func(*bitWriter), int) {
	switch o.Kind {
	case bmjson.KindHex:
		l.checkWidth(o.Width)
		words, width := l.wide(l.number(o), wordsFor(o.Width))(), o.Width
		return func(w *bitWriter) { w.write(words, width) }, width
	case bmjson.KindHeader:
		h := l.header(o).like
		return func(w *bitWriter) {
			if h.valid() {
				h.emit(w)
			}
		}, h.typ.maxBits
	}
	f := l.plainField(o)
	h, words := f.header.like, f.fixed()
	return func(w *bitWriter) {
		if h.valid() {
			w.write(words, f.widthIn(h))
		}
	}, f.width
}

// plainField returns a field of a header that does not depend on the packet.
func (l *loader) plainField(o *bmjson.Operand) field {
	l.name(o, bmjson.KindField)
	return l.field(o)
}

func (l *loader) loadChecksums() {
	for _, c := range l.source.Checksums {
		l.where = "checksum " + c.Name
		if c.Type != "generic" {
			l.lacks("checksum type %q", c.Type)
		}
		target, sum := l.namedField(c.Target), find(l, l.calculations, "calculation", c.Calculation)
		applies := func() bool { return true }
		if c.If != nil {
			applies = l.condition(c.If)
		}
		if c.Verify {
			h, stored := target.header.like, l.low(target.value())
			l.verifiers = append(l.verifiers, func() bool { return !h.valid() || !applies() || sum() == stored() })
		}
		if c.Update {
			store := l.assign(target, computed(bound{bits: 64}, sum))
			l.updaters = append(l.updaters, func() {
				if applies() {
					store()
				}
			})
		}
	}
}
