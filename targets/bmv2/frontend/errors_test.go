package frontend_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// snippet is what a test puts into a program that is otherwise empty.
type snippet struct{ global, state, local, apply, deparser string }

func (s snippet) String() string {
	return fmt.Sprintf(`#include <v1model.p4>
header h_t { bit<8> a; bit<16> b; int<8> s; }
struct headers_t { h_t h; h_t[2] stack; }
struct meta_t {}
%s
parser P(packet_in packet, out headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    state start { %s transition accept; }
}
control I(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) {
    %s
    apply { %s }
}
control E(inout headers_t hdr, inout meta_t meta, inout standard_metadata_t sm) { apply {} }
control C(inout headers_t hdr, inout meta_t meta) { apply {} }
control D(packet_out packet, in headers_t hdr) { apply { %s } }
V1Switch(P(), C(), I(), E(), C(), D()) main;
`, s.global, s.state, s.local, s.apply, s.deparser)
}

func compileText(text string) (*frontend.Pipeline, error) {
	return frontend.CompileFS(fstest.MapFS{"main.p4": {Data: []byte(text)}}, "main.p4")
}

// here marks the place where a test expects the error.
const here = "→"

func wantFault(t *testing.T, s snippet, unsupported bool, message string) {
	t.Helper()
	before, after, marked := strings.Cut(s.String(), here)
	_, err := compileText(before + after)
	fault, ok := errors.AsType[*frontend.Error](err)
	if !ok || fault.Unsupported != unsupported || !strings.Contains(fault.Message, message) {
		t.Errorf("got %v, want %q with Unsupported %t", err, message, unsupported)
		return
	}
	line, column := strings.Count(before, "\n")+1, len(before)-strings.LastIndex(before, "\n")
	if marked && (fault.Line != line || fault.Column != column) {
		t.Errorf("%v: want it at %d:%d", err, line, column)
	}
	if strings.HasSuffix(err.Error(), "use --frontend p4c") != unsupported {
		t.Errorf("%v: wrong advice", err)
	}
}

func withTable(properties string) snippet {
	return snippet{local: "action a(bit<8> x) {} table t { " + properties + " }", apply: "t.apply();"}
}

func TestWrongPrograms(t *testing.T) {
	for message, s := range map[string]snippet{
		`unexpected "}", expected ';'`:     {apply: "exit →}"},
		"nope is not declared":             {apply: "hdr.h.a = →nope;"},
		"h_t has no field z":               {apply: "hdr.h.→z = 1;"},
		"expected bit<8>, found bit<16>":   {apply: "hdr.h.a = →hdr.h.b;"},
		"not bit<8> and int<8>":            {apply: "hdr.h.a = hdr.h.a →+ hdr.h.s;"},
		"expected bool, found bit<8>":      {apply: "if (→hdr.h.a) {}"},
		"cannot cast int<8> to bit<16>":    {apply: "hdr.h.b = →(bit<16>)hdr.h.s;"},
		"8 is not between 0 and 7":         {apply: "hdr.h.a[→8:1] = 0;"},
		"2 is not between 0 and 1":         {apply: "hdr.stack[→2].a = 0;"},
		"0x1g is not a number":             {apply: "hdr.h.a = →0x1g;"},
		"h_t needs 3 values, not 2":        {apply: "hdr.h = →{ 1, 2 };"},
		"x is already declared":            {apply: "bit x; bit →x;"},
		"this label appears twice":         {apply: "switch (hdr.h.a) { →1: {} 1: {} }"},
		"at most 2048 bits":                {apply: "→bit<2049> wide;"},
		"this cannot be written to":        {global: "void f(in bit<8> x) { →x = 1; }"},
		"f is not declared":                {global: "void f() { →f(); }"},
		"f can end without returning":      {global: "→bit f(in bool b) { if (b) { return 1; } }"},
		"expected bit<1>, found bool":      {global: "control Unused() { apply { bit b = →true; } }"},
		"a needs an argument for x":        {local: "action a(bit<8> x) {}", apply: "→a();"},
		"has the type bit<8>, not bit<16>": {local: "action a(out bit<8> x) {}", apply: "a(→hdr.h.b);"},
		"BMv2 needs whole bytes":           {global: "→header odd_t { bit<3> x; }", apply: "odd_t odd;"},
		"only a control or an action":      {state: "→exit;"},
		"give it one with @name":           withTable("key = { →hdr.h.a + 1 : exact; } actions = { a; }"),
		"at most one lpm key":              withTable("key = { hdr.h.a : lpm; →hdr.h.b : lpm; } actions = { a; }"),
		"one of the actions of I.t":        withTable("actions = { a; } default_action = →NoAction;"),
		"a key of kind lpm": withTable("key = { hdr.h.a : lpm; } actions = { a; " +
			"} const entries = { →1 &&& 1: a(0); }"),
		"earlier entry has the same key": withTable("key = { hdr.h.a : exact; } actions = { a; " +
			"} const entries = { 1: a(0); →1: a(1); }"),
		`cannot find the included file`:    {global: `→#include "absent.p4"`},
		"this conditional has no #endif":   {global: "→#ifndef X"},
		"#else after #else":                {global: "#if 1\n#else\n→#else\n#endif"},
		"#error no good":                   {global: "→#error no good"},
		"macro F takes 1 arguments, not 2": {global: "#define F(x) x\n→F(1, 2)"},
		"bad is not declared":              {global: "#define USE bad", apply: "hdr.h.a = →USE;"},
		"this comment does not end":        {global: "→/*"},
	} {
		t.Run(message, func(t *testing.T) { wantFault(t, s, false, message) })
	}
}

func TestUnsupportedPrograms(t *testing.T) {
	for message, s := range map[string]snippet{
		`"header_union"`:              {global: "→header_union u { h_t h; }"},
		"the architecture of psa.p4":  {global: "→#include <psa.p4>"},
		"# and ##":                    {global: "#define PASTE(a, b) a →## b"},
		"a generic function":          {global: "T same→<T>(in T x) { return x; }"},
		"a new type":                  {global: "→type bit<8> id_t;"},
		"the extern mine":             {global: "extern void mine();", apply: "→mine();"},
		"the extern meter":            {local: "→meter(4, MeterType.bytes) m;"},
		"the extern log_msg":          {apply: `→log_msg("x");`},
		`"for"`:                       {apply: "→for (bit<8> i in 0 .. 1) {}"},
		"a stack index":               {apply: "hdr.stack[→hdr.h.a].a = 1;"},
		"not a power of two":          {apply: "hdr.h.a = hdr.h.a →% 3;"},
		"a shift by a variable":       {apply: "hdr.h.a = hdr.h.a →<< hdr.h.b;"},
		"in more than one place":      {local: "table t { actions = {} }", apply: "t.apply(); →t.apply();"},
		"mark_to_drop in a parser":    {state: "→mark_to_drop(sm);"},
		"this use of .last":           {state: "hdr.h = →hdr.stack.last;"},
		"anything in the deparser":    {deparser: "→if (hdr.h.a == 0) { packet.emit(hdr.h); }"},
		"the match kind selector":     withTable("key = { hdr.h.a : →selector; } actions = { a; }"),
		"the table property priority": withTable("actions = { a; } →priority_delta = 1;"),
		"entries that are not const": withTable(
			"key = { hdr.h.a : exact; } actions = { a; } →entries = { 1: a(0); }"),
	} {
		t.Run(message, func(t *testing.T) { wantFault(t, s, true, message) })
	}
}

// doubling returns first, then n lines in which %[1]d counts from 1 and %[2]d is one less.
func doubling(first, step string, n int) string {
	lines := []string{first}
	for i := 1; i <= n; i++ {
		lines = append(lines, fmt.Sprintf(step, i, i-1))
	}
	return strings.Join(lines, "\n")
}

func TestLimits(t *testing.T) {
	for _, c := range []struct {
		message string
		snippet
	}{
		{"MiB of source", snippet{global: strings.Repeat(" ", 9<<20)}},
		{"includes nested", snippet{global: `#include "main.p4"`}},
		{"1000 includes", snippet{global: strings.Repeat("#include <core.p4>\n", 1001)}},
		{
			"counting those of macros", snippet{
				global: doubling("#define M0", "#define M%[1]d M%[2]d M%[2]d", 40) + "\nM40",
			},
		},
		{"macros nested", snippet{global: doubling("#define M0", "#define M%[1]d M%[2]d", 100) + "\nM100"}},
		{"annotations in one place", snippet{apply: strings.Repeat("@a ", 1000) + "{}"}},
		{"brackets nested", snippet{apply: strings.Repeat("{", 1000)}},
		{"expressions nested", snippet{apply: "hdr.h.a = " + strings.Repeat("~", 10_000) + "hdr.h.a;"}},
		{"thousands of tokens", snippet{apply: "x[" + strings.Repeat("1 + ", 100_000) + "1] = 1;"}},
		{"calls nested", snippet{apply: "hdr.h.a = 1" + strings.Repeat(" + 1", 10_000) + ";"}},
		{
			"after inlining", snippet{
				global: doubling("void f0() {}", "void f%[1]d() { f%[2]d(); f%[2]d(); }", 40), apply: "f40();",
			},
		},
		{"after inlining", snippet{
			global: doubling("control C0() { apply {} }",
				"control C%[1]d() { apply { C%[2]d.apply(); C%[2]d.apply(); } }", 40),
			apply: "C40.apply();",
		}},
		{
			"after inlining", snippet{
				state: "transition select(2048w1, 2048w1) { (1 .. ~2048w1, 1 .. ~2048w1): accept; } } state other {",
			},
		},
		{"a type of more than", snippet{global: doubling("struct s0 {}", "struct s%[1]d { s%[2]d a; s%[2]d b; }", 40)}},
		{"a type of more than", snippet{apply: "h_t[1000000000] many;"}},
		{
			"a constant of more than", snippet{
				global: doubling("const int c0 = 3;", "const int c%[1]d = c%[2]d * c%[2]d;", 40),
			},
		},
	} {
		t.Run(c.message, func(t *testing.T) { wantFault(t, c.snippet, true, c.message) })
	}
}

func TestLongCodeStaysLoadable(t *testing.T) {
	p, err := compileText(snippet{
		apply: "hdr.h.a = 1" + strings.Repeat(" * hdr.h.a", 900) + ";" +
			strings.Repeat("if (hdr.h.a == 1) { hdr.h.b = 2; } else ", 900) + ";",
	}.String())
	must.Do(t, err)
	program, err := bmjson.Parse(p.JSON)
	must.Do(t, err)
	if tables := len(program.Pipelines[0].Tables); tables != 1 {
		t.Errorf("code without a table took %d tables, want 1", tables)
	}
}

func TestPreprocessor(t *testing.T) {
	p, err := compileText(snippet{global: `
#define ON 2
#define TWICE(x) \
	((x) + (x)) // not part of it
#define GONE
#undef GONE
#if defined(GONE) || ON < 2
#  include "absent.p4"
#  if 1
     it's "not P4
#  else
#    error in a skipped branch
#  endif
#elif defined ON && !(UNKNOWN != 0)
#  define SIZE TWICE(TWICE(ON))
#else
#  error a later branch
#endif
#define r r
register<bit<8>>(SIZE) r;`}.String())
	must.Do(t, err)
	if r := p.P4Info.Registers[0]; r.Preamble.Name != "r" || r.Size != 8 {
		t.Errorf("got %v, want r of size 8", r)
	}
}

func TestMacrosLeaveTheBuiltInFilesAlone(t *testing.T) {
	_, err := compileText("#define Cell 1\n#define N 2\n" + snippet{}.String())
	must.Do(t, err)
}

func TestWarnings(t *testing.T) {
	p, err := compileText(snippet{apply: "hdr.h.a = 256;"}.String())
	must.Do(t, err)
	if want := "main.p4:11:23: warning: 256 does not fit in bit<8>"; len(p.Warnings) != 1 || p.Warnings[0] != want {
		t.Errorf("got %q, want %q", p.Warnings, want)
	}
}

// FuzzCompile wants a placed error or a program that can be read back, and never a panic.
func FuzzCompile(f *testing.F) {
	frame := readFile(f, "testdata/frame.p4")
	for _, name := range []string{"calls", "parsing", "tables"} {
		f.Add(strings.Replace(readFile(f, "testdata/"+name+".p4"), `#include "frame.p4"`, frame, 1))
	}
	f.Add(withTable("key = { hdr.h.a : lpm; } actions = { a; } const entries = { 2 &&& 0xfe: a(0); }").String())
	f.Fuzz(func(t *testing.T, text string) {
		p, err := compileText(text)
		if err == nil {
			_, err = bmjson.Parse(p.JSON)
			must.Do(t, err)
		} else if fault, ok := errors.AsType[*frontend.Error](err); !ok || fault.File == "" || fault.Message == "" {
			t.Fatalf("got %#v", err)
		}
	})
}

func TestANamedPipeIsRefusedUnopened(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe.p4")
	must.Do(t, syscall.Mkfifo(path, 0o600))
	_, err := frontend.Compile(t.Context(), frontend.Builtin, path)
	if err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("got %v", err)
	}
}
