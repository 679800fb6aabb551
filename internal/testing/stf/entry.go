package stf

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
)

var (
	entrySyntax = regexp.MustCompile(`^(\S+) (?:(\d+) )?((?:[^\s(]+:\S+ )*)([^\s(]+) ?\((.*)\)$`)
	stackIndex  = regexp.MustCompile(`\$(\d+)`)
)

// Entry returns the table entry that text describes, in the words that follow "add".
func Entry(info *configv1.P4Info, text string) (*p4v1.TableEntry, error) {
	parts := entrySyntax.FindStringSubmatch(text)
	if parts == nil {
		return nil, fmt.Errorf("%q is no table entry", text)
	}
	table, err := byName(info.GetTables(), parts[1], func(t *configv1.Table) string { return t.GetPreamble().GetName() })
	if err != nil {
		return nil, err
	}
	entry := &p4v1.TableEntry{TableId: table.GetPreamble().GetId()}
	for _, field := range table.GetMatchFields() {
		if kind := field.GetMatchType(); kind != configv1.MatchField_EXACT && kind != configv1.MatchField_LPM {
			priority, _ := strconv.ParseInt(parts[2], 10, 30) // 0 if absent
			entry.Priority = int32(priority) + 1              // P4Runtime has no priority 0
		}
	}
	for pair := range strings.FieldsSeq(parts[3]) {
		m, err := match(table, pair)
		if err != nil {
			return nil, err
		}
		entry.Match = append(entry.Match, m...)
	}
	entry.Action, err = action(info, table, parts[4], parts[5])
	return entry, err
}

func (s *script) tableUpdate(text string, asDefault bool) (*p4v1.Update, error) {
	entry, err := Entry(s.info, text)
	if err != nil {
		return nil, err
	}
	op := p4v1.Update_INSERT
	if asDefault {
		op, entry.IsDefaultAction, entry.Priority = p4v1.Update_MODIFY, true, 0
	}
	return &p4v1.Update{Type: op, Entity: &p4v1.Entity{Entity: &p4v1.Entity_TableEntry{TableEntry: entry}}}, nil
}

// byName returns the object with the given name, or the only one whose name ends so.
func byName[T any](objects []T, name string, nameOf func(T) string) (found T, err error) {
	count := 0
	for _, object := range objects {
		if nameOf(object) == name {
			return object, nil
		}
		if strings.HasSuffix(nameOf(object), "."+name) {
			found, count = object, count+1
		}
	}
	if count != 1 {
		err = fmt.Errorf("the name %q fits %d objects", name, count)
	}
	return found, err
}

func action(info *configv1.P4Info, table *configv1.Table, name, args string) (*p4v1.TableAction, error) {
	var allowed []*configv1.Action
	for _, a := range info.GetActions() {
		for _, ref := range table.GetActionRefs() {
			if ref.GetId() == a.GetPreamble().GetId() {
				allowed = append(allowed, a)
			}
		}
	}
	a, err := byName(allowed, name, func(a *configv1.Action) string { return a.GetPreamble().GetName() })
	if err != nil {
		return nil, err
	}
	call := &p4v1.Action{ActionId: a.GetPreamble().GetId()}
	for pair := range strings.FieldsSeq(strings.ReplaceAll(args, ",", " ")) {
		name, text, _ := strings.Cut(pair, ":")
		param, errName := byName(a.GetParams(), name, (*configv1.Action_Param).GetName)
		value, errValue := number(text, param.GetBitwidth())
		if err := cmp.Or(errName, errValue); err != nil {
			return nil, err
		}
		call.Params = append(call.Params, &p4v1.Action_Param{ParamId: param.GetId(), Value: value})
	}
	return &p4v1.TableAction{Type: &p4v1.TableAction_Action{Action: call}}, nil
}

// number returns a value in the bytes of a width-bit field.
func number(text string, width int32) ([]byte, error) {
	v, ok := new(big.Int).SetString(text, 0)
	if !ok || v.Sign() < 0 || v.BitLen() > int(width) {
		return nil, fmt.Errorf("%q is no number of %d bits", text, width)
	}
	return v.FillBytes(make([]byte, (width+7)/8)), nil
}

// match returns the match for KEY:VALUE, or none if that matches everything.
func match(table *configv1.Table, pair string) ([]*p4v1.FieldMatch, error) {
	cut := strings.LastIndex(pair, ":")
	name, text := stackIndex.ReplaceAllString(pair[:cut], "[$1]"), pair[cut+1:]
	field, err := byName(table.GetMatchFields(), name, (*configv1.MatchField).GetName)
	if err != nil {
		return nil, err
	}
	m, width := &p4v1.FieldMatch{FieldId: field.GetId()}, field.GetBitwidth()
	if field.GetMatchType() == configv1.MatchField_RANGE {
		from, to, _ := strings.Cut(text, "->")
		low, errLow := number(from, width)
		high, errHigh := number(cmp.Or(to, from), width)
		m.FieldMatchType = &p4v1.FieldMatch_Range_{Range: &p4v1.FieldMatch_Range{Low: low, High: high}}
		return []*p4v1.FieldMatch{m}, cmp.Or(errLow, errHigh)
	}
	value, mask, err := masked(text, width)
	if err != nil || mask.Sign() == 0 {
		return nil, err
	}
	switch field.GetMatchType() {
	case configv1.MatchField_LPM:
		prefix := width - int32(mask.TrailingZeroBits())
		m.FieldMatchType = &p4v1.FieldMatch_Lpm{Lpm: &p4v1.FieldMatch_LPM{Value: value, PrefixLen: prefix}}
	case configv1.MatchField_TERNARY:
		m.FieldMatchType = &p4v1.FieldMatch_Ternary_{Ternary: &p4v1.FieldMatch_Ternary{Value: value, Mask: mask.Bytes()}}
	case configv1.MatchField_OPTIONAL:
		m.FieldMatchType = &p4v1.FieldMatch_Optional_{Optional: &p4v1.FieldMatch_Optional{Value: value}}
	default:
		m.FieldMatchType = &p4v1.FieldMatch_Exact_{Exact: &p4v1.FieldMatch_Exact{Value: value}}
	}
	return []*p4v1.FieldMatch{m}, nil
}

// masked reads VALUE, VALUE/PREFIX, VALUE&&&MASK or a value with stars.
func masked(text string, width int32) (value []byte, mask *big.Int, err error) {
	one := big.NewInt(1)
	mask = new(big.Int).Lsh(one, uint(width))
	mask.Sub(mask, one)
	if digits, length, ok := strings.Cut(text, "/"); ok {
		prefix, err := strconv.Atoi(length)
		if err != nil || prefix < 0 || prefix > int(width) {
			return nil, nil, fmt.Errorf("%q has no valid prefix length", text)
		}
		text = digits
		mask.AndNot(mask, new(big.Int).Rsh(mask, uint(prefix)))
	} else if digits, given, ok := strings.Cut(text, "&&&"); ok {
		bytes, err := number(given, width)
		if err != nil {
			return nil, nil, err
		}
		text = digits
		mask.SetBytes(bytes)
	}
	for i := range len(text) {
		if text[len(text)-1-i] == '*' {
			mask.AndNot(mask, new(big.Int).Lsh(big.NewInt(0xf), uint(4*i)))
		}
	}
	value, err = number(strings.ReplaceAll(text, "*", "0"), width)
	return value, mask, err
}
