package emit

import (
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// action adds an action to the program and returns its id.
func (e *emitter) action(name string, params []ir.Member, body []ir.Stmt) int {
	a := assembler{emitter: e, leaving: map[*ir.Block][]int{}}
	a.statements(body)
	a.land(a.exiting...)
	out := bmjson.Action{Name: name, ID: len(e.out.Actions), Primitives: a.code}
	for _, p := range params {
		out.Params = append(out.Params, bmjson.Param{Name: p.Name, Width: p.Width})
	}
	e.out.Actions = append(e.out.Actions, out)
	return out.ID
}

// assembler turns structured statements into primitives and forward jumps.
type assembler struct {
	*emitter
	code []bmjson.Primitive

	// Jumps, by their place in code, that wait for their target.
	leaving map[*ir.Block][]int
	exiting []int
}

func (a *assembler) add(op string, params ...bmjson.Operand) int {
	a.code = append(a.code, bmjson.Primitive{Op: op, Params: params})
	return len(a.code) - 1
}

// land points jumps at the next primitive.
func (a *assembler) land(jumps ...int) {
	for _, at := range jumps {
		a.code[at].Params = append(a.code[at].Params, integer(len(a.code)))
	}
}

func (a *assembler) statements(body []ir.Stmt) {
	for _, s := range body {
		switch s := s.(type) {
		case *ir.Assign:
			a.add("assign", number(s.Field), number(s.Value))
		case *ir.Call:
			a.code = append(a.code, a.primitive(s))
		case *ir.If:
			a.branch(s)
		case *ir.Block:
			a.statements(s.Body)
			a.land(a.leaving[s]...)
		case *ir.Leave:
			a.leaving[s.Block] = append(a.leaving[s.Block], a.add("_jump"))
		case *ir.Exit:
			a.add("exit") // only marks the packet
			a.exiting = append(a.exiting, a.add("_jump"))
		}
	}
}

func (a *assembler) branch(s *ir.If) {
	skip := a.add("_jump_if_zero", number(s.Cond))
	a.statements(s.Then)
	if len(s.Else) > 0 {
		end := a.add("_jump")
		a.land(skip)
		a.statements(s.Else)
		skip = end
	}
	a.land(skip)
}

func (e *emitter) primitive(call *ir.Call) bmjson.Primitive {
	p := bmjson.Primitive{Op: call.Primitive}
	for _, arg := range call.Args {
		p.Params = append(p.Params, e.operand(arg))
	}
	return p
}

func (e *emitter) operand(arg ir.Operand) bmjson.Operand {
	switch arg := arg.(type) {
	case *ir.Header:
		return bmjson.Named(bmjson.KindHeader, arg.Name)
	case *ir.Stack:
		return bmjson.Named(bmjson.KindStack, arg.Name)
	case *ir.Register:
		return bmjson.Named(bmjson.KindRegister, arg.Name)
	case *ir.Counter:
		return bmjson.Named(bmjson.KindCounter, arg.Name)
	case *ir.Calculation:
		return bmjson.Named(bmjson.KindCalculation, e.calculation(arg))
	case *ir.Digest:
		return integer(arg.List)
	case ir.NoFields:
		e.out.FieldLists = []bmjson.FieldList{{ID: 1, Name: "no_fields"}}
		return integer(1)
	}
	return number(arg.(ir.Expr))
}

func ref(f *ir.Field) bmjson.FieldRef { return bmjson.FieldRef{Header: f.Header.Name, Field: f.Name} }

func integer(n int) bmjson.Operand { return number(ir.Int(n)) }

// number returns e as data. BMv2 keeps data and booleans strictly apart.
func number(e ir.Expr) bmjson.Operand {
	switch e := e.(type) {
	case *ir.Const:
		return bmjson.Const(e.Value, 0)
	case *ir.Field:
		return bmjson.FieldOf(e.Header.Name, e.Name)
	case ir.Param:
		return bmjson.ParamAt(int(e))
	case *ir.LastField:
		return bmjson.Operand{Kind: bmjson.KindStackField, Name: e.Stack.Name, Field: e.Name}
	case *ir.LastIndex:
		return bmjson.Unary("last_stack_index", bmjson.Named(bmjson.KindStack, e.Stack.Name))
	case *ir.Choice:
		return bmjson.Choose(condition(e.Cond), number(e.Then), number(e.Else))
	case *ir.Fit:
		return fit(e)
	case *ir.Binary:
		if !isLogical(e.Op) && !ir.IsComparison(e.Op) {
			return bmjson.Binary(e.Op, number(e.X), number(e.Y))
		}
	}
	return bmjson.Unary("b2d", condition(e))
}

// condition returns e as a boolean.
func condition(e ir.Expr) bmjson.Operand {
	switch e := e.(type) {
	case *ir.Const:
		return bmjson.Bool(e.Value.Sign() != 0)
	case *ir.Not:
		return bmjson.Unary("not", condition(e.X))
	case *ir.Binary:
		if isLogical(e.Op) {
			return bmjson.Binary(e.Op, condition(e.X), condition(e.Y))
		}
		if ir.IsComparison(e.Op) {
			return bmjson.Binary(e.Op, number(e.X), number(e.Y))
		}
	}
	return bmjson.Unary("d2b", number(e))
}

func isLogical(op string) bool { return op == "and" || op == "or" }

func fit(e *ir.Fit) bmjson.Operand {
	x, width := number(e.X), integer(e.Width)
	switch {
	case e.Saturate && e.Signed:
		return bmjson.Binary("sat_cast", x, width)
	case e.Saturate:
		return bmjson.Binary("usat_cast", x, width)
	case e.Signed:
		return bmjson.Binary("two_comp_mod", x, width)
	}
	return bmjson.Binary("&", x, bmjson.Const(ir.Ones(e.Width), 0))
}
