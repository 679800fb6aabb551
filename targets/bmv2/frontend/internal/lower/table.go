package lower

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

const defaultTableSize = 1024

// table is a declared table. It is lowered where it is applied.
type table struct {
	ir.Object
	def     *grammar.TableDefContext
	closure closure
}

// appliedTable is a lookup that has yet to get its branches and be emitted.
type appliedTable struct {
	*ir.Lookup
	keyTypes []*dataType
	actions  map[*routine]listedAction
}

// listedAction is an element of a table's list of actions.
type listedAction struct {
	*ir.Action
	routine *routine
	bound   []argument // for the parameters that have a direction
}

// lookup emits what computes t's keys, and lowers the rest of t.
func (l *lowerer) lookup(pos diag.Pos, t *table) appliedTable {
	if l.frame.kind != controlFrame {
		pos.Refuse("applying a table inside an action, or in an argument that a table binds")
	}
	if l.publish("table", t.Object, t.def) {
		pos.Refuse("applying the table %s in more than one place", t.Name)
	}
	l.used[t.def] = true
	l.program.TableNames = append(l.program.TableNames, t.Name)
	applied := appliedTable{
		Lookup:  &ir.Lookup{Table: &ir.Table{Object: t.Object, Size: defaultTableSize}},
		actions: map[*routine]listedAction{},
	}
	l.within(t.closure, func() { l.properties(&applied, t) })
	l.pos = pos
	return applied
}

func (l *lowerer) properties(applied *appliedTable, t *table) {
	var entries *grammar.EntriesPropertyContext
	var defaultAction *grammar.ValuePropertyContext
	seen := map[string]bool{}
	for _, property := range t.def.AllProperty() {
		l.pos = syntax.Pos(property)
		name := property.GetStart().GetText()
		switch p := property.(type) {
		case *grammar.KeyPropertyContext:
			l.keys(applied, p.AllKeyElement())
		case *grammar.ActionsPropertyContext:
			for _, ref := range p.AllActionRef() {
				l.listAction(applied, ref)
			}
		case *grammar.EntriesPropertyContext:
			name, entries = "entries", p
		case *grammar.ValuePropertyContext:
			if name = p.IDENTIFIER().GetText(); name == "default_action" {
				defaultAction = p
			} else {
				l.setting(applied.Table, name, p.Expr())
			}
		}
		if seen[name] {
			syntax.Pos(property).Fail("the table already has the property %s", name)
		}
		seen[name] = true
	}
	if l.pos = t.Pos; !seen["actions"] {
		l.pos.Fail("the table %s has no list of actions", t.Name)
	}
	l.defaultAction(applied, defaultAction)
	if entries != nil {
		l.entries(applied, entries)
	}
}

func (l *lowerer) setting(t *ir.Table, name string, e grammar.IExprContext) {
	switch name {
	case "size":
		t.Size = l.size(e, 1, math.MaxInt32)
	case "support_timeout":
		t.Timeout = l.constant(e, boolType).number().Sign() != 0
	case "counters":
		object, _ := l.named(termOf(e)).(*extern)
		if object == nil || object.counter == nil || !object.counter.Direct {
			syntax.Pos(e).Refuse("counters that are not the name of a direct_counter")
		}
		if object.counter.Table != nil {
			syntax.Pos(e).Fail("%s already counts for %s", object.counter.Name, object.counter.Table.Name)
		}
		t.Counter, object.counter.Table = object.counter, t
	default:
		l.pos.Refuse("the table property %s", name)
	}
}

// splitCall takes apart "a" or "a(arguments)".
func splitCall(t grammar.ITermContext) (callee grammar.ITermContext, args []grammar.IArgumentContext) {
	if call, ok := t.(*grammar.CallTermContext); ok {
		return call.Term(), call.Arguments().AllArgument()
	}
	return t, nil
}

func (l *lowerer) listAction(applied *appliedTable, ref grammar.IActionRefContext) {
	l.pos = syntax.Pos(ref.Term())
	name, args := splitCall(ref.Term())
	r, _ := l.named(name).(*routine)
	if r == nil || r.kind != actionFrame {
		l.pos.Fail("%s is not an action", name.GetText())
	}
	notes := annotations(ref.AllAnnotation())
	action := l.addAction(applied, r, args)
	action.TableOnly, action.DefaultOnly = notes.has("tableonly"), notes.has("defaultonly")
	action.UseAnnotations = l.object(notes, "").Annotations
}

// addAction lowers an action for one table, which supplies its directionless parameters.
func (l *lowerer) addAction(applied *appliedTable, r *routine, args []grammar.IArgumentContext) *ir.Action {
	if applied.actions[r].Action != nil {
		l.pos.Fail("the table already lists %s", r.Name)
	}
	l.publish("action", r.Object, r.body)
	l.spend(32 + len(r.Name)/2 + len(applied.Table.Actions)/16)
	split := slices.IndexFunc(r.parameters, func(p parameter) bool { return p.direction == directionless })
	if split < 0 {
		split = len(r.parameters)
	}
	listed := listedAction{Action: &ir.Action{Object: r.Object}, routine: r}
	listed.Body = l.capture(func() {
		l.enter(&frame{kind: actionFrame}, func() { // the arguments are evaluated inside the action, too
			listed.bound = l.arguments(l.pos, r.Name, r.parameters[:split], args)
			all := slices.Clone(listed.bound)
			for _, p := range r.parameters[split:] {
				all = append(all, l.actionData(listed.Action, p))
			}
			l.callRoutine(r, all)
		})
	})
	applied.actions[r] = listed
	applied.Table.Actions = append(applied.Table.Actions, listed.Action)
	return listed.Action
}

// actionData adds a parameter that the control plane supplies.
func (l *lowerer) actionData(action *ir.Action, p parameter) argument {
	if p.direction != directionless {
		syntax.Pos(p.def).Fail("%s has a direction, so it must come before the parameters that have none", p.name)
	}
	if !p.typ.isScalar() {
		syntax.Pos(p.def).Refuse("action data of type %s", p.typ)
	}
	data := bitsOf(ir.Param(len(action.Params)), p.typ.width, 0, p.typ)
	action.Params = append(action.Params, ir.Member{
		Object: l.object(p.def.AllAnnotation(), p.name), Width: p.typ.width,
	})
	return argument{parameter: p, value: scalar(p.typ, data)}
}

// listed returns the element of the table's list that name refers to.
func (l *lowerer) listed(applied *appliedTable, pos diag.Pos, name grammar.ITermContext) listedAction {
	r, _ := l.named(name).(*routine)
	listed, ok := applied.actions[r]
	if !ok {
		pos.Fail("expected one of the actions of %s", applied.Table.Name)
	}
	return listed
}

// invocation reads an action with constant arguments, as in an entry.
func (l *lowerer) invocation(applied *appliedTable, pos diag.Pos, t grammar.ITermContext) ir.Invocation {
	name, args := splitCall(t)
	listed := l.listed(applied, pos, name)
	invocation := ir.Invocation{Action: listed.Action, Args: make([]*big.Int, len(listed.Params))}
	for _, arg := range match(pos, listed.Name, listed.routine.parameters, args) {
		l.spend(4)
		switch data := arg.index - len(listed.bound); {
		case data < 0:
			if source(arg.expr) != source(listed.bound[arg.index].expr) {
				arg.pos.Fail("the argument for %s must be the one in the list of actions", arg.name)
			}
		case arg.expr == nil:
			invocation.Args[data] = l.evaluate(&arg).unsigned().(*ir.Const).Value
		default:
			invocation.Args[data] = l.constant(arg.expr, arg.typ).unsigned().(*ir.Const).Value
		}
	}
	return invocation
}

// source returns the tokens of an expression that may be absent.
func source(e grammar.IExprContext) string {
	if e == nil {
		return ""
	}
	return strings.Join(syntax.Words(e), " ")
}

func (l *lowerer) defaultAction(applied *appliedTable, property *grammar.ValuePropertyContext) {
	t := applied.Table
	if property != nil {
		pos := syntax.Pos(property.Expr())
		t.Default, t.ConstDefault = l.invocation(applied, pos, termOf(property.Expr())), property.GetConstant() != nil
		if t.Default.Action.TableOnly {
			pos.Fail("%s is @tableonly", t.Default.Action.Name)
		}
		return
	}
	noAction := l.fromCore("NoAction").(*routine)
	if t.Default.Action = applied.actions[noAction].Action; t.Default.Action == nil {
		t.Default.Action = l.addAction(applied, noAction, nil)
		t.Default.Action.DefaultOnly, t.Default.Action.UseAnnotations = true, []string{"@defaultonly"}
	}
}
