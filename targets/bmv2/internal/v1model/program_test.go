package v1model_test

import (
	"math/big"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// skeleton returns the least that BMv2 runs: it extracts header "in", runs
// code, and sends header "out" to port 0.
func skeleton(in, out []bmjson.Field, code ...bmjson.Primitive) *bmjson.Program {
	standard := []bmjson.Field{
		{Name: "ingress_port", Width: 9}, {Name: "egress_spec", Width: 9}, {Name: "egress_port", Width: 9},
		{Name: "instance_type", Width: 32}, {Name: "packet_length", Width: 32},
	}
	code = append([]bmjson.Primitive{primitive("add_header", bmjson.Named(bmjson.KindHeader, "out"))}, code...)
	p := &bmjson.Program{
		Meta: bmjson.Meta{Version: bmjson.Version},
		Parsers: []bmjson.Parser{{Name: "parser", InitState: "start", States: []bmjson.ParseState{
			{Name: "start", Ops: []bmjson.ParserOp{extract("in")}, Transitions: []bmjson.Transition{{Type: "default"}}},
		}}},
		Actions: []bmjson.Action{{Name: "run", Primitives: code}},
		Pipelines: []bmjson.Pipeline{
			{Name: "ingress", Init: "call", ActionCalls: []bmjson.ActionCall{{Name: "call"}}},
			{Name: "egress", ID: 1},
		},
		Deparsers: []bmjson.Deparser{{Name: "deparser", Order: []string{"out"}}},
	}
	for id, name := range []string{"standard_metadata", "in", "out"} {
		fields := padded([][]bmjson.Field{standard, in, out}[id])
		p.HeaderTypes = append(p.HeaderTypes, bmjson.HeaderType{Name: name, ID: id, Fields: fields})
		p.Headers = append(p.Headers, bmjson.Header{Name: name, ID: id, Type: name, Metadata: id == 0})
	}
	return p
}

// padding returns the 1 to 8 bits that make whole bytes of fields.
func padding(fields []bmjson.Field) int {
	bits := 0
	for _, f := range fields {
		bits += f.Width
	}
	return 8 - bits%8
}

func padded(fields []bmjson.Field) []bmjson.Field {
	return append(fields[:len(fields):len(fields)], bmjson.Field{Name: "padding", Width: padding(fields)})
}

func primitive(op string, params ...bmjson.Operand) bmjson.Primitive {
	return bmjson.Primitive{Op: op, Params: params}
}

func extract(header string) bmjson.ParserOp {
	return bmjson.ParserOp{Op: "extract", Params: []bmjson.Operand{bmjson.Named(bmjson.KindExtractHeader, header)}}
}

func number(n int) bmjson.Operand { return bmjson.Const(big.NewInt(int64(n)), 8) }

func marshal(t testing.TB, p *bmjson.Program) []byte {
	t.Helper()
	data, err := bmjson.Marshal(p)
	must.Do(t, err)
	return data
}
