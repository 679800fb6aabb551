package ir_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/traffic"
)

func encoded(t testing.TB, lowering compiler.Lowering) (program []byte, contents ir.Contents) {
	compiled, err := compiler.Compile(modeltest.Rich(1, 13, 2), compiler.Options{Lowering: lowering})
	if err != nil {
		t.Fatal(err)
	}
	if program, err = json.Marshal(compiled.Program); err != nil {
		t.Fatal(err)
	}
	return program, compiled.Contents
}

func decode(data []byte, contents ir.Contents) (*ir.Program, error) {
	var p ir.Program
	err := json.Unmarshal(data, &p)
	if err == nil {
		err = p.Check()
	}
	if err == nil {
		err = p.CheckContents(contents)
	}
	return &p, err
}

func TestCheckFindsBrokenPrograms(t *testing.T) {
	good, contents := encoded(t, compiler.Fused)
	for _, test := range []struct{ old, replacement, want string }{
		{`"window":32`, `"window":64`, "its sums need 24"},
		{`"name":"bias"`, `"name":"bias; }"`, "is invalid"},
		{`{"start":`, `{"multiply":`, `no kind "multiply"`},
		{`{"start":`, `{"accumulate":`, "read before it is set"},
		{`"table":"weights_1"`, `"table":"weights_0"`, "read twice"},
		{`"keys":[9,2,2]`, `"keys":[8,2,2]`, "does not span"},
		{`"lane":8`, `"lane":9`, "too few lanes"},
		{`"keys":[9,2,2]`, `"keys":[9000,2000,2]`, "more than"},
	} {
		_, err := decode(bytes.Replace(good, []byte(test.old), []byte(test.replacement), 1), contents)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %s: got %v, want %q", test.replacement, err, test.want)
		}
	}
}

func TestCheckFindsBrokenContents(t *testing.T) {
	for want, damage := range map[string]func(ir.Contents){
		"does not fit 15 bits": func(c ir.Contents) { c["weights_0"][3][1] = -1 << 15 },
		"is negative":          func(c ir.Contents) { c["margin"][0][0] = -1 },
		"do not run from 0":    func(c ir.Contents) { c["payload_bins"][2][0]++ },
		"35 rows for 36 keys":  func(c ir.Contents) { c["weights_0"] = c["weights_0"][1:] },
		"12 cells for 13":      func(c ir.Contents) { c["bias"][0] = c["bias"][0][1:] },
	} {
		program, contents := encoded(t, compiler.Fused)
		damage(contents)
		if _, err := decode(program, contents); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The interpreter panics if a key leaves its table or a lane overflows.
func FuzzCheckedProgramsRun(f *testing.F) {
	fused, fusedContents := encoded(f, compiler.Fused)
	paper, paperContents := encoded(f, compiler.Paper)
	f.Add(fused)
	f.Add(paper)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, contents := range []ir.Contents{fusedContents, paperContents} {
			if p, err := decode(data, contents); err == nil {
				if c, _ := ref.NewMachine(p, contents).Evaluate(make([]traffic.Observation, 40)); c.Verdict > 2 {
					t.Errorf("verdict %d of two classes", c.Verdict)
				}
			}
		}
	})
}
