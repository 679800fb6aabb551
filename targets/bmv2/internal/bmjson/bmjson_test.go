package bmjson_test

import (
	"bytes"
	"encoding/json"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

var (
	field = bmjson.FieldOf("h", "f")
	sum   = bmjson.Binary("+", field, bmjson.ParamAt(1))
)

const (
	fieldJSON = `{"type":"field","value":["h","f"]}`
	sumJSON   = `{"type":"expression","value":{"op":"+","left":` + fieldJSON + `,"right":{"type":"local","value":1}}}`
)

func wrapped(operand string) string { return `{"type":"expression","value":` + operand + `}` }

// spellings pairs values with the JSON that BMv2 expects for them.
var spellings = []struct {
	value any
	json  string
}{
	{bmjson.Field{Name: "f", Width: 8, Signed: true}, `["f",8,true]`},
	{bmjson.Field{Name: "f", Varbit: true}, `["f","*"]`},
	{bmjson.FieldAlias{Name: "a.b", Target: bmjson.FieldRef{Header: "h", Field: "f"}}, `["a.b",["h","f"]]`},
	{bmjson.Constant{Name: "NoError", Value: 1}, `["NoError",1]`},
	{bmjson.Transition{Type: "default"}, `{"type":"default","value":null,"mask":null,"next_state":null}`},
	{sum, sumJSON},
	{bmjson.Operand{Kind: bmjson.KindHex, Name: "0x01", Width: 3}, `{"type":"hexstr","value":"0x01","bitwidth":3}`},
	{bmjson.Operand{Kind: bmjson.KindLookahead, Index: 4, Width: 8}, `{"type":"lookahead","value":[4,8]}`},
	{
		bmjson.Binary("access_field", bmjson.Named(bmjson.KindHeader, "h"),
			bmjson.Operand{Kind: bmjson.KindInt, Index: 2}),
		`{"type":"expression","value":{"op":"access_field","left":{"type":"header","value":"h"},"right":2}}`,
	},
	{
		bmjson.Primitive{Op: "p", Params: []bmjson.Operand{field, bmjson.ParamAt(0), sum}},
		`{"op":"p","parameters":[` + fieldJSON + `,{"type":"runtime_data","value":0},` + wrapped(sumJSON) + `]}`,
	},
	{
		bmjson.ParserOp{Op: "set", Params: []bmjson.Operand{field, sum}},
		`{"op":"set","parameters":[` + fieldJSON + `,` + wrapped(sumJSON) + `]}`,
	},
	{
		bmjson.ParserOp{Op: "verify", Params: []bmjson.Operand{bmjson.Bool(true), sum}},
		`{"op":"verify","parameters":[{"type":"bool","value":true},` + sumJSON + `]}`,
	},
	{
		bmjson.ParserOp{Op: "extract_VL", Params: []bmjson.Operand{bmjson.Named(bmjson.KindExtractHeader, "h"), field}},
		`{"op":"extract_VL","parameters":[{"type":"regular","value":"h"},` + wrapped(fieldJSON) + `]}`,
	},
	{
		bmjson.ParserOp{Op: "primitive", Call: &bmjson.Primitive{Op: "p", Params: []bmjson.Operand{field}}},
		`{"op":"primitive","parameters":[{"op":"p","parameters":[` + fieldJSON + `]}]}`,
	},
}

func TestSpelling(t *testing.T) {
	for _, s := range spellings {
		if got, err := json.Marshal(s.value); err != nil || string(got) != s.json {
			t.Errorf("wrote %s (%v), want %s", got, err, s.json)
		}
		back := reflect.New(reflect.TypeOf(s.value))
		if err := json.Unmarshal([]byte(s.json), back.Interface()); err != nil {
			t.Errorf("%s: %v", s.json, err)
		} else if diff := cmp.Diff(s.value, back.Elem().Interface()); diff != "" {
			t.Errorf("%s:\n%s", s.json, diff)
		}
	}
}

func TestOnlyConstantTablesHaveEntries(t *testing.T) {
	tables := []bmjson.Table{{Name: "open"}, {Name: "frozen", Entries: []bmjson.Entry{}}}
	data, err := bmjson.Marshal(&bmjson.Program{Pipelines: []bmjson.Pipeline{{Tables: tables}}})
	if err != nil || bytes.Count(data, []byte(`"entries"`)) != 1 || !bytes.Contains(data, []byte(`"actions": []`)) {
		t.Errorf("got %s, %v", data, err)
	}
}

func TestHex(t *testing.T) {
	for _, test := range []struct {
		value int64
		width int
		want  string
	}{{0, 0, "0x00"}, {5, 9, "0x0005"}, {-5, 8, "-0x05"}, {256, 8, "0x0100"}} {
		got := bmjson.Hex(big.NewInt(test.value), test.width)
		if back, err := bmjson.ParseHex(got); got != test.want || err != nil || back.Int64() != test.value {
			t.Errorf("%d in %d bits: wrote %s, read %v, %v", test.value, test.width, got, back, err)
		}
	}
}

func withArgument(operand string) string {
	return `{"actions":[{"primitives":[{"op":"p","parameters":[` + operand + `]}]}]}`
}

func TestParseRefuses(t *testing.T) {
	for _, test := range []struct{ json, want string }{
		{"{\n,", "line 2"},
		{`{"__meta__":{"version":[3,0]}}`, "version 3.0"},
		{`{"errors":[["one"]]}`, "wrong number of items"},
		{withArgument(sumJSON), "has no type"},
		{withArgument(`{"type":"local","value":0}`), "belongs inside an expression"},
		{withArgument(wrapped(`{"type":"runtime_data","value":0}`)), `is spelled "local"`},
		{withArgument(`{"type":"field","value":"h"}`), "unsupported value"},
		{strings.Repeat("[", 20000), "max depth"},
		{strings.Repeat(" ", bmjson.MaxSize+1), "over the limit"},
	} {
		if _, err := bmjson.Parse([]byte(test.json)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.80q: got %v, want %q", test.json, err, test.want)
		}
	}
}

// FuzzParse checks that whatever was read can be written.
func FuzzParse(f *testing.F) {
	f.Add([]byte(withArgument(wrapped(sumJSON))))
	for _, s := range spellings {
		f.Add([]byte(`{"parsers":[{"parse_states":[{"parser_ops":[` + s.json + `]}]}]}`))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if p, err := bmjson.Parse(data); err == nil {
			if _, err := bmjson.Marshal(p); err != nil {
				t.Error(err)
			}
		}
	})
}
