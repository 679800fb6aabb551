//go:build linux

package conformance_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/xdp"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
)

// buildXDP builds with a flow table so small that flows collide.
func buildXDP(t rapid.TB, compiled *compiler.Compiled) *bundle.Bundle {
	t.Helper()
	b, err := bundle.New(context.Background(), xdp.Target{}, compiled, bundle.Frame{Slots: 16})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestXDPOnCaptures(t *testing.T) {
	xdptest.Require(t)
	shared := func(path string) func(*testing.T) *traffic.Corpus {
		return func(t *testing.T) *traffic.Corpus {
			if _, err := os.Stat(path); err != nil {
				t.Skipf("%s is absent", path)
			}
			return corpusOf(t, os.DirFS(path))
		}
	}
	for name, find := range map[string]func(*testing.T) *traffic.Corpus{
		"example": func(t *testing.T) *traffic.Corpus { return corpusOf(t, iot.Captures()) },
		"damaged": func(t *testing.T) *traffic.Corpus { return madeUpCorpus(t, 1, 3000) },
		"public":  shared("../../shared/data/iot"),
		"formats": shared("../../shared/data/formats"),
	} {
		t.Run(name, func(t *testing.T) {
			corpus := find(t)
			if name == "example" {
				corpus.Captures = []traffic.Capture{corpus.Captures[0], corpus.Captures[len(corpus.Captures)/3], corpus.Captures[len(corpus.Captures)-1]}
			}
			for _, lowering := range []compiler.Lowering{compiler.Fused, compiler.Paper} {
				r := verified(t, buildXDP(t, compileModel(t, modeltest.Rich(1, 16, 3), lowering)), corpus, conformance.Options{})
				if !r.Passed || r.Engine != "kernel" || r.Classified == 0 {
					t.Errorf("%s: %v, with %d packets classified by %s", lowering, r.Err(), r.Classified, r.Engine)
				}
			}
		})
	}
}

func TestRandomModelsOnXDP(t *testing.T) {
	xdptest.Require(t)
	modeltest.Check(t, 15, func(t *rapid.T) {
		b := buildXDP(t, modeltest.DrawAny(t))
		if r := verified(t, b, madeUpCorpus(t, rapid.Uint64().Draw(t, "traffic"), 200), conformance.Options{}); !exact(r) {
			t.Fatal(r.Err())
		}
	})
}

func TestAFaultInTheXDPObjectFails(t *testing.T) {
	xdptest.Require(t)
	b := buildXDP(t, compileModel(t, modeltest.Paper(1), compiler.Fused))
	addEthernet := []byte{0x07, 0x01, 0, 0, 14, 0, 0, 0, 0xb5} // r1 += 14, before the check that saturates the size
	faulty := bytes.Clone(addEthernet)
	faulty[4] = 46
	b.Files["classifier.o"] = bytes.Replace(b.Files["classifier.o"], addEthernet, faulty, 1)
	r, err := conformance.Verify(t.Context(), b, madeUpCorpus(t, 1, 100), conformance.Options{})
	if !errors.Is(err, rollout.ErrCheckFailed) && (err != nil || r.Passed) {
		t.Errorf("got %v", err)
	}
}
