package v1model

import "github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"

// A node is a step of a control: a table, a branch or a call. The node that
// ends a control has no step.
type node struct {
	name string
	step func() *node

	successors   []*node
	predecessors int
}

func (m *machine) run(n *node) {
	for m.exited = false; n.step != nil && !m.exited; {
		n = n.step()
	}
}

func (l *loader) loadControls() {
	l.tables = map[string]*table{}
	controls := index(l, l.source.Pipelines, "pipeline", l.loadControl)
	l.where = "program"
	l.ingress, l.egress = find(l, controls, "pipeline", "ingress"), find(l, controls, "pipeline", "egress")
}

// A graph is the nodes of one control, while it is loaded.
type graph struct {
	*loader
	nodes   map[string]*node
	ordered []*node
	end     *node
}

func (l *loader) loadControl(p bmjson.Pipeline) (string, *node) {
	l.where = "pipeline " + p.Name
	g := &graph{loader: l, end: &node{}}
	for _, t := range p.Tables {
		g.ordered = append(g.ordered, &node{name: t.Name})
	}
	for _, c := range p.Conditionals {
		g.ordered = append(g.ordered, &node{name: c.Name})
	}
	for _, c := range p.ActionCalls {
		g.ordered = append(g.ordered, &node{name: c.Name})
	}
	g.nodes = index(l, g.ordered, "node", func(n *node) (string, *node) { return n.name, n })
	first := g.node(p.Init)

	for _, t := range p.Tables {
		g.loadApply(t)
	}
	for _, c := range p.Conditionals {
		g.loadBranch(c)
	}
	for _, c := range p.ActionCalls {
		g.loadCall(c)
	}
	l.where = "pipeline " + p.Name
	g.refuseLoops()
	return p.Name, first
}

func (g *graph) node(name bmjson.Optional) *node {
	if name == "" {
		return g.end
	}
	return find(g.loader, g.nodes, "table or conditional", string(name))
}

// open starts on a node. link finds a successor and records the edge.
func (g *graph) open(kind, name string) (n *node, link func(bmjson.Optional) *node) {
	g.where, n = kind+" "+name, g.nodes[name]
	return n, func(name bmjson.Optional) *node {
		next := g.node(name)
		n.successors = append(n.successors, next)
		next.predecessors++
		return next
	}
}

func (g *graph) loadApply(source bmjson.Table) {
	n, link := g.open("table", source.Name)
	if g.tables[source.Name] != nil {
		g.refuse("it is declared twice")
	}
	m, t := g.machine, g.loadTable(source, link)
	g.tables[source.Name] = t
	n.step = func() *node { return m.apply(t) }
}

func (g *graph) loadBranch(c bmjson.Conditional) {
	n, link := g.open("conditional", c.Name)
	holds, then, otherwise := g.condition(&c.Expression), link(c.TrueNext), link(c.FalseNext)
	n.step = func() *node {
		if holds() {
			return then
		}
		return otherwise
	}
}

func (g *graph) loadCall(c bmjson.ActionCall) {
	n, link := g.open("action call", c.Name)
	a, next := find(g.loader, g.actions, "action", c.ActionID), link(c.Next)
	if len(a.params) > 0 {
		g.refuse("action %s has parameters", a.name)
	}
	n.step = func() *node { a.run(); return next }
}

// refuseLoops sorts the nodes topologically, and refuses if some are left over.
func (g *graph) refuseLoops() {
	var ready []*node
	for _, n := range g.ordered {
		if n.predecessors == 0 {
			ready = append(ready, n)
		}
	}
	for i := 0; i < len(ready); i++ {
		for _, next := range ready[i].successors {
			if next.predecessors--; next.predecessors == 0 {
				ready = append(ready, next)
			}
		}
	}
	for _, n := range g.ordered {
		if n.predecessors > 0 {
			g.refuse("a loop leads to %q", n.name)
		}
	}
}
