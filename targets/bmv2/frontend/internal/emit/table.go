package emit

import (
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// matchTypes is ordered so that a table has the type of its highest key.
var matchTypes = []bmjson.MatchType{bmjson.Exact, bmjson.LPM, bmjson.Ternary, bmjson.Range}

func matchType(kind ir.MatchKind) bmjson.MatchType {
	if kind == ir.Optional {
		return bmjson.Ternary
	}
	return bmjson.MatchType(kind)
}

// table returns all of a table but its successors, and adds its actions to the program.
func (e *emitter) table(t *ir.Table) bmjson.Table {
	out := bmjson.Table{
		Name: t.Name, ID: len(e.tables), Type: "simple", MatchType: bmjson.Exact,
		MaxSize: max(t.Size, len(t.Entries)), WithCounters: t.Counter != nil, SupportTimeout: t.Timeout,
	}
	e.tables = append(e.tables, t)
	for _, key := range t.Keys {
		kind := matchType(key.Kind)
		out.Key = append(out.Key, bmjson.Key{MatchType: kind, Name: key.Name, Target: ref(key.Field)})
		if slices.Index(matchTypes, kind) > slices.Index(matchTypes, out.MatchType) {
			out.MatchType = kind
		}
	}
	ids := map[*ir.Action]int{}
	for _, action := range t.Actions {
		ids[action] = e.action(action.Name, action.Params, action.Body)
		out.Actions, out.ActionIDs = append(out.Actions, action.Name), append(out.ActionIDs, ids[action])
	}
	out.Default = &bmjson.DefaultEntry{
		ActionID: ids[t.Default.Action], Data: actionData(t.Default),
		ActionConst: t.ConstDefault, EntryConst: t.ConstDefault,
	}
	if t.Entries != nil {
		out.Entries = []bmjson.Entry{}
	}
	for _, entry := range t.Entries {
		action := bmjson.ActionEntry{ActionID: ids[entry.Action], Data: actionData(entry.Invocation)}
		out.Entries = append(out.Entries, bmjson.Entry{Match: matches(t.Keys, entry.Matches), Action: action, Priority: entry.Priority})
	}
	return out
}

func actionData(call ir.Invocation) (data []string) {
	for i, arg := range call.Args {
		data = append(data, bmjson.Hex(arg, call.Action.Params[i].Width))
	}
	return data
}

func matches(keys []ir.Key, matches []ir.Match) (out []bmjson.Match) {
	for i, m := range matches {
		width := keys[i].Field.Width
		match := bmjson.Match{MatchType: matchType(keys[i].Kind)}
		if match.MatchType == bmjson.Range {
			match.Start, match.End = bmjson.Hex(m.Low, width), bmjson.Hex(m.High, width)
		} else {
			match.Key = bmjson.Hex(m.Value, width)
		}
		if match.MatchType == bmjson.Ternary {
			match.Mask = bmjson.Hex(m.Mask, width)
		} else if match.MatchType == bmjson.LPM && m.Mask.Sign() != 0 {
			match.PrefixLength = width - int(m.Mask.TrailingZeroBits())
		}
		out = append(out, match)
	}
	return out
}
