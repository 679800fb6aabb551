package np5

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/np5/internal/emit"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
	"github.com/wiresum/wiresum/traffic/synth"
)

// With WIRESUM_LARGEST set they also run, which is slow under the race detector.
func TestLargeImportedModelsFit(t *testing.T) {
	for name, m := range modeltest.Large() {
		if _, err := compiler.Compile(m, compiler.Options{}, Target{}.Budget); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if os.Getenv("WIRESUM_LARGEST") == "" {
			continue
		}
		if mismatches, _ := mismatchesAtOnce(build(m, compiler.Fused)); mismatches != 0 {
			t.Errorf("%s: %d mismatches", name, mismatches)
		}
	}
}

func TestAWideLayerTakesSeveralRounds(t *testing.T) {
	rounds := func(b *bundle.Bundle) int { return bytes.Count(b.Files["search.np5"], []byte("search_round_")) }
	narrow := build(modeltest.Deep(1, true, 1, 2, model.ReLU), compiler.Fused)
	wide := build(modeltest.Deep(1, true, 12, 48, model.ReLU), compiler.Fused)
	if mismatches, _ := mismatchesOn(wide, synth.Traffic(3, 4, 24)); mismatches != 0 || rounds(wide) <= rounds(narrow) {
		t.Errorf("%d mismatches in %d rounds, where a narrow layer takes %d", mismatches, rounds(wide), rounds(narrow))
	}
}

func TestAModelOverTheBudgetIsRefused(t *testing.T) {
	for want, headroom := range map[string]compiler.Headroom{
		"instructions":           {Trees: 1000, Depth: model.MaxDepth},
		"entries":                {Trees: 200, Leaves: model.MaxLeaves},
		"numbers in its entries": {Trees: 100, Leaves: model.MaxLeaves, Classes: model.MaxClasses},
	} {
		_, err := compiler.Compile(modeltest.Forest(1, 2, 2, 3), compiler.Options{Headroom: headroom}, Target{}.Budget)
		if err == nil || !strings.Contains(err.Error(), want+", and the NP-5's budget") ||
			!strings.Contains(err.Error(), "use fewer") {
			t.Errorf("got %v, want too many %s", err, want)
		}
	}
}

func TestTheFrameFitsWhatTheBudgetSetsAside(t *testing.T) {
	m := modeltest.Forest(1, 1, 0, 2) // next to nothing, but with all of the parser
	m.Statistics = m.Statistics[6:8]
	b := build(m, compiler.Fused)
	image := must.Be(isa.Decode(b.Files[ImageFile]))
	if len(image.Code) > emit.FrameInstructions || image.Registers() > emit.FrameRegisters ||
		len(image.Structures) > emit.FrameStructures+len(b.Program.Tables) {
		t.Errorf("%d instructions, %d registers and %d structures",
			len(image.Code), image.Registers(), len(image.Structures))
	}
}

func TestAWalkEndsWhateverItsBankHolds(t *testing.T) {
	compiled := must.Be(compiler.Compile(modeltest.Forest(1, 3, 5, 3), compiler.Options{}))
	for name, node := range modeltest.BrokenNodes {
		b := build(compiled.Model, compiler.Fused)
		b.Contents = modeltest.WithNodes(compiled, node)
		addSearchImages(b, must.Be(isa.Decode(b.Files[ImageFile])))
		if answers, _ := probeAtOnce(b, must.Be(boot(b)), synth.Traffic(1, 1, 2)); answers[1].Packets != 2 {
			t.Errorf("%s: got %+v", name, answers[1])
		}
	}
}
