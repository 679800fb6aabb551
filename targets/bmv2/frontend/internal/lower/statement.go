package lower

import (
	"slices"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/grammar"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/syntax"
)

func (l *lowerer) block(b grammar.IBlockContext) {
	l.within(l.scope.close(), func() {
		for _, s := range b.AllStatement() {
			l.statement(s)
		}
	})
}

func (l *lowerer) statement(s grammar.IStatementContext) {
	l.pos = syntax.Pos(s)
	l.descend()
	defer l.ascend()
	switch s := s.(type) {
	case *grammar.SimpleStatementContext:
		if s.AssignOp() != nil {
			l.assignment(s)
		} else if call, ok := s.Term().(*grammar.CallTermContext); ok {
			l.callTerm(call)
		} else {
			l.pos.Fail("expected a call or an assignment")
		}
	case *grammar.VariableStatementContext:
		l.declareVariable(s.Variable())
	case *grammar.BlockStatementContext:
		l.block(s.Block())
	case *grammar.IfStatementContext:
		l.ifStatement(s)
	case *grammar.SwitchStatementContext:
		l.switchStatement(s)
	case *grammar.ReturnStatementContext:
		l.returnStatement(s.Expr())
	case *grammar.ExitStatementContext:
		l.exitStatement()
	}
}

func (l *lowerer) assignment(s *grammar.SimpleStatementContext) {
	pos := l.pos
	dst := l.writable(pos, s.Term())
	refuseCursor(pos, dst)
	op := strings.TrimSuffix(s.AssignOp().GetText(), "=")
	if op == "" {
		l.assign(dst, l.exprAs(s.Expr(), dst.typ))
		return
	}
	operands, _ := l.inOrder(2, func(i int) value {
		if i == 0 {
			return dst
		}
		return l.expr(s.Expr())
	})
	l.assign(dst, l.convert(pos, l.binary(pos, op, operands[0], operands[1]), dst.typ))
}

// writable lowers what stands to the left of an assignment.
func (l *lowerer) writable(pos diag.Pos, t grammar.ITermContext) (v value) {
	if t != nil {
		v = l.term(t)
	}
	if !v.writable {
		pos.Fail("this cannot be written to")
	}
	return v
}

// arm lowers one side of a branch, which may be absent.
func (l *lowerer) arm(s grammar.IStatementContext) []ir.Stmt {
	if s == nil {
		return nil
	}
	return l.capture(func() { l.within(l.scope.close(), func() { l.statement(s) }) })
}

func (l *lowerer) ifStatement(s *grammar.IfStatementContext) {
	if t, onHit := l.hitTest(s.Expr()); t != nil {
		lookup := l.lookup(l.pos, t).Lookup
		lookup.Branches = []ir.Branch{
			{Hit: onHit, Miss: !onHit, Body: l.arm(s.GetThen())},
			{Hit: !onHit, Miss: onHit, Body: l.arm(s.GetOtherwise())},
		}
		l.emit(lookup)
		return
	}
	cond := l.exprAs(s.Expr(), boolType).expr
	then, otherwise := l.arm(s.GetThen()), l.arm(s.GetOtherwise())
	l.pos = syntax.Pos(s)
	l.branch(cond, then, otherwise)
}

// hitTest recognises a condition that is just t.apply().hit or its opposite.
func (l *lowerer) hitTest(e grammar.IExprContext) (t *table, onHit bool) {
	if not, ok := unparen(e).(*grammar.UnaryExprContext); ok && not.GetOp().GetText() == "!" {
		t, onHit = l.hitTest(not.Expr())
		return t, !onHit
	}
	if t, result := l.tableResult(termOf(e)); result == "hit" || result == "miss" {
		return t, result == "hit"
	}
	return nil, false
}

// tableResult recognises t.apply().RESULT.
func (l *lowerer) tableResult(term grammar.ITermContext) (t *table, result string) {
	member, ok := term.(*grammar.MemberTermContext)
	if !ok {
		return nil, ""
	}
	call, ok := member.Term().(*grammar.CallTermContext)
	if !ok || len(call.Arguments().AllArgument()) > 0 {
		return nil, ""
	}
	if method, ok := call.Term().(*grammar.MemberTermContext); ok && textOf(method.Name()) == "apply" {
		if t, ok := l.named(method.Term()).(*table); ok {
			return t, textOf(member.Name())
		}
	}
	return nil, ""
}

// switchArm is a body with the labels that lead to it.
type switchArm struct {
	labels    []grammar.IExprContext
	isDefault bool
	body      []ir.Stmt
}

func (l *lowerer) switchArms(s *grammar.SwitchStatementContext) (arms []switchArm) {
	var arm switchArm
	cases := s.AllSwitchCase()
	for i, c := range cases {
		last := i == len(cases)-1
		switch {
		case c.Expr() != nil:
			arm.labels = append(arm.labels, c.Expr())
		case last:
			arm.isDefault = true
		default:
			syntax.Pos(c).Fail("default must be the last label")
		}
		if c.Block() != nil {
			arm.body = l.capture(func() { l.block(c.Block()) })
		}
		if c.Block() != nil || last {
			arms, arm = append(arms, arm), switchArm{}
		}
	}
	l.pos = syntax.Pos(s)
	return arms
}

func (l *lowerer) switchStatement(s *grammar.SwitchStatementContext) {
	if t, result := l.tableResult(termOf(s.Expr())); result == "action_run" {
		l.switchOnAction(l.lookup(l.pos, t), l.switchArms(s))
		return
	}
	v := l.expr(s.Expr())
	if !v.typ.isScalar() && v.typ.kind != integerKind {
		syntax.Pos(s.Expr()).Fail("cannot switch on %s", v.typ)
	}
	if !v.stored {
		v = l.snapshot(v)
	}
	arms := l.switchArms(s)
	if len(arms) > maxDepth {
		l.pos.Refuse("a switch of more than %d cases", maxDepth)
	}
	seen := map[string]bool{}
	var rest []ir.Stmt
	for _, arm := range slices.Backward(arms) {
		var tests []ir.Expr
		for _, label := range arm.labels {
			number := l.constant(label, v.typ.decayed()).number()
			if seen[number.String()] {
				syntax.Pos(label).Fail("this label appears twice")
			}
			seen[number.String()] = true
			tests = append(tests, ir.Apply("==", v.expr, &ir.Const{Value: number}))
		}
		if arm.isDefault {
			rest = arm.body
		} else {
			rest = l.capture(func() { l.branch(join("or", tests), arm.body, rest) })
		}
	}
	l.splice(rest)
}

func (l *lowerer) switchOnAction(lookup appliedTable, arms []switchArm) {
	handled := map[*ir.Action]bool{}
	for _, arm := range arms {
		branch := ir.Branch{Body: arm.body}
		for _, label := range arm.labels {
			action := l.listed(&lookup, syntax.Pos(label), termOf(label)).Action
			if handled[action] {
				syntax.Pos(label).Fail("this label appears twice")
			}
			handled[action] = true
			branch.Actions = append(branch.Actions, action)
		}
		for _, action := range lookup.Table.Actions {
			if arm.isDefault && !handled[action] {
				branch.Actions = append(branch.Actions, action)
			}
		}
		lookup.Branches = append(lookup.Branches, branch)
	}
	l.emit(lookup.Lookup)
}

func (l *lowerer) returnStatement(result grammar.IExprContext) {
	f := l.frame
	switch wanted := f.result.typ != nil && f.result.typ.kind != voidKind; {
	case f.kind == parserFrame:
		l.pos.Fail("a parser cannot return")
	case wanted && result == nil:
		l.pos.Fail("expected a value of type %s", f.result.typ)
	case wanted:
		l.copy(f.result, l.exprAs(result, f.result.typ))
	case result != nil:
		l.pos.Fail("no value can be returned here")
	}
	f.returns++
	l.emit(&ir.Leave{Block: &f.block})
}

// exitStatement ends the pipeline, after every caller has had its out parameters.
func (l *lowerer) exitStatement() {
	if l.frame.kind == parserFrame || l.frame.kind == functionFrame {
		l.pos.Fail("only a control or an action can exit")
	}
	for f := l.frame; f != nil; f = f.caller {
		l.copyOut(f)
	}
	l.emit(&ir.Exit{})
}
