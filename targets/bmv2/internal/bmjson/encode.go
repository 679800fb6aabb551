package bmjson

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
)

// Marshal returns p as indented JSON. The same program gives the same bytes.
// It replaces p's nil lists by empty ones, because other readers of the format
// do not expect null.
func Marshal(p *Program) ([]byte, error) {
	fillLists(reflect.ValueOf(p))
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", " ")
	err := enc.Encode(p)
	return out.Bytes(), err
}

func fillLists(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		fillLists(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			fillLists(v.Index(i))
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			tag, ok := field.Tag.Lookup("json")
			if !ok {
				continue
			}
			if value.Kind() == reflect.Slice && value.IsNil() && !strings.Contains(tag, ",omit") {
				value.Set(reflect.MakeSlice(field.Type, 0, 0))
			}
			fillLists(value)
		}
	}
}

// encode is json.Marshal, but leaves operators such as "&" and "<" readable.
func encode(v any) ([]byte, error) {
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(v)
	return out.Bytes(), err
}

// An Optional is a string that the format writes as null when it is empty.
type Optional string

// MarshalJSON implements json.Marshaler.
func (o Optional) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("null"), nil
	}
	return encode(string(o))
}

// MarshalJSON implements json.Marshaler.
func (f Field) MarshalJSON() ([]byte, error) {
	switch {
	case f.Varbit:
		return encode([]any{f.Name, "*"})
	case f.Saturating:
		return encode([]any{f.Name, f.Width, f.Signed, true})
	}
	return encode([]any{f.Name, f.Width, f.Signed})
}

// MarshalJSON implements json.Marshaler.
func (f FieldRef) MarshalJSON() ([]byte, error) { return encode([]string{f.Header, f.Field}) }

// MarshalJSON implements json.Marshaler.
func (a FieldAlias) MarshalJSON() ([]byte, error) { return encode([]any{a.Name, a.Target}) }

// MarshalJSON implements json.Marshaler.
func (c Constant) MarshalJSON() ([]byte, error) { return encode([]any{c.Name, c.Value}) }

// MarshalJSON implements json.Marshaler.
func (o Operand) MarshalJSON() ([]byte, error) { return encode(o.nested()) }

// MarshalJSON implements json.Marshaler.
func (p Primitive) MarshalJSON() ([]byte, error) {
	return encode(call[any]{p.Op, arguments(p.Params), p.Source})
}

// MarshalJSON implements json.Marshaler.
func (p ParserOp) MarshalJSON() ([]byte, error) {
	if p.Call != nil {
		return encode(call[*Primitive]{Op: p.Op, Params: []*Primitive{p.Call}})
	}
	params := make([]any, len(p.Params))
	for i, o := range p.Params {
		params[i] = o.nested()
		if p.wraps(i, o.Kind) {
			params[i] = typeValue{Type: KindExpr, Value: params[i]}
		}
	}
	return encode(call[any]{Op: p.Op, Params: params})
}

// wraps reports whether the i-th parameter, of the given kind, needs a wrapper.
func (p ParserOp) wraps(i int, kind Kind) bool {
	switch p.Op {
	case "extract_VL":
		return i == 1
	case "set", "advance":
		return kind != KindField && kind != KindHex && kind != KindLookahead
	}
	return false
}

// call is the JSON form of a Primitive or a ParserOp.
type call[T any] struct {
	Op     string      `json:"op"`
	Params []T         `json:"parameters"`
	Source *SourceInfo `json:"source_info,omitempty"`
}

// typeValue is the JSON form of an Operand.
type typeValue struct {
	Type  Kind `json:"type"`
	Value any  `json:"value"`
	Width int  `json:"bitwidth,omitempty"`
}

// kindLocal is how KindParam is spelled inside an expression.
const kindLocal Kind = "local"

// arguments returns the JSON form of a primitive's parameters.
func arguments(params []Operand) []any {
	out := make([]any, len(params))
	for i, o := range params {
		switch o.Kind {
		case KindParam:
			out[i] = typeValue{Type: KindParam, Value: o.Index}
		case KindExpr, KindBool:
			out[i] = typeValue{Type: KindExpr, Value: o.nested()}
		default:
			out[i] = o.nested()
		}
	}
	return out
}

// nested returns the JSON form that o has everywhere but as an argument.
func (o *Operand) nested() any {
	if o == nil {
		return nil
	}
	out := typeValue{Type: o.Kind}
	switch o.Kind {
	case KindInt:
		return o.Index
	case KindField, KindStackField:
		out.Value = []string{o.Name, o.Field}
	case KindExtractUnionStack:
		out.Value = []string{o.Name, o.Member}
	case KindUnionStackField:
		out.Value = []string{o.Name, o.Member, o.Field}
	case KindHex:
		out.Value, out.Width = o.Name, o.Width
	case KindBool:
		out.Value = o.Bool
	case KindParam:
		out.Type, out.Value = kindLocal, o.Index
	case KindLookahead:
		out.Value = []int{o.Index, o.Width}
	case KindVector:
		out.Value = arguments(o.List)
	case KindPayload:
	case KindExpr:
		out.Value = struct {
			Op    string `json:"op"`
			Left  any    `json:"left"`
			Right any    `json:"right"`
			Cond  any    `json:"cond,omitempty"`
		}{o.Expr.Op, o.Expr.Left.nested(), o.Expr.Right.nested(), o.Expr.Cond.nested()}
	default:
		out.Value = o.Name
	}
	return out
}
