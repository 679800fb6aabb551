package emit

import (
	"maps"
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// graph builds a pipeline. BMv2 pays for each table that a packet meets, so
// all the code between two of the program's tables becomes one action.
type graph struct {
	*emitter
	out     bmjson.Pipeline
	pending []*path
	targets map[*path]bmjson.Optional
	escapes map[ir.Stmt]escape
}

// escape says why a statement cannot be part of an action.
type escape struct{ looksUp, leaves bool }

func (e *emitter) pipeline(name string, body []ir.Stmt) {
	g := graph{emitter: e, targets: map[*path]bmjson.Optional{}, escapes: map[ir.Stmt]escape{}}
	g.out = bmjson.Pipeline{Name: name, ID: len(e.out.Pipelines)}
	g.out.Init = g.target(through(body, nil, nil))
	for i := 0; i < len(g.pending); i++ {
		g.node(g.pending[i])
	}
	e.out.Pipelines = append(e.out.Pipelines, g.out)
}

func (g *graph) escape(s ir.Stmt) escape {
	found, known := g.escapes[s]
	if known {
		return found
	}
	switch s := s.(type) {
	case *ir.Lookup:
		return escape{looksUp: true}
	case *ir.Leave:
		return escape{leaves: true}
	case *ir.Block:
		found.looksUp = slices.ContainsFunc(s.Body, func(s ir.Stmt) bool { return g.escape(s).looksUp })
	case *ir.If:
		for _, inner := range slices.Concat(s.Then, s.Else) {
			e := g.escape(inner)
			found = escape{found.looksUp || e.looksUp, found.leaves || e.leaves}
		}
	default:
		return found
	}
	g.escapes[s] = found
	return found
}

// inAction returns how many statements at the start of body fit in one action.
func (g *graph) inAction(body []ir.Stmt) int {
	for i, s := range body {
		if _, exits := s.(*ir.Exit); exits || g.escape(s) != (escape{}) {
			return i
		}
	}
	return len(body)
}

// target returns the name of the node at which p begins, and queues that node.
func (g *graph) target(p *path) bmjson.Optional {
	if p == nil {
		return ""
	}
	name, known := g.targets[p]
	if !known {
		name = g.newTarget(p)
		g.targets[p] = name
	}
	return name
}

func (g *graph) newTarget(p *path) bmjson.Optional {
	if g.inAction(p.body[:1]) == 1 {
		p.name = g.names.Fresh(g.out.Name + "_code")
	} else {
		switch s := p.body[0].(type) {
		case *ir.Exit:
			return ""
		case *ir.Leave:
			return g.target(p.leave)
		case *ir.Block:
			rest := p.after(1)
			return g.target(through(s.Body, rest, rest))
		case *ir.Lookup:
			p.name = s.Table.Name
		default:
			p.name = g.names.Fresh(g.out.Name + "_if")
		}
	}
	g.pending = append(g.pending, p)
	return bmjson.Optional(p.name)
}

func (g *graph) node(p *path) {
	if n := g.inAction(p.body); n > 0 {
		action := &ir.Action{Object: ir.Object{Name: p.name}, Body: p.body[:n]}
		g.lookup(&ir.Lookup{Table: &ir.Table{
			Object: ir.Object{Name: p.name, Hidden: true}, Size: 1,
			Actions: []*ir.Action{action}, Default: ir.Invocation{Action: action}, ConstDefault: true,
		}}, p.after(n), p.leave)
		return
	}
	rest := p.after(1)
	switch s := p.body[0].(type) {
	case *ir.Lookup:
		g.lookup(s, rest, p.leave)
	case *ir.If:
		g.out.Conditionals = append(g.out.Conditionals, bmjson.Conditional{
			Name: p.name, ID: g.conditionals, Expression: condition(s.Cond),
			TrueNext: g.target(through(s.Then, rest, p.leave)), FalseNext: g.target(through(s.Else, rest, p.leave)),
		})
		g.conditionals++
	}
}

func (g *graph) lookup(s *ir.Lookup, rest, leave *path) {
	// The ways out are the actions, unless a branch asks about a hit.
	ways := map[string]*path{}
	for _, action := range s.Table.Actions {
		ways[action.Name] = rest
	}
	if len(s.Branches) > 0 && (s.Branches[0].Hit || s.Branches[0].Miss) {
		ways = map[string]*path{bmjson.NextOnHit: rest, bmjson.NextOnMiss: rest}
	}
	for _, branch := range s.Branches {
		body := through(branch.Body, rest, leave)
		for _, action := range branch.Actions {
			ways[action.Name] = body
		}
		if branch.Hit {
			ways[bmjson.NextOnHit] = body
		} else if branch.Miss {
			ways[bmjson.NextOnMiss] = body
		}
	}
	table := g.table(s.Table)
	table.Next = map[string]bmjson.Optional{}
	for _, way := range slices.Sorted(maps.Keys(ways)) {
		table.Next[way] = g.target(ways[way])
	}
	table.DefaultNext = table.Next[s.Table.Default.Action.Name]
	g.out.Tables = append(g.out.Tables, table)
}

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
		out.Entries = append(out.Entries, bmjson.Entry{
			Match: matches(t.Keys, entry.Matches), Action: action, Priority: entry.Priority,
		})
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
