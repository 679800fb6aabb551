package p4rt

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
)

// table is a table with the one action that wiresum writes to it. Keys and
// parameters go by position.
type table struct {
	info   *p4configv1.Table
	action *p4configv1.Action
}

func (t *table) name() string { return t.info.GetPreamble().GetName() }
func (t *table) id() uint32   { return t.info.GetPreamble().GetId() }

func (t *table) has(keys, parameters int) bool {
	return t != nil && len(t.info.GetMatchFields()) == keys && len(t.action.GetParams()) == parameters
}

// entry returns an entry that matches its first keys exactly.
func (t *table) entry(keys ...uint64) *p4v1.TableEntry {
	entry := &p4v1.TableEntry{TableId: t.id()}
	for i, key := range keys {
		entry.Match = append(entry.Match, &p4v1.FieldMatch{
			FieldId:        t.info.GetMatchFields()[i].GetId(),
			FieldMatchType: &p4v1.FieldMatch_Exact_{Exact: &p4v1.FieldMatch_Exact{Value: canonical(key)}},
		})
	}
	return entry
}

func (t *table) defaultEntry() *p4v1.TableEntry {
	return &p4v1.TableEntry{TableId: t.id(), IsDefaultAction: true}
}

// with gives an entry its action.
func (t *table) with(entry *p4v1.TableEntry, parameters ...uint64) *p4v1.TableEntry {
	values := make([][]byte, len(parameters))
	for i, parameter := range parameters {
		values[i] = canonical(parameter)
	}
	return t.withBytes(entry, values...)
}

func (t *table) withBytes(entry *p4v1.TableEntry, parameters ...[]byte) *p4v1.TableEntry {
	action := &p4v1.Action{ActionId: t.action.GetPreamble().GetId()}
	for i, value := range parameters {
		action.Params = append(action.Params, &p4v1.Action_Param{ParamId: t.action.GetParams()[i].GetId(), Value: value})
	}
	entry.Action = &p4v1.TableAction{Type: &p4v1.TableAction_Action{Action: action}}
	return entry
}

// match returns an entry's match on a key, or nil if it does not care.
func (t *table) match(entry *p4v1.TableEntry, key int) *p4v1.FieldMatch {
	for _, match := range entry.GetMatch() {
		if match.GetFieldId() == t.info.GetMatchFields()[key].GetId() {
			return match
		}
	}
	return nil
}

func (t *table) key(entry *p4v1.TableEntry, key int) uint64 {
	return number(t.match(entry, key).GetExact().GetValue())
}

func (t *table) parameterBytes(entry *p4v1.TableEntry, parameter int) []byte {
	for _, p := range entry.GetAction().GetAction().GetParams() {
		if p.GetParamId() == t.action.GetParams()[parameter].GetId() {
			return p.GetValue()
		}
	}
	return nil
}

func (t *table) parameter(entry *p4v1.TableEntry, parameter int) uint64 {
	return number(t.parameterBytes(entry, parameter))
}

// describe names an entry by its keys.
func (t *table) describe(entry *p4v1.TableEntry) string {
	if entry.GetIsDefaultAction() {
		return "the default action"
	}
	var keys []string
	for i, field := range t.info.GetMatchFields() {
		if r := t.match(entry, i).GetRange(); r != nil {
			keys = append(keys, fmt.Sprintf("%s=%d..%d", field.GetName(), number(r.GetLow()), number(r.GetHigh())))
		} else {
			keys = append(keys, fmt.Sprintf("%s=%d", field.GetName(), t.key(entry, i)))
		}
	}
	return "entry " + strings.Join(keys, " ")
}

// canonical returns P4Runtime's form of a number: big-endian, in the fewest
// bytes, and at least one.
func canonical(n uint64) []byte { return trimmed(binary.BigEndian.AppendUint64(nil, n)) }

func padded(n uint64, bits int32) []byte {
	return binary.BigEndian.AppendUint64(nil, n)[8-min(8, (bits+7)/8):]
}

func trimmed(b []byte) []byte {
	return b[min(len(b)-len(bytes.TrimLeft(b, "\x00")), len(b)-1):]
}

func number(b []byte) uint64 {
	var n uint64
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}

func flag(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func tableEntity(entry *p4v1.TableEntry) *p4v1.Entity {
	return &p4v1.Entity{Entity: &p4v1.Entity_TableEntry{TableEntry: entry}}
}

func tableUpdate(kind p4v1.Update_Type, entry *p4v1.TableEntry) *p4v1.Update {
	return &p4v1.Update{Type: kind, Entity: tableEntity(entry)}
}
