package bmv2_test

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

var update = flag.Bool("update", false, "rewrite the golden files")

var goldens = []struct {
	name     string
	model    *model.Model
	lowering compiler.Lowering
}{
	{"fused", modeltest.Paper(1), compiler.Fused},
	{"paper", modeltest.Paper(1), compiler.Paper},
	{"partial_sums", modeltest.Rich(1, 20, 4), compiler.Fused},
	{"bytes", modeltest.Bytes(1, 8, 3), compiler.Fused},
}

func sources(t *testing.T, m *model.Model, lowering compiler.Lowering) *bundle.Bundle {
	t.Helper()
	compiled, err := compiler.Compile(m, compiler.Options{Lowering: lowering})
	if err != nil {
		t.Fatal(err)
	}
	return must.Get(bmv2.Build(t.Context(), compiled, bundle.Frame{Slots: 1024}, frontend.Builtin))(t)
}

func TestGoldenP4(t *testing.T) {
	for _, golden := range goldens {
		path := filepath.Join("testdata", golden.name+".p4")
		got := sources(t, golden.model, golden.lowering).Files[bmv2.MainFile]
		if *update {
			if err := atomicfile.Write(path, got); err != nil {
				t.Fatal(err)
			}
		}
		want, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("%s differs; -update rewrites it:\n%s", path, diff)
		}
	}
}
