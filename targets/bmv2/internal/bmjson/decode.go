package bmjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/wiresum/wiresum/internal/jsonfile"
)

// Limits on what Parse accepts.
const (
	MaxSize  = 64 << 20 // bytes
	MaxDepth = 400      // of an expression; BMv2's own JSON reader stops short of 500
)

// newestMinor is the last minor version of the format that BMv2 reads.
const newestMinor = 24

// Parse reads a program.
func Parse(data []byte) (*Program, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("BMv2 JSON of %d bytes is over the limit of %d", len(data), MaxSize)
	}
	if err := jsonfile.Check[Program]("BMv2 JSON", data); err != nil {
		return nil, err
	}
	var p Program
	if err := json.Unmarshal(data, &p); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			line := 1 + bytes.Count(data[:syntax.Offset], []byte("\n"))
			return nil, fmt.Errorf("BMv2 JSON, line %d: %w", line, err)
		}
		return nil, fmt.Errorf("BMv2 JSON: %w", err)
	}
	if v := p.Meta.Version; v != [2]int{} && (v[0] != Version[0] || v[1] > newestMinor) {
		return nil, fmt.Errorf("BMv2 JSON has version %d.%d; the newest known is %d.%d",
			v[0], v[1], Version[0], newestMinor)
	}
	return &p, nil
}

// decodeTuple reads a JSON array of at least two items into items.
func decodeTuple(data []byte, items ...any) error {
	var raw []json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return err
	}
	if len(raw) < 2 || len(raw) > len(items) {
		return fmt.Errorf("%.60s has the wrong number of items", data)
	}
	for i, item := range raw {
		if err := json.Unmarshal(item, items[i]); err != nil {
			return err
		}
	}
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *Field) UnmarshalJSON(data []byte) error {
	var width, signed json.RawMessage
	if err := decodeTuple(data, &f.Name, &width, &signed, &f.Saturating); err != nil {
		return err
	}
	// p4c marks a bool as unsigned with 0, not false.
	f.Signed = string(signed) == "true" || string(signed) == "1"
	if f.Varbit = string(width) == `"*"`; f.Varbit {
		return nil
	}
	return json.Unmarshal(width, &f.Width)
}

// UnmarshalJSON implements json.Unmarshaler.
func (f *FieldRef) UnmarshalJSON(data []byte) error {
	return decodeTuple(data, &f.Header, &f.Field)
}

// UnmarshalJSON implements json.Unmarshaler.
func (a *FieldAlias) UnmarshalJSON(data []byte) error {
	return decodeTuple(data, &a.Name, &a.Target)
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Constant) UnmarshalJSON(data []byte) error {
	return decodeTuple(data, &c.Name, &c.Value)
}

// UnmarshalJSON implements json.Unmarshaler.
func (c *Checksum) UnmarshalJSON(data []byte) error {
	type plain Checksum
	*c = Checksum{Verify: true, Update: true}
	return json.Unmarshal(data, (*plain)(c))
}

// UnmarshalJSON implements json.Unmarshaler. The whole tree is decoded at
// once: a call for each level would read a deep expression over and over.
func (o *Operand) UnmarshalJSON(data []byte) error {
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		return err
	}
	return o.decode(tree, 0)
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *Primitive) UnmarshalJSON(data []byte) error {
	var c call[any]
	err := json.Unmarshal(data, &c)
	if err != nil {
		return err
	}
	*p = Primitive{Op: c.Op, Source: c.Source}
	if p.Params, err = decodeArguments(c.Params, 0); err != nil {
		return fmt.Errorf("%s: %w", c.Op, err)
	}
	return nil
}

// UnmarshalJSON implements json.Unmarshaler.
func (p *ParserOp) UnmarshalJSON(data []byte) error {
	var c call[json.RawMessage]
	if err := json.Unmarshal(data, &c); err != nil {
		return err
	}
	*p = ParserOp{Op: c.Op}
	switch {
	case c.Op == "primitive" && len(c.Params) == 1:
		p.Call = new(Primitive)
		return p.Call.UnmarshalJSON(c.Params[0])
	case c.Op == "verify":
		var verify call[Operand]
		err := json.Unmarshal(data, &verify)
		p.Params = verify.Params
		return err
	}
	var other Primitive
	err := other.UnmarshalJSON(data)
	p.Params = other.Params
	return err
}

// decodeArguments reads a primitive's parameters.
func decodeArguments(trees []any, depth int) ([]Operand, error) {
	out := make([]Operand, len(trees))
	for i, tree := range trees {
		object, _ := tree.(map[string]any)
		switch object["type"] {
		case string(KindExpr):
			tree = object["value"]
		case string(KindParam):
			object["type"] = string(kindLocal)
		case string(kindLocal), string(KindBool):
			return nil, fmt.Errorf("an operand of type %q belongs inside an expression", object["type"])
		}
		if err := out[i].decode(tree, depth); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// decode is the inverse of nested.
func (o *Operand) decode(tree any, depth int) (err error) {
	if depth > MaxDepth {
		return fmt.Errorf("an expression is nested deeper than %d", MaxDepth)
	}
	if toInt(tree, &o.Index) {
		o.Kind = KindInt
		return nil
	}
	object, _ := tree.(map[string]any)
	kind, _ := object["type"].(string)
	value := object["value"]
	list, isList := value.([]any)
	var ok bool
	switch o.Kind = Kind(kind); o.Kind {
	case "":
		return errors.New("an operand has no type")
	case KindParam:
		return fmt.Errorf("inside an expression, %q is spelled %q", KindParam, kindLocal)
	case KindField, KindStackField:
		ok = toStrings(list, &o.Name, &o.Field)
	case KindExtractUnionStack:
		ok = toStrings(list, &o.Name, &o.Member)
	case KindUnionStackField:
		ok = toStrings(list, &o.Name, &o.Member, &o.Field)
	case KindHex:
		o.Name, ok = value.(string)
		toInt(object["bitwidth"], &o.Width)
	case KindBool:
		o.Bool, ok = value.(bool)
	case kindLocal:
		o.Kind, ok = KindParam, toInt(value, &o.Index)
	case KindLookahead:
		ok = len(list) == 2 && toInt(list[0], &o.Index) && toInt(list[1], &o.Width)
	case KindVector:
		o.List, err = decodeArguments(list, depth+1)
		ok = isList
	case KindPayload:
		ok = true
	case KindExpr:
		o.Expr, err = decodeExpr(value, depth)
		ok = true
	default:
		o.Name, ok = value.(string)
	}
	if !ok {
		return fmt.Errorf("an operand of type %.40q has an unsupported value", kind)
	}
	return err
}

func decodeExpr(tree any, depth int) (*Expr, error) {
	object, _ := tree.(map[string]any)
	op, ok := object["op"].(string)
	if !ok {
		return nil, errors.New("an expression has no operator")
	}
	var sides [3]*Operand
	for i, name := range []string{"left", "right", "cond"} {
		if object[name] == nil {
			continue
		}
		sides[i] = new(Operand)
		if err := sides[i].decode(object[name], depth+1); err != nil {
			return nil, err
		}
	}
	return &Expr{Op: op, Left: sides[0], Right: sides[1], Cond: sides[2]}, nil
}

func toInt(tree any, dst *int) bool {
	f, ok := tree.(float64)
	if !ok || f != math.Trunc(f) || math.Abs(f) > math.MaxInt32 {
		return false
	}
	*dst = int(f)
	return true
}

func toStrings(list []any, dst ...*string) bool {
	ok := len(list) == len(dst)
	for i := 0; ok && i < len(dst); i++ {
		*dst[i], ok = list[i].(string)
	}
	return ok
}
