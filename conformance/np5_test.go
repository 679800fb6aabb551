package conformance_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/traffic"
)

// buildNP5 builds with a flow table so small that flows collide.
func buildNP5(t rapid.TB, compiled *compiler.Compiled) *bundle.Bundle {
	t.Helper()
	b, err := bundle.New(context.Background(), np5.Target{}, compiled, bundle.Frame{Slots: 16})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func verifyBothLoweringsOnNP5(t *testing.T, corpus *traffic.Corpus) {
	for _, lowering := range []compiler.Lowering{compiler.Fused, compiler.Paper} {
		r := verified(t, buildNP5(t, compileModel(t, modeltest.Rich(1, 16, 3), lowering)), corpus, conformance.Options{})
		if !r.Passed || r.Forwarded == 0 {
			t.Errorf("%s: %v, with %d packets through ordinary ports", lowering, r.Err(), r.Forwarded)
		}
	}
}

func TestNP5OnExampleCaptures(t *testing.T) {
	corpus := corpusOf(t, iot.Captures())
	var sample []traffic.Capture
	for i := 0; i < len(corpus.Captures); i += 32 {
		sample = append(sample, corpus.Captures[i])
	}
	corpus.Captures = sample
	verifyBothLoweringsOnNP5(t, corpus)
}

func TestNP5OnDamagedFrames(t *testing.T) { verifyBothLoweringsOnNP5(t, madeUpCorpus(t, 1, 1000)) }

func TestNP5OnPublicCaptures(t *testing.T) {
	const public = "../../shared/data/iot"
	if _, err := os.Stat(public); err != nil {
		t.Skipf("%s is absent", public)
	}
	verifyBothLoweringsOnNP5(t, corpusOf(t, os.DirFS(public)))
}

func TestRandomModelsOnNP5(t *testing.T) {
	modeltest.Check(t, 12, func(t *rapid.T) {
		b := buildNP5(t, modeltest.DrawAny(t))
		if r := verified(t, b, madeUpCorpus(t, rapid.Uint64().Draw(t, "traffic"), 200), conformance.Options{}); !exact(r) {
			t.Fatal(r.Err())
		}
	})
}

func TestFaultsInTheNP5SourceFail(t *testing.T) {
	for _, test := range []struct{ file, old, replacement, stage string }{
		{"parse.np5", "t0[12:0], 0, later_fragment", "0, 0, later_fragment", "parse"},
		{"resolve.np5", "sub     m.accumulators_w1", "add     m.accumulators_w1", "accumulate"},
		{"modify.np5", "jeq     action_drop, 1, discard", "", "forward"},
	} {
		b, dir := buildNP5(t, compileModel(t, modeltest.Paper(1), compiler.Fused)), t.TempDir()
		b.Files[test.file] = bytes.ReplaceAll(b.Files[test.file], []byte(test.old), []byte(test.replacement))
		corpus := madeUpCorpus(t, 1, 500)
		if _, err := conformance.Verify(t.Context(), b, corpus, conformance.Options{}); err == nil || !strings.Contains(err.Error(), "assembles to") {
			t.Errorf("%s: with a stale image, got %v", test.file, err)
		}
		err := b.Save(dir)
		if err == nil {
			b.Files[np5.ImageFile], err = np5.Assemble(filepath.Join(dir, np5.MainFile))
		}
		if err != nil {
			t.Fatal(err)
		}
		r, err := conformance.Verify(t.Context(), b, corpus, conformance.Options{})
		if err == nil { // or else the deployment's own probes have found it
			err = r.Err()
		}
		if err == nil || !strings.Contains(err.Error(), test.stage+": ") {
			t.Errorf("%s: got %v, want a mismatch in the stage %s", test.file, err, test.stage)
		}
	}
}
