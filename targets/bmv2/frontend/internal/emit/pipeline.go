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
