package v1model

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

type action struct {
	name     string
	params   []slot
	argWords int
	run      func() // takes its arguments from machine.args
}

// An instruction runs a primitive, or jumps to target if taken holds.
type instruction struct {
	run    func()
	taken  func() bool
	target int
}

func (l *loader) loadAction(source bmjson.Action) (int, *action) {
	l.where = "action " + source.Name
	a := &action{name: source.Name}
	for _, p := range source.Params {
		l.checkWidth(p.Width)
		a.params = append(a.params, slot{offset: a.argWords, width: p.Width})
		a.argWords += wordsFor(p.Width)
		l.checkInput(64 * a.argWords)
	}
	l.params = a.params
	code := make([]instruction, len(source.Primitives))
	for i, p := range source.Primitives {
		if l.where = "action " + source.Name; p.Source != nil {
			l.where = fmt.Sprintf("%s:%d: %s", p.Source.Filename, p.Source.Line, l.where)
		}
		code[i] = l.instruction(p)
	}
	l.params = nil
	a.run = l.sequence("action "+source.Name, code)
	return source.ID, a
}

func (l *loader) instruction(p bmjson.Primitive) instruction {
	switch p.Op {
	case "_jump":
		return instruction{taken: func() bool { return true }, target: l.small(l.operands(p, 1)[0])}
	case "_jump_if_zero":
		args := l.operands(p, 2)
		return instruction{taken: not(l.nonzero(l.number(args[0]))), target: l.small(args[1])}
	}
	return instruction{run: l.primitive(p)}
}

// small returns a constant that is an id or a position.
func (l *loader) small(o *bmjson.Operand) int {
	v, ok := l.number(o).small()
	if !ok {
		l.lacks("%s, as an id or a jump target,", describe(o))
	}
	return v
}

// operands returns the parameters of a primitive that takes n.
func (l *loader) operands(p bmjson.Primitive, n int) []*bmjson.Operand {
	if len(p.Params) != n {
		l.refuse("%s takes %d parameters, not %d", p.Op, n, len(p.Params))
	}
	args := make([]*bmjson.Operand, n)
	for i := range args {
		args[i] = &p.Params[i]
	}
	return args
}

func (m *machine) sequence(where string, code []instruction) func() {
	if !slices.ContainsFunc(code, func(in instruction) bool { return in.run == nil }) {
		if len(code) == 1 {
			return code[0].run
		}
		return func() {
			for i := range code {
				code[i].run()
			}
		}
	}
	return func() {
		for i := 0; i < len(code); {
			in := &code[i]
			switch {
			case in.run != nil:
				in.run()
				i++
			case !in.taken():
				i++
			case in.target > i || m.spend(where, i-in.target+1):
				i = in.target
			default:
				return
			}
		}
	}
}
