package emit

import (
	"cmp"
	"fmt"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// machine builds the parser, cutting states wherever their statements branch.
type machine struct {
	*emitter
	stateNames ir.Namer
	paths      map[*ir.State]*path
	pending    []*path
	queued     map[*path]bool
}

func (e *emitter) parser(body []ir.Stmt) {
	m := machine{emitter: e, stateNames: ir.Namer{}, paths: map[*ir.State]*path{}, queued: map[*path]bool{}}
	start := through(body, nil, nil)
	if call, ok := body[0].(*ir.Subparser); ok && len(body) == 1 {
		start = m.call(call, nil)
	}
	parser := bmjson.Parser{Name: "parser", InitState: string(m.target(start))}
	for id := 0; id < len(m.pending); id++ {
		state := m.state(m.pending[id])
		state.ID = id
		parser.States = append(parser.States, state)
	}
	e.out.Parsers = []bmjson.Parser{parser}
}

// target returns the name of the state at which p begins, and queues that state.
func (m *machine) target(p *path) bmjson.Optional {
	if p == nil {
		return ""
	}
	if !m.queued[p] {
		m.queued[p], m.pending = true, append(m.pending, p)
		p.name = m.stateNames.Fresh(cmp.Or(p.name, "step"))
	}
	return bmjson.Optional(p.name)
}

func (m *machine) pathOf(state *ir.State) *path {
	p, known := m.paths[state]
	if !known && state != nil {
		p = &path{body: state.Body, name: state.Name}
		m.paths[state] = p
	}
	return p
}

// call returns the path into a parser that goes on with rest when it accepts.
func (m *machine) call(s *ir.Subparser, rest *path) *path {
	m.paths[s.Accept] = rest
	return m.pathOf(s.Start)
}

func (m *machine) state(p *path) bmjson.ParseState {
	state := bmjson.ParseState{Name: p.name}
	otherwise := p.next
	for i, s := range p.body {
		if op, ok := m.operation(s); ok {
			state.Ops = append(state.Ops, op)
			continue
		}
		otherwise = m.branch(&state, s, p.after(i+1), p.leave)
		break
	}
	state.Transitions = append(state.Transitions, bmjson.Transition{Type: "default", Next: m.target(otherwise)})
	return state
}

// branch ends a state with s, and returns where its default transition goes.
func (m *machine) branch(state *bmjson.ParseState, s ir.Stmt, rest, leave *path) *path {
	switch s := s.(type) {
	case *ir.If:
		state.Key = []bmjson.Operand{number(s.Cond)}
		state.Transitions = []bmjson.Transition{
			{Type: "hexstr", Value: "0x01", Next: m.target(through(s.Then, rest, leave))},
		}
		return through(s.Else, rest, leave)
	case *ir.Block:
		return through(s.Body, rest, rest)
	case *ir.Subparser:
		return m.call(s, rest)
	case *ir.Select:
		for _, key := range s.Keys {
			state.Key = append(state.Key, number(key))
		}
		for _, c := range s.Cases {
			state.Transitions = append(state.Transitions, transition(s.Keys, c.Patterns, m.target(m.pathOf(c.Next))))
		}
		return m.pathOf(s.Default)
	}
	return leave
}

// transition strings the keys' patterns together, each padded to whole bytes.
func transition(keys []*ir.Field, patterns []ir.Pattern, next bmjson.Optional) bmjson.Transition {
	var value, mask []byte
	exact := true
	for i, p := range patterns {
		size := (keys[i].Width + 7) / 8
		value = append(value, p.Value.FillBytes(make([]byte, size))...)
		mask = append(mask, p.Mask.FillBytes(make([]byte, size))...)
		exact = exact && p.Mask.Cmp(ir.Ones(keys[i].Width)) == 0
	}
	t := bmjson.Transition{Type: "hexstr", Value: bmjson.Optional(fmt.Sprintf("%#x", value)), Next: next}
	if !exact {
		t.Mask = bmjson.Optional(fmt.Sprintf("%#x", mask))
	}
	return t
}

// operation translates a statement that does not branch.
func (m *machine) operation(s ir.Stmt) (bmjson.ParserOp, bool) {
	op := func(name string, params ...bmjson.Operand) (bmjson.ParserOp, bool) {
		return bmjson.ParserOp{Op: name, Params: params}, true
	}
	switch s := s.(type) {
	case *ir.Assign:
		return op("set", number(s.Field), number(s.Value))
	case *ir.Lookahead:
		return op("set", number(s.Field), bmjson.Operand{Kind: bmjson.KindLookahead, Width: s.Field.Width})
	case *ir.Advance:
		return op("advance", number(s.Bits))
	case *ir.Verify:
		return op("verify", condition(s.Cond), number(s.Error))
	case *ir.Extract:
		if s.Length != nil {
			return op("extract_VL", extractInto(s), number(s.Length))
		}
		return op("extract", extractInto(s))
	case *ir.Call:
		call := m.primitive(s)
		return bmjson.ParserOp{Op: "primitive", Call: &call}, true
	}
	return bmjson.ParserOp{}, false
}

func extractInto(s *ir.Extract) bmjson.Operand {
	if s.Stack != nil {
		return bmjson.Named(bmjson.KindExtractStack, s.Stack.Name)
	}
	return bmjson.Named(bmjson.KindExtractHeader, s.Header.Name)
}
