package frontend_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

// eachFrontEnd runs test for the built-in front end, and for p4c if it is installed.
func eachFrontEnd(t *testing.T, test func(*testing.T, frontend.Kind)) {
	t.Run("builtin", func(t *testing.T) { test(t, frontend.Builtin) })
	t.Run("p4c", func(t *testing.T) {
		needP4C(t)
		test(t, frontend.P4C)
	})
}

func compile(t *testing.T, kind frontend.Kind, path string, includeDirs ...string) *frontend.Pipeline {
	t.Helper()
	p, err := frontend.Compile(t.Context(), kind, path, includeDirs...)
	must.Do(t, err)
	return p
}

// Running p4c's output too shows that the expected packets are P4's, not just ours.
func TestProgramsGiveTheExpectedPackets(t *testing.T) {
	for _, name := range []string{"calls", "parsing", "tables"} {
		t.Run(name, func(t *testing.T) {
			stem := filepath.Join("testdata", name)
			eachFrontEnd(t, func(t *testing.T, kind frontend.Kind) {
				p := compile(t, kind, stem+".p4")
				if kind == frontend.P4C {
					compareP4Info(t, compile(t, frontend.Builtin, stem+".p4").P4Info, p.P4Info)
				}
				playOnBoth(t, p, readFile(t, stem+".stf"))
			})
		})
	}
}

func playOnBoth(t *testing.T, p *frontend.Pipeline, script string) {
	for _, kind := range []bmv2.Switch{bmv2.Embedded, bmv2.Real} {
		t.Run(string(kind), func(t *testing.T) { play(t, kind, p, script) })
	}
}

// BMv2's cells are unsigned, so that p4c's output gives 0x7d here.
func TestSignedRegisterKeepsItsSign(t *testing.T) {
	playOnBoth(t, compile(t, frontend.Builtin, "testdata/tables.p4"), "packet 0 06 0000 fa\nexpect 1 06 0000 fd $\n")
}

func TestSignedActionDataKeepsItsSign(t *testing.T) {
	p, err := compileText(snippet{
		state: "packet.extract(hdr.h);",
		local: "action halve(int<8> n) { hdr.h.s = n >> 1; } table t { actions = { halve; " +
			"} default_action = halve(-6); }",
		apply:    "t.apply();",
		deparser: "packet.emit(hdr);",
	}.String())
	must.Do(t, err)
	playOnBoth(t, p, "packet 0 000000 00\nexpect 0 000000 fd $\n")
}

func TestFirmwareHasP4CsNames(t *testing.T) {
	needP4C(t)
	const firmware = "../testdata/fused.p4"
	compareP4Info(t, compile(t, frontend.Builtin, firmware).P4Info, compile(t, frontend.P4C, firmware).P4Info)
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must.Do(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.Do(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestOutputDoesNotDependOnWhereTheFilesAre(t *testing.T) {
	eachFrontEnd(t, func(t *testing.T, kind frontend.Kind) {
		root := t.TempDir()
		moved := write(t, filepath.Join(root, "it's $here; (really)", "parsing.p4"), readFile(t, "testdata/parsing.p4"))
		include := filepath.Dir(write(t, filepath.Join(root, "other dir", "frame.p4"),
			readFile(t, "testdata/frame.p4")))
		got, want := compile(t, kind, moved, include), compile(t, kind, "testdata/parsing.p4")
		if !bytes.Equal(got.JSON, want.JSON) || !proto.Equal(got.P4Info, want.P4Info) {
			t.Error("the outputs differ")
		}
		if bytes.Contains(got.JSON, []byte(`"/`)) {
			t.Error("the JSON holds an absolute path")
		}
	})
}

func TestErrorNamesTheIncludedFile(t *testing.T) {
	eachFrontEnd(t, func(t *testing.T, kind frontend.Kind) {
		dir := t.TempDir()
		bad := write(t, filepath.Join(dir, "bad.p4"), "\n\nconst bit<8> x = missing;\n")
		_, err := frontend.Compile(t.Context(), kind, write(t, filepath.Join(dir, "main.p4"), `#include "bad.p4"`))
		fault, ok := errors.AsType[*frontend.Error](err)
		if !ok || fault.File != bad || fault.Line != 3 || fault.Unsupported ||
			!strings.Contains(fault.Message, "missing") {
			t.Errorf("got %#v", err)
		}
	})
}

func TestCompileReportsWhatIsNoFaultOfTheProgram(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	t.Setenv("PATH", t.TempDir())
	for _, c := range []struct {
		ctx  context.Context
		kind frontend.Kind
		path string
		want error
	}{
		{t.Context(), frontend.Builtin, "testdata/absent.p4", os.ErrNotExist},
		{t.Context(), frontend.P4C, "testdata/absent.p4", os.ErrNotExist},
		{t.Context(), frontend.P4C, "testdata/calls.p4", exec.ErrNotFound},
		{cancelled, frontend.Builtin, "testdata/calls.p4", context.Canceled},
	} {
		if _, err := frontend.Compile(c.ctx, c.kind, c.path); !errors.Is(err, c.want) {
			t.Errorf("%s of %s: got %v, want %v", c.kind, c.path, err, c.want)
		}
	}
	if _, err := frontend.Compile(t.Context(), "gcc", "testdata/calls.p4"); err == nil {
		t.Error("an unknown front end compiled something")
	}
}
