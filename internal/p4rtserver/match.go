package p4rtserver

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
)

// decodeKey returns an Entry with the key and the priority of e.
func (t *table) decodeKey(e *p4v1.TableEntry) (Entry, error) {
	if e.GetIsDefaultAction() {
		if len(e.GetMatch()) > 0 || e.GetPriority() != 0 {
			return Entry{}, invalid("a default entry has neither key nor priority")
		}
		return Entry{}, nil
	}
	fields := t.info.GetMatchFields()
	key := make([]Match, len(fields))
	given, ranked := 0, false
	for i, field := range fields {
		var err error
		at := slices.IndexFunc(e.GetMatch(), func(m *p4v1.FieldMatch) bool { return m.GetFieldId() == field.GetId() })
		if at < 0 {
			key[i], err = anyValue(field)
		} else {
			given++
			key[i], err = decodeMatch(field, e.GetMatch()[at])
		}
		if err != nil {
			return Entry{}, err
		}
		kind := field.GetMatchType()
		ranked = ranked || kind != configv1.MatchField_EXACT && kind != configv1.MatchField_LPM
	}
	switch {
	case given != len(e.GetMatch()):
		return Entry{}, invalid("the key has an unknown or a repeated field")
	case ranked && e.GetPriority() <= 0:
		return Entry{}, invalid("table %s needs a positive priority", t.name())
	case !ranked && e.GetPriority() > 0:
		return Entry{}, invalid("table %s takes no priority", t.name())
	}
	return Entry{Key: key, Priority: max(e.GetPriority(), 0)}, nil
}

// anyValue returns the match for a field that an entry leaves out.
func anyValue(field *configv1.MatchField) (Match, error) {
	zero := make([]byte, byteWidth(field.GetBitwidth()))
	switch field.GetMatchType() {
	case configv1.MatchField_LPM, configv1.MatchField_TERNARY, configv1.MatchField_OPTIONAL:
		return Match{Value: zero, Mask: zero}, nil
	case configv1.MatchField_RANGE:
		return Match{Value: zero, High: largest(field.GetBitwidth())}, nil
	}
	return Match{}, invalid("the key lacks %s", field.GetName())
}

func decodeMatch(field *configv1.MatchField, m *p4v1.FieldMatch) (Match, error) {
	width := field.GetBitwidth()
	switch kind := field.GetMatchType(); {
	case kind == configv1.MatchField_EXACT && m.GetExact() != nil:
		value, err := pad(m.GetExact().GetValue(), width)
		return Match{Value: value, Mask: largest(width)}, err
	case kind == configv1.MatchField_OPTIONAL && m.GetOptional() != nil:
		value, err := pad(m.GetOptional().GetValue(), width)
		return Match{Value: value, Mask: largest(width)}, err
	case kind == configv1.MatchField_LPM && m.GetLpm() != nil:
		return decodeLPM(m.GetLpm(), width)
	case kind == configv1.MatchField_TERNARY && m.GetTernary() != nil:
		mask, err := pad(m.GetTernary().GetMask(), width)
		if err != nil {
			return Match{}, err
		}
		return decodeMasked(m.GetTernary().GetValue(), mask, width)
	case kind == configv1.MatchField_RANGE && m.GetRange() != nil:
		return decodeRange(m.GetRange(), width)
	}
	return Match{}, invalid("%s needs a match of type %v", field.GetName(), field.GetMatchType())
}

func decodeLPM(m *p4v1.FieldMatch_LPM, width int32) (Match, error) {
	if m.GetPrefixLen() < 0 || m.GetPrefixLen() > width {
		return Match{}, invalid("a field of %d bits has no prefix of %d", width, m.GetPrefixLen())
	}
	// BMv2 counts the prefix from the first byte's top bit, even if that is padding.
	return decodeMasked(m.GetValue(), PrefixMask(byteWidth(width), int(m.GetPrefixLen())), width)
}

var errDontCare = invalid("a field that matches everything must be left out")

func decodeMasked(value, mask []byte, width int32) (Match, error) {
	value, err := pad(value, width)
	switch {
	case err != nil:
		return Match{}, err
	case allEqual(mask, 0):
		return Match{}, errDontCare
	case !within(value, mask):
		return Match{}, invalid("a value has bits outside its mask or prefix")
	}
	return Match{Value: value, Mask: mask}, nil
}

func decodeRange(m *p4v1.FieldMatch_Range, width int32) (Match, error) {
	low, errLow := pad(m.GetLow(), width)
	high, errHigh := pad(m.GetHigh(), width)
	switch err := cmp.Or(errLow, errHigh); {
	case err != nil:
		return Match{}, err
	case fullRange(m.GetLow(), m.GetHigh()):
		return Match{}, errDontCare
	case bytes.Compare(low, high) > 0:
		return Match{}, invalid("a range ends before it starts")
	}
	return Match{Value: low, High: high}, nil
}

// fullRange shares a bug with BMv2: it goes by the length of the bounds as they
// were sent, not by the field's width. So [0, 255] in one byte each is "full".
func fullRange(low, high []byte) bool {
	return len(low) == len(high) && allEqual(low, 0) && allEqual(high, 0xff)
}

// identity is equal for two entries of a table if they have the same key and priority.
func (e *Entry) identity() string {
	id := binary.BigEndian.AppendUint32(make([]byte, 0, 64), uint32(e.Priority))
	for _, m := range e.Key {
		id = append(append(append(id, m.Value...), m.Mask...), m.High...)
	}
	return string(id)
}

// encodeKey is the inverse of decodeKey.
func (t *table) encodeKey(e *Entry) *p4v1.TableEntry {
	out := &p4v1.TableEntry{TableId: t.info.GetPreamble().GetId(), Priority: e.Priority}
	fields := t.info.GetMatchFields()
	for i := range min(len(fields), len(e.Key)) {
		if m := encodeMatch(fields[i], e.Key[i]); m != nil {
			out.Match = append(out.Match, m)
		}
	}
	return out
}

// encodeMatch returns nil for a field that matches everything.
func encodeMatch(field *configv1.MatchField, m Match) *p4v1.FieldMatch {
	out := &p4v1.FieldMatch{FieldId: field.GetId()}
	value := shortest(m.Value)
	switch kind := field.GetMatchType(); {
	case kind == configv1.MatchField_EXACT:
		out.FieldMatchType = &p4v1.FieldMatch_Exact_{Exact: &p4v1.FieldMatch_Exact{Value: value}}
	case kind == configv1.MatchField_RANGE && !fullRange(m.Value, m.High):
		out.FieldMatchType = &p4v1.FieldMatch_Range_{Range: &p4v1.FieldMatch_Range{Low: value, High: shortest(m.High)}}
	case allEqual(m.Mask, 0):
		return nil
	case kind == configv1.MatchField_LPM:
		out.FieldMatchType = &p4v1.FieldMatch_Lpm{Lpm: &p4v1.FieldMatch_LPM{Value: value, PrefixLen: int32(m.PrefixLength())}}
	case kind == configv1.MatchField_OPTIONAL:
		out.FieldMatchType = &p4v1.FieldMatch_Optional_{Optional: &p4v1.FieldMatch_Optional{Value: value}}
	default:
		out.FieldMatchType = &p4v1.FieldMatch_Ternary_{Ternary: &p4v1.FieldMatch_Ternary{Value: value, Mask: shortest(m.Mask)}}
	}
	return out
}

// PrefixLength returns the number of bits in the mask.
func (m Match) PrefixLength() int {
	n := 0
	for _, b := range m.Mask {
		n += bits.OnesCount8(b)
	}
	return n
}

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
