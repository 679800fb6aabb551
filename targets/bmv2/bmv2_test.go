package bmv2_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

func link(t *testing.T, b *bundle.Bundle, kind frontend.Kind) *bundle.Bundle {
	t.Helper()
	if _, err := exec.LookPath("p4c-bm2-ss"); kind == frontend.P4C && err != nil {
		t.Skip("p4c-bm2-ss is not on PATH")
	}
	linked, warnings, err := bmv2.Program{Frontend: kind}.Host(t.Context(), b)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("compiling with %s: %v; warnings: %q", kind, err, warnings)
	}
	return linked
}

func TestNothingMultipliesOrDivides(t *testing.T) {
	comment := regexp.MustCompile(`//.*`)
	inP4 := regexp.MustCompile(`.*[*/%].*`)
	inJSON := regexp.MustCompile(`"op" *: *"[*/%]"`)
	for _, golden := range goldens {
		files := link(t, sources(t, golden.model, golden.lowering), frontend.Builtin).Files
		code := comment.ReplaceAll(files[bmv2.MainFile], nil)
		if !strings.Contains(string(code), "sums.accumulators") ||
			!strings.Contains(string(files[bmv2.PipelineFile]), `"op"`) {
			t.Fatalf("%s: the model's code is not there to check", golden.name)
		}
		if found := append(inP4.FindAll(code, -1), inJSON.FindAll(files[bmv2.PipelineFile], -1)...); found != nil {
			t.Errorf("%s has %q", golden.name, found)
		}
	}
}

func TestFusedFirmwareHoldsNothingOfTheModel(t *testing.T) {
	retrained := modeltest.Rich(2, 20, 4)
	retrained.Classes[0], retrained.Decision.Threshold = `*/ "} evil`, 3
	one := link(t, sources(t, modeltest.Rich(1, 20, 4), compiler.Fused), frontend.Builtin)
	other := link(t, sources(t, retrained, compiler.Fused), frontend.Builtin)
	if !reflect.DeepEqual(one.Files, other.Files) {
		t.Error("two models of one shape gave different firmware")
	}
}

func TestLinkRefusesAProgramWithoutThisClassifier(t *testing.T) {
	b, other := sources(t, modeltest.Paper(1), compiler.Fused), sources(t, modeltest.Rich(1, 4, 2), compiler.Fused)
	for want, source := range map[string]string{
		"of another bundle": string(other.Files[bmv2.MainFile]),
		"has no classifier": regexp.MustCompile(`@brief.*`).ReplaceAllString(string(b.Files[bmv2.MainFile]), ""),
	} {
		path := filepath.Join(t.TempDir(), "own.p4")
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, _, err := (bmv2.Program{Source: path}).Host(t.Context(), b); err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
