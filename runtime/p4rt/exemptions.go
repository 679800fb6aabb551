package p4rt

import (
	"encoding/binary"
	"slices"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/traffic"
)

// keyWords is the number of ternary fields into which the table of exemptions cuts a flow's key.
const keyWords = 5

func wordsOf(k traffic.Key) [keyWords]uint64 {
	rest := uint64(k.LowPort)<<32 | uint64(k.HighPort)<<16 | uint64(k.Protocol)<<8 | flag(k.IPv6)
	return [keyWords]uint64{k.Low.Upper, k.Low.Lower, k.High.Upper, k.High.Lower, rest}
}

func keyOf(words [keyWords]uint64) traffic.Key {
	rest := binary.BigEndian.AppendUint64(nil, words[4])
	return traffic.Key{
		Low: traffic.Address{Upper: words[0], Lower: words[1]}, High: traffic.Address{Upper: words[2], Lower: words[3]},
		LowPort: uint16(number(rest[2:4])), HighPort: uint16(number(rest[4:6])),
		Protocol: traffic.Protocol(rest[6]), IPv6: rest[7] != 0,
	}
}

func (t *table) patternEntry(p traffic.Pattern) *p4v1.TableEntry {
	entry, values := t.entry(), wordsOf(p.Value)
	entry.Priority = 1
	for i, mask := range wordsOf(p.Mask) {
		if mask != 0 { // P4Runtime wants a field that does not matter left out
			entry.Match = append(entry.Match, &p4v1.FieldMatch{
				FieldId: t.info.GetMatchFields()[i].GetId(),
				FieldMatchType: &p4v1.FieldMatch_Ternary_{
					Ternary: &p4v1.FieldMatch_Ternary{Value: canonical(values[i]), Mask: canonical(mask)},
				},
			})
		}
	}
	return entry
}

func (t *table) pattern(entry *p4v1.TableEntry) traffic.Pattern {
	var values, masks [keyWords]uint64
	for i := range keyWords {
		match := t.match(entry, i).GetTernary()
		values[i], masks[i] = number(match.GetValue()), number(match.GetMask())
	}
	return traffic.Pattern{Value: keyOf(values), Mask: keyOf(masks)}
}

// exemptionUpdates inserts or deletes the patterns that are not among others.
func (s *schema) exemptionUpdates(kind p4v1.Update_Type, patterns, others []traffic.Pattern) (updates []*p4v1.Update) {
	for _, p := range patterns {
		if entry := s.exemptions.patternEntry(p); slices.Contains(others, p) {
			continue
		} else if kind == p4v1.Update_INSERT {
			updates = append(updates, tableUpdate(kind, s.exemptions.with(entry, 1)))
		} else {
			updates = append(updates, tableUpdate(kind, entry))
		}
	}
	return updates
}
