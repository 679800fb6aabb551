package lower

import (
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// applyParser lowers a parser's states. Each application has its own.
func (l *lowerer) applyParser(b *block, declarations []grammar.IDeclarationContext) {
	states := map[string]*ir.State{"accept": {Name: "accept"}, "reject": nil}
	var defs []*grammar.StateDefContext
	for _, d := range declarations {
		if def, ok := d.Definition().(*grammar.StateDefContext); ok {
			name := textOf(def.Name())
			if _, taken := states[name]; taken {
				syntax.Pos(def).Fail("the state %s is already declared", name)
			}
			states[name], defs = &ir.State{Name: name}, append(defs, def)
		}
	}
	if states["start"] == nil {
		syntax.Pos(b.def).Fail("the parser %s has no state named start", b.name())
	}
	for _, def := range defs {
		states[textOf(def.Name())].Body = l.capture(func() {
			l.within(l.scope.close(), func() {
				for _, s := range def.AllStatement() {
					l.statement(s)
				}
				l.emit(l.transition(def, states))
			})
		})
	}
	l.emit(&ir.Subparser{Start: states["start"], Accept: states["accept"]})
}

func (l *lowerer) transition(from *grammar.StateDefContext, states map[string]*ir.State) *ir.Select {
	t := from.Transition()
	if t == nil {
		l.warn(syntax.Pos(from), "a state without a transition rejects, which BMv2 treats as accept")
		return &ir.Select{}
	}
	l.pos = syntax.Pos(t)
	if t.Name() != nil {
		return &ir.Select{Default: l.state(t.Name(), states)}
	}
	s := &ir.Select{} // when no case matches, p4c sets no error.NoMatch either
	types := l.selectKeys(s, t.Arguments().AllArgument())
	reachable := true
	for _, c := range t.AllSelectCase() {
		patterns, next := l.keyset(c.Keyset(), types), l.state(c.Name(), states)
		switch {
		case !reachable:
			l.warn(syntax.Pos(c), "this case follows the default")
		case slices.ContainsFunc(patterns, func(p pattern) bool { return p.value != nil }):
			l.addCases(s, patterns, next)
		default:
			s.Default, reachable = next, false
		}
	}
	return s
}

func (l *lowerer) state(name grammar.INameContext, states map[string]*ir.State) *ir.State {
	state, ok := states[textOf(name)]
	if !ok {
		syntax.Pos(name).Fail("the state %s is not declared", textOf(name))
	}
	if state == nil {
		l.warn(syntax.Pos(name), "BMv2 treats reject as accept; use verify to set parser_error")
	}
	return state
}

func (l *lowerer) selectKeys(s *ir.Select, args []grammar.IArgumentContext) (types []*dataType) {
	keys, _ := l.inOrder(len(args), func(i int) value { return l.expr(args[i].Expr()) })
	for i, key := range keys {
		if !key.typ.isScalar() || args[i].Name() != nil {
			syntax.Pos(args[i]).Refuse("selecting on %s", key.typ)
		}
		types = append(types, key.typ)
		s.Keys = append(s.Keys, l.inField(key))
	}
	return types
}

// addCases adds every combination of the blocks that cover the patterns.
func (l *lowerer) addCases(s *ir.Select, patterns []pattern, next *ir.State) {
	combinations := [][]ir.Pattern{nil}
	width := 0
	for i, p := range patterns {
		blocks := p.cover(s.Keys[i].Width)
		width += s.Keys[i].Width
		l.spend(len(combinations) * len(blocks) * (4 + i + width/32))
		var longer [][]ir.Pattern
		for _, combination := range combinations {
			for _, block := range blocks {
				longer = append(longer, append(slices.Clip(combination), block))
			}
		}
		combinations = longer
	}
	for _, combination := range combinations {
		s.Cases = append(s.Cases, ir.SelectCase{Patterns: combination, Next: next})
	}
}
