package v1model

import (
	"math"
	"math/big"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// loadTable loads a table. link returns the node with a given name.
func (l *loader) loadTable(source bmjson.Table, link func(bmjson.Optional) *node) *table {
	switch {
	case source.Type != "simple":
		l.lacks("table type %q", source.Type)
	case source.SupportTimeout:
		l.lacks("idle timeout")
	}
	t := &table{capacity: source.MaxSize, byPrefix: source.MatchType == bmjson.LPM}
	t.entries.byMask = map[string]*maskGroup{}
	l.loadKey(t, source.Key)
	l.loadChoices(t, source, link)
	if d := source.Default; d != nil {
		t.builtinDefault = l.builtinAction(d.ActionID, d.Data)
		l.check(t.SetDefault(t.builtinDefault))
		t.constDefault = d.ActionConst || d.EntryConst
	}
	if source.Entries != nil {
		l.loadEntries(t, source)
	}
	return t
}

func (l *loader) check(err error) {
	if err != nil {
		l.refuse("%v", err)
	}
}

func (l *loader) loadKey(t *table, key []bmjson.Key) {
	for _, source := range key {
		f := l.namedField(source.Target)
		k := keyField{words: f.fixed(), width: f.width, isRange: source.MatchType == bmjson.Range}
		switch kind := source.MatchType; {
		case f.varbit:
			l.lacks("a varbit in a key")
		case kind != bmjson.Exact && kind != bmjson.LPM && kind != bmjson.Ternary && kind != bmjson.Range:
			l.lacks("match type %q", kind)
		case source.Mask != "":
			k.mask = l.hexBytes(string(source.Mask), k.size())
		}
		t.key, t.keySize = append(t.key, k), t.keySize+k.size()
		l.checkInput(8 * t.keySize)
	}
	if t.keySize > len(l.masked) {
		l.masked = make([]byte, t.keySize)
	}
}

func (l *loader) loadChoices(t *table, source bmjson.Table, link func(bmjson.Optional) *node) {
	_, byHit := source.Next[bmjson.NextOnHit]
	afterMiss := link(source.DefaultNext)
	if byHit {
		t.onHit = link(source.Next[bmjson.NextOnHit])
		t.onMiss = link(find(l, source.Next, "successor for", bmjson.NextOnMiss))
		afterMiss = t.onMiss
	}
	t.fallback.Store(&call{run: func() {}, next: afterMiss})
	t.choices = map[string]*choice{}
	for _, id := range source.ActionIDs {
		c := &choice{action: find(l, l.actions, "action", id)}
		if !byHit {
			c.next = link(find(l, source.Next, "successor for", c.name))
		}
		t.choices[c.name] = c
	}
}

func (l *loader) builtinAction(id int, data []string) p4rtserver.Action {
	a := find(l, l.actions, "action", id)
	if len(data) != len(a.params) {
		l.refuse("action %s takes %d arguments, not %d", a.name, len(a.params), len(data))
	}
	out := p4rtserver.Action{Name: a.name}
	for i, digits := range data {
		v, width := l.hex(digits), a.params[i].width
		if v.Sign() < 0 || v.BitLen() > width {
			l.lacks("argument %.40s for a parameter of %d bits", digits, width)
		}
		l.scratch(wordsFor(width)) // a short argument may fill a wide parameter
		out.Args = append(out.Args, fieldBytes(v, width))
	}
	return out
}

func fieldBytes(v *big.Int, width int) []byte { return v.FillBytes(make([]byte, (width+7)/8)) }

func (l *loader) loadEntries(t *table, source bmjson.Table) {
	t.capacity, t.constant = len(source.Entries), []*p4rtserver.Entry{}
	for _, from := range source.Entries {
		if len(from.Match) != len(t.key) {
			l.refuse("an entry has %d key fields, not %d", len(from.Match), len(t.key))
		}
		e := &p4rtserver.Entry{Action: l.builtinAction(from.Action.ActionID, from.Action.Data)}
		for i, m := range from.Match {
			e.Key = append(e.Key, l.builtinMatch(m, source.Key[i].MatchType, t.key[i].width))
		}
		if source.MatchType == bmjson.Ternary || source.MatchType == bmjson.Range {
			e.Priority = math.MaxInt32 - int32(from.Priority)
		}
		if source.WithCounters {
			e.Counter = new(p4rtserver.Counter)
		}
		l.check(t.put(e))
		if t.constant = append(t.constant, e); t.entries.size != len(t.constant) {
			l.refuse("an entry is repeated")
		}
	}
}

func (l *loader) builtinMatch(m bmjson.Match, kind bmjson.MatchType, width int) p4rtserver.Match {
	size := (width + 7) / 8
	if m.MatchType != kind {
		l.refuse("an entry has a match of type %q for a key of type %q", m.MatchType, kind)
	}
	if kind == bmjson.Range {
		return p4rtserver.Match{Value: l.hexBytes(m.Start, size), High: l.hexBytes(m.End, size)}
	}
	out := p4rtserver.Match{Value: l.hexBytes(m.Key, size), Mask: fieldBytes(allOnes(width), width)}
	switch kind {
	case bmjson.LPM:
		out.Mask = p4rtserver.PrefixMask(size, m.PrefixLength)
	case bmjson.Ternary:
		out.Mask = l.hexBytes(m.Mask, size)
	}
	applyMask(out.Value, out.Value, out.Mask)
	return out
}
