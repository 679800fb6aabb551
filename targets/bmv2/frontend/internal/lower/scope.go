package lower

import (
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// An entity is what a name can stand for: a value, *dataType, *routine,
// *externFunction, *extern, *table, *block, *instance or ir.MatchKind.
type entity any

// scope holds the names that one block declares.
type scope struct {
	outer   closure
	symbols map[string]symbol
	path    string // what the control plane puts before the names declared here
}

type symbol struct {
	entity entity
	order  int
}

// closure is a scope as it was at some declaration. What came later stays
// unseen, so nothing can refer to itself and inlining ends.
type closure struct {
	scope   *scope
	visible int
}

func (s *scope) close() closure {
	if len(s.symbols) == 0 && !s.isGlobal() && s.path == s.outer.scope.path {
		return s.outer // so that a long else-if does not slow every lookup
	}
	return closure{s, len(s.symbols)}
}

func (c closure) open() *scope {
	inner := &scope{outer: c, symbols: map[string]symbol{}}
	if c.scope != nil {
		inner.path = c.scope.path
	}
	return inner
}

func (s *scope) isGlobal() bool { return s.outer.scope == nil }

// within runs lower in a new scope inside c.
func (l *lowerer) within(c closure, lower func()) {
	outer := l.scope
	l.scope = c.open()
	lower()
	l.scope = outer
}

func (l *lowerer) define(name grammar.INameContext, e entity) {
	if _, taken := l.scope.symbols[textOf(name)]; taken {
		syntax.Pos(name).Fail("%s is already declared", textOf(name))
	}
	l.scope.symbols[textOf(name)] = symbol{e, len(l.scope.symbols)}
}

// find returns nil for an unknown name. A global lookup is one with a leading dot.
func (l *lowerer) find(name string, global bool) entity {
	for c := l.scope.close(); c.scope != nil; c = c.scope.outer {
		if s, ok := c.scope.symbols[name]; ok && s.order < c.visible && (!global || c.scope.isGlobal()) {
			return s.entity
		}
	}
	return nil
}

// fromCore returns a declaration of core.p4 that the program has to have included.
func (l *lowerer) fromCore(name string) entity {
	e := l.find(name, true)
	if t, ok := e.(*dataType); ok && t.isBuiltin(name) {
		return t
	}
	if r, ok := e.(*routine); ok && syntax.IsBuiltin(r.Pos) {
		return r
	}
	l.pos.Refuse("a program without the %s of the built-in core.p4", name)
	return nil
}

// named returns what t stands for if it is just a name, and nil otherwise.
func (l *lowerer) named(t grammar.ITermContext) entity {
	name, ok := t.(*grammar.NameTermContext)
	if !ok {
		return nil
	}
	if name.Name() == nil {
		return l.errors
	}
	e := l.find(textOf(name.Name()), name.GetGlobal() != nil)
	if e == nil {
		syntax.Pos(t).Fail("%s is not declared", textOf(name.Name()))
	}
	return e
}

func textOf(name grammar.INameContext) string { return name.GetStart().GetText() }

// termOf returns the term that e consists of, without parentheses, or nil.
func termOf(e grammar.IExprContext) grammar.ITermContext {
	if e, ok := unparen(e).(*grammar.TermExprContext); ok {
		return e.Term()
	}
	return nil
}

func unparen(e grammar.IExprContext) grammar.IExprContext {
	if t, ok := e.(*grammar.TermExprContext); ok {
		if paren, ok := t.Term().(*grammar.ParenTermContext); ok {
			return unparen(paren.Expr())
		}
	}
	return e
}

func isDontCare(e grammar.IExprContext) bool {
	literal, ok := termOf(e).(*grammar.LiteralTermContext)
	return ok && literal.GetText() == "_"
}
