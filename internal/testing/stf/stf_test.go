package stf

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
)

func fromText[M proto.Message](t testing.TB, m M, text string) M {
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return m
}

func testInfo(t testing.TB) *configv1.P4Info {
	return fromText(t, &configv1.P4Info{}, `
		tables {
			preamble { id: 1 name: "in.t" }
			match_fields { id: 1 name: "hdr.s[0].a" bitwidth: 16 match_type: TERNARY }
			match_fields { id: 2 name: "hdr.b" bitwidth: 16 match_type: LPM }
			match_fields { id: 3 name: "meta.b" bitwidth: 16 match_type: RANGE }
			action_refs { id: 2 }
		}
		actions { preamble { id: 2 name: "in.set" } params { id: 1 name: "x" bitwidth: 9 } }
		actions { preamble { id: 3 name: "out.set" } }`)
}

const testScript = `
add t 4 s$0.a:0x1*** hdr.b:0x1200/8 meta.b:1->2 set(x:3)
setdefault t set(x:0x100)
mc_mgrp_create 1
mc_node_create 0 1 2
mc_node_associate 1 0
packet 0 00 # a comment
expect 1 A* b1
expect 1 cc $
`

func TestTableCommands(t *testing.T) {
	s, err := parse(testScript, testInfo(t))
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{
		`type: INSERT entity { table_entry { table_id: 1 priority: 5
			match { field_id: 1 ternary { value: "\x10\0" mask: "\xf0\0" } }
			match { field_id: 2 lpm { value: "\x12\0" prefix_len: 8 } }
			match { field_id: 3 range { low: "\0\1" high: "\0\2" } }
			action { action { action_id: 2 params { param_id: 1 value: "\0\3" } } } } }`,
		`type: MODIFY entity { table_entry { table_id: 1 is_default_action: true
			action { action { action_id: 2 params { param_id: 1 value: "\1\0" } } } } }`,
	} {
		if diff := cmp.Diff(fromText(t, &p4v1.Update{}, want), s.steps[i].update, protocmp.Transform()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestCheck(t *testing.T) {
	s, err := parse(testScript, testInfo(t))
	if err != nil {
		t.Fatal(err)
	}
	first, second := []byte{0xa7, 0xb1, 0xff}, []byte{0xcc}
	if err := s.check(map[uint32][][]byte{1: {first, second}}); err != nil {
		t.Error(err)
	}
	for name, frames := range map[string]map[uint32][][]byte{
		"a digit differs": {1: {{0xa7, 0xb0}, second}},
		"too short":       {1: {first[:1], second}},
		"too long":        {1: {first, {0xcc, 0}}},
		"out of order":    {1: {second, first}},
		"one missing":     {1: {first}},
		"one too many":    {1: {first, second, second}},
		"another port":    {1: {first, second}, 2: {first}},
	} {
		if err := s.check(frames); !errors.Is(err, ErrWrongPacket) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	for _, line := range []string{
		"packet", "packet 0 0", "frobnicate", "mc_node_associate 1 0", "add t", "add u set()",
		"add t b:1 set(x:1)", "add t hdr.b:1/17 set(x:1)", "add t set(x:512)", "add t set(y:1)",
	} {
		if _, err := parse("\n"+line, testInfo(t)); err == nil || !strings.HasPrefix(err.Error(), "line 2: ") {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	info := testInfo(f)
	f.Add(testScript)
	f.Fuzz(func(_ *testing.T, text string) { _, _ = parse(text, info) })
}
