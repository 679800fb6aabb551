package p4rt

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// AddClasses names each class in its entry of the first bank of rules, which is never deleted.
func (w *writer) AddClasses(ctx context.Context, classes []device.Class) error {
	return w.write(ctx, func(s *schema) (updates []*p4v1.Update) {
		for _, class := range classes {
			updates = append(updates, tableUpdate(p4v1.Update_INSERT, s.classes.ruleEntry(0, class, device.Rule{})))
		}
		return updates
	})
}

// WriteRules first sends a probe, which is answered after every packet that came before it.
func (s *session) WriteRules(ctx context.Context, rules device.Rules) error {
	tables, err := s.client.schema(ctx)
	if err != nil {
		return err
	}
	if _, err := s.Probe(ctx, tables.slotRun(frame.Read), []device.Probe{{}}); err != nil {
		return err
	}
	return s.writer.WriteRules(ctx, rules)
}

// WriteRules writes what differs from the bank, which may hold anything that an interrupted update left.
func (w *writer) WriteRules(ctx context.Context, rules device.Rules) error {
	s, err := w.client.schema(ctx)
	if err != nil {
		return err
	}
	entities, err := w.client.read(ctx, "the rules",
		tableEntity(s.classes.entry()), tableEntity(s.earlier.entry()), tableEntity(s.exemptions.entry()))
	if err != nil {
		return err
	}
	bank := rules.RuleBank
	held, never := s.ruleBank(bank, entities)
	var deletions, writes []*p4v1.Update
	for _, class := range rules.Classes {
		write := func(t *table, rule device.Rule) {
			old, present := held[ruleKey{t, class.ID}]
			kind := p4v1.Update_INSERT
			if present || t == s.classes && bank == 0 { // there even if AddClasses was only printed
				kind = p4v1.Update_MODIFY
			}
			if old != rule {
				writes = append(writes, tableUpdate(kind, t.ruleEntry(bank, class, rule)))
			}
		}
		write(s.classes, class.Rule)
		write(s.earlier, class.Earlier)
	}
	for _, p := range never {
		if !slices.Contains(rules.Never, p) {
			deletions = append(deletions, tableUpdate(p4v1.Update_DELETE, s.exemptions.patternEntry(bank, p)))
		}
	}
	for _, p := range rules.Never {
		if t := s.exemptions; !slices.Contains(never, p) {
			writes = append(writes, tableUpdate(p4v1.Update_INSERT, t.with(t.patternEntry(bank, p), 1)))
		}
	}
	return w.sendAny(ctx, s, deletions, writes)
}

// decodeRules completes rules that have their bank.
func (s *schema) decodeRules(rules *device.Rules, entities []*p4v1.Entity) {
	held, never := s.ruleBank(rules.RuleBank, entities)
	for _, entity := range entities {
		entry := entity.GetTableEntry()
		if t := s.classes; t != nil && entry.GetTableId() == t.id() && t.key(entry, 0) == 0 {
			id := device.ClassID(t.key(entry, 1))
			rules.Classes = append(rules.Classes, device.Class{
				ID: id, Name: string(entry.GetMetadata()),
				Rule: held[ruleKey{t, id}], Earlier: held[ruleKey{s.earlier, id}],
			})
		}
	}
	slices.SortFunc(rules.Classes, func(a, b device.Class) int { return cmp.Compare(a.ID, b.ID) })
	rules.Never = never
}

type ruleKey struct {
	table *table
	class device.ClassID
}

// ruleBank picks what one bank of rules holds out of a device's entries.
func (s *schema) ruleBank(bank device.Bank, entities []*p4v1.Entity) (map[ruleKey]device.Rule, []traffic.Pattern) {
	rules := map[ruleKey]device.Rule{}
	var never []traffic.Pattern
	for _, entity := range entities {
		entry := entity.GetTableEntry()
		switch t := s.byID[entry.GetTableId()]; {
		case t == nil:
		case t == s.exemptions && number(t.match(entry, keyWords).GetTernary().GetValue()) == uint64(bank):
			never = append(never, t.pattern(entry))
		case (t == s.classes || t == s.earlier) && t.key(entry, 0) == uint64(bank):
			rules[ruleKey{t, device.ClassID(t.key(entry, 1))}] = t.rule(entry)
		}
	}
	return rules, never
}

func (t *table) ruleEntry(bank device.Bank, class device.Class, r device.Rule) *p4v1.TableEntry {
	entry := t.with(t.entry(uint64(bank), uint64(class.ID)),
		flag(r.Mark), uint64(r.DSCP), flag(r.Steer), uint64(r.Port), flag(r.Drop), uint64(r.Limit), uint64(r.Since))
	entry.Metadata = []byte(class.Name)
	return entry
}

func (t *table) rule(entry *p4v1.TableEntry) device.Rule {
	parameter := func(i int) uint64 { return t.parameter(entry, i) }
	return device.Rule{Since: uint32(parameter(6)), Treatment: device.Treatment{
		Mark: parameter(0) != 0, DSCP: uint8(parameter(1)), Steer: parameter(2) != 0, Port: uint32(parameter(3)),
		Drop: parameter(4) != 0, Limit: device.Limit(parameter(5)),
	}}
}

// keyWords is the number of ternary fields into which the table of exemptions cuts a flow's key.
// One more has the bank.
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

func (t *table) patternEntry(bank device.Bank, p traffic.Pattern) *p4v1.TableEntry {
	entry, valueWords, maskWords := t.entry(), wordsOf(p.Value), wordsOf(p.Mask)
	entry.Priority = 1
	values := append(valueWords[:], uint64(bank))
	for i, mask := range append(maskWords[:], 1) {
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
