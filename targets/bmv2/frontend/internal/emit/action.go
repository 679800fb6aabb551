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
