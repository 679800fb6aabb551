package emit

import (
	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/ir"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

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
