package lower

import (
	"slices"

	"github.com/antlr4-go/antlr/v4"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

// A trial lowers a definition that the program may never use, for its faults alone.
type trial struct {
	definition antlr.Tree // as in lowerer.used
	run        func()
}

// checkUnused reports what is wrong in unused code, as p4c would. What is only
// unsupported there does no harm.
func (l *lowerer) checkUnused() {
	l.scalars, l.inTrial = &ir.Header{}, true
	for i := 0; i < len(l.trials); i++ { // a control's trial adds those of its actions
		t := l.trials[i]
		if l.used[t.definition] {
			continue
		}
		l.used[t.definition] = true
		l.stage, l.frame, l.out, l.depth = ingress, &frame{kind: controlFrame}, nil, 0
		l.published = map[publicName]entity{}
		if fault := diag.Catch(t.run); fault != nil && !fault.Unsupported {
			panic(fault)
		}
	}
}

func (l *lowerer) tryRoutine(r *routine) {
	l.trials = append(l.trials, trial{r.body, func() {
		l.pos = r.Pos
		l.callRoutine(r, l.placeholders(r.parameters, r.kind == actionFrame))
	}})
}

func (l *lowerer) tryTable(t *table) {
	l.trials = append(l.trials, trial{t.def, func() { l.lookup(t.Pos, t) }})
}

func (l *lowerer) tryBlock(b *block) {
	if b.def.GetOpen() == nil || b.def.GetSettings() != nil {
		return
	}
	l.trials = append(l.trials, trial{b.def, func() {
		l.pos = syntax.Pos(b.def)
		in := l.instantiateBlock(b, b.name(), nil)
		if b.kind == "parser" {
			l.stage = parsing
		}
		l.inline(&frame{kind: in.frameKind()}, in.closure, l.placeholders(in.parameters, false),
			func() { l.blockBody(in) })
	}})
}

// placeholders makes up arguments. Outside an action, a parameter without a
// direction is a constant, which cannot be made up.
func (l *lowerer) placeholders(parameters []parameter, isAction bool) (args []argument) {
	if !isAction && slices.ContainsFunc(parameters,
		func(p parameter) bool { return p.direction == directionless && p.typ.kind != externKind }) {
		l.pos.Refuse("a trial without the constants")
	}
	for _, p := range parameters {
		arg := argument{parameter: p, pos: l.pos}
		if p.typ.kind == externKind {
			arg.object = &extern{typ: p.typ, counter: &ir.Counter{Direct: p.typ.isBuiltin("direct_counter")}}
		} else if arg.value = l.temporary(p.typ); p.direction.writes() {
			arg.target = arg.value
		}
		args = append(args, arg)
	}
	return args
}
