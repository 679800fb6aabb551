package lower

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/antlr4-go/antlr/v4"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

func (l *lowerer) keys(applied *appliedTable, elements []grammar.IKeyElementContext) {
	values, _ := l.inOrder(len(elements), func(i int) value { return l.expr(elements[i].Expr()) })
	t := applied.Table
	names, hasPrefix := map[string]bool{}, false
	for i, element := range elements {
		l.pos = syntax.Pos(element)
		v, notes := values[i], annotations(element.AllAnnotation())
		if !v.typ.isScalar() {
			l.pos.Refuse("a key of type %s", v.typ)
		}
		key := ir.Key{Object: l.object(notes, ""), Kind: l.matchKind(element.Name()), Field: v.wholeField()}
		if key.Field == nil {
			key.Field = l.inField(v)
		}
		if key.Name == "" && !t.Hidden {
			key.Name = l.keyName(element.Expr())
		}
		if key.Name != "" && names[key.Name] {
			l.pos.Refuse("two keys named %s in one table", key.Name)
		}
		if key.Kind == ir.LPM && hasPrefix {
			l.pos.Fail("a table has at most one lpm key")
		}
		names[key.Name], hasPrefix = true, hasPrefix || key.Kind == ir.LPM
		t.Keys, applied.keyTypes = append(t.Keys, key), append(applied.keyTypes, v.typ)
	}
}

func (l *lowerer) matchKind(name grammar.INameContext) ir.MatchKind {
	kind, ok := l.find(textOf(name), true).(ir.MatchKind)
	if !ok {
		syntax.Pos(name).Fail("%s is not a match kind", textOf(name))
	}
	if !slices.Contains([]ir.MatchKind{ir.Exact, ir.LPM, ir.Ternary, ir.Range, ir.Optional}, kind) {
		syntax.Pos(name).Refuse("the match kind %s", kind)
	}
	return kind
}

// keyName returns the name that p4c gives to a key without @name.
func (l *lowerer) keyName(e grammar.IExprContext) string {
	if !isPure(e) {
		return needsName(e)
	}
	var v value
	if l.capture(func() { v = l.expr(e) }); v.isConstant() && v.typ.isNumber() {
		return fmt.Sprintf(cmp.Or(map[int]string{2: "0b%b", 8: "0o%o", 16: "0x%x"}[v.radix], "%d"), v.number())
	}
	switch e := unparen(e).(type) {
	case *grammar.TermExprContext:
		return l.termName(e.Term())
	case *grammar.BinaryExprContext:
		if e.GetOp().GetText() == "&" {
			return l.keyName(e.GetLeft()) + " & " + l.keyName(e.GetRight())
		}
	}
	return needsName(e)
}

func (l *lowerer) termName(t grammar.ITermContext) string {
	switch t := t.(type) {
	case *grammar.NameTermContext:
		return t.GetText()
	case *grammar.ParenTermContext:
		return l.keyName(t.Expr())
	case *grammar.MemberTermContext:
		name := textOf(t.Name())
		if _, isType := l.named(t.Term()).(*dataType); !isType {
			var record *dataType
			l.capture(func() { record = l.term(t.Term()).typ })
			if i, ok := record.fieldIndex[name]; ok {
				name = record.fields[i].notes.text("name", name)
			}
		}
		if absolute, ok := strings.CutPrefix(name, "."); ok {
			return absolute
		}
		return l.termName(t.Term()) + "." + name
	case *grammar.IndexTermContext:
		if t.GetLow() == nil {
			return fmt.Sprintf("%s[%s]", l.termName(t.Term()), l.keyName(t.GetHigh()))
		}
		return fmt.Sprintf("%s[%s:%s]", l.termName(t.Term()), l.keyName(t.GetHigh()), l.keyName(t.GetLow()))
	case *grammar.CallTermContext:
		return l.termName(t.Term().(*grammar.MemberTermContext).Term()) + ".$valid$"
	}
	return needsName(t)
}

// isPure reports whether a tree calls nothing but isValid, and so can be lowered twice.
func isPure(node antlr.Tree) bool {
	if call, ok := node.(*grammar.CallTermContext); ok {
		if method, ok := call.Term().(*grammar.MemberTermContext); !ok || textOf(method.Name()) != "isValid" {
			return false
		}
	}
	return !slices.ContainsFunc(node.GetChildren(), func(child antlr.Tree) bool { return !isPure(child) })
}

func needsName(key antlr.ParserRuleContext) string {
	syntax.Pos(key).Fail("the control plane needs a name for this key: give it one with @name")
	return ""
}

func (l *lowerer) entries(applied *appliedTable, property *grammar.EntriesPropertyContext) {
	t := applied.Table
	if property.GetConstant() == nil {
		syntax.Pos(property).Refuse("entries that are not const")
	}
	if len(t.Keys) == 0 {
		syntax.Pos(property).Fail("a table without a key cannot have entries")
	}
	ranked := slices.ContainsFunc(t.Keys, func(k ir.Key) bool { return k.Kind != ir.Exact && k.Kind != ir.LPM })
	seen := map[string]bool{}
	t.Entries = []ir.Entry{}
	for i, def := range property.AllEntry() {
		if l.pos = syntax.Pos(def); def.GetPriority() != nil {
			l.pos.Refuse("an entry with \"priority =\"")
		}
		entry := ir.Entry{
			Invocation: l.invocation(applied, syntax.Pos(def.GetCall()), def.GetCall()),
			Priority:   annotations(def.AllAnnotation()).number("priority", i+1),
		}
		if entry.Action.DefaultOnly {
			l.pos.Fail("%s is @defaultonly", entry.Action.Name)
		}
		for k, p := range l.keyset(def.Keyset(), applied.keyTypes) {
			entry.Matches = append(entry.Matches, p.match(t.Keys[k]))
		}
		// BMv2 does not load a program in which two entries collide.
		identity := fmt.Sprint(entry.Matches)
		if ranked {
			identity += strconv.Itoa(entry.Priority)
		}
		if seen[identity] {
			l.pos.Fail("an earlier entry has the same key")
		}
		l.spend(len(identity) / 16)
		seen[identity], t.Entries = true, append(t.Entries, entry)
	}
}

// match checks that p suits the key's match kind.
func (p pattern) match(key ir.Key) ir.Match {
	width := key.Field.Width
	plain := p.mask == nil && p.high == nil
	switch {
	case key.Kind == ir.Range && p.value == nil:
		return ir.Match{Low: new(big.Int), High: ir.Ones(width)}
	case key.Kind == ir.Range && p.mask == nil:
		if p.value.Sign() < 0 {
			p.pos.Refuse("a negative bound in a range entry")
		}
		if high := cmp.Or(p.high, p.value); p.value.Cmp(high) <= 0 {
			return ir.Match{Low: p.value, High: high}
		}
		p.pos.Fail("this range is empty")
	case key.Kind == ir.Exact && plain && p.value != nil,
		key.Kind == ir.Optional && plain,
		key.Kind == ir.Ternary && p.high == nil,
		key.Kind == ir.LPM && p.high == nil && isPrefix(p.ternary(width).Mask, width):
		return ir.Match{Pattern: p.ternary(width)}
	}
	p.pos.Fail("this cannot be matched by a key of kind %s", key.Kind)
	return ir.Match{}
}

func isPrefix(mask *big.Int, width int) bool {
	rest := new(big.Int).Xor(mask, ir.Ones(width))
	return rest.Cmp(ir.Ones(rest.BitLen())) == 0
}
