package conformance_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

const routerProgram = "../examples/router/router.p4"

func TestMain(m *testing.M) { modeltest.Main(m) }

func needTool(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Skipf("%s is not on PATH", name)
	}
}

func compileModel(t *testing.T, m *model.Model, lowering compiler.Lowering) *compiler.Compiled {
	t.Helper()
	compiled, err := compiler.Compile(m, compiler.Options{Lowering: lowering})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// buildP4 builds with a flow table so small that flows collide.
func buildP4(t rapid.TB, compiled *compiler.Compiled) *bundle.Bundle {
	t.Helper()
	b, err := bmv2.Build(context.Background(), compiled, bundle.Frame{Slots: 16}, frontend.Builtin)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func relink(t *testing.T, b *bundle.Bundle, kind frontend.Kind, program string) *bundle.Bundle {
	t.Helper()
	if kind == frontend.P4C {
		needTool(t, "p4c-bm2-ss")
	}
	linked, warnings, err := bmv2.Program{Frontend: kind, Source: program}.Host(t.Context(), b)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("compiling with %s: %v; warnings: %q", kind, err, warnings)
	}
	return linked
}

func corpusOf(t rapid.TB, files fs.FS) *traffic.Corpus {
	t.Helper()
	corpus, err := traffic.FindFS(nil, files, "data")
	if err != nil {
		t.Fatal(err)
	}
	return corpus
}

// madeUpCorpus has sound traffic, and damaged.
func madeUpCorpus(t rapid.TB, seed uint64, packets int) *traffic.Corpus {
	return corpusOf(t, fstest.MapFS{
		"class0/sound.pcap":   {Data: modeltest.Pcap(modeltest.AsOnWire(synth.Traffic(seed, 12, packets)))},
		"class1/damaged.pcap": {Data: modeltest.Pcap(modeltest.DamagedTraffic(seed, packets))},
	})
}

// verified asks for no coverage, since these tests' tables are meant to overflow.
func verified(t rapid.TB, b *bundle.Bundle, corpus *traffic.Corpus, options conformance.Options) *conformance.Report {
	t.Helper()
	options.MinCoverage = new(0.0)
	report, err := conformance.Verify(context.Background(), b, corpus, options)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// exact reports whether a target ran and did as the reference, however coarse the model's format.
func exact(r *conformance.Report) bool {
	return r.Classified > 0 && r.Mismatches == 0 && r.BeyondBounds == 0
}

func eachSwitch(t *testing.T, test func(*testing.T, conformance.Options)) {
	for _, sw := range []bmv2.Switch{bmv2.Embedded, bmv2.Real} {
		t.Run(string(sw), func(t *testing.T) {
			if sw == bmv2.Real {
				needTool(t, "simple_switch_grpc")
			}
			test(t, conformance.Options{Switch: sw})
		})
	}
}

// p4Programs are the kinds of P4 that wiresum emits, and the router that includes one.
var p4Programs = []struct {
	name     string
	model    *model.Model
	lowering compiler.Lowering
	program  string
}{
	{"fused", modeltest.Paper(1), compiler.Fused, ""},
	{"paper", modeltest.Paper(1), compiler.Paper, ""},
	{"partial_sums", modeltest.Rich(1, 20, 4), compiler.Fused, ""},
	{"forest", modeltest.Forest(1, 4, 5, 3), compiler.Fused, ""},
	{"deep", modeltest.Deep(1, true, 3, 3, model.ReLU, model.Tanh), compiler.Fused, ""},
	{"router", modeltest.Rich(1, 8, 3), compiler.Fused, routerProgram},
}

func TestEveryFrontEndOnEverySwitch(t *testing.T) {
	corpus, examples := madeUpCorpus(t, 1, 1000), corpusOf(t, iot.Captures())
	corpus.Captures = append(corpus.Captures, examples.Captures[len(examples.Captures)/2])
	for _, p := range p4Programs {
		for _, kind := range []frontend.Kind{frontend.Builtin, frontend.P4C} {
			t.Run(fmt.Sprintf("%s/%s", p.name, kind), func(t *testing.T) {
				b := relink(t, buildP4(t, compileModel(t, p.model, p.lowering)), kind, p.program)
				eachSwitch(t, func(t *testing.T, options conformance.Options) {
					r := verified(t, b, corpus, options)
					if !r.Passed || r.Engine != string(options.Switch) || r.Skipped[traffic.Collision] == 0 || r.Classified < 500 {
						t.Errorf("%v; on %s, %d classified, skipped %v", r.Err(), r.Engine, r.Classified, r.Skipped)
					}
					for reason := traffic.NotIP; p.program == "" && reason <= traffic.LongHeaders; reason++ {
						if r.Skipped[reason] == 0 || r.Forwarded == 0 {
							t.Errorf("no packet was %s, or none was forwarded", reason)
						}
					}
				})
			})
		}
	}
}

func TestPublicCapturesOnTheSwitch(t *testing.T) {
	const formats = "../../shared/data/formats"
	if _, err := os.Stat(formats); err != nil {
		t.Skipf("%s is absent", formats)
	}
	b := buildP4(t, compileModel(t, modeltest.Rich(1, 8, 3), compiler.Fused))
	eachSwitch(t, func(t *testing.T, options conformance.Options) {
		if r := verified(t, b, corpusOf(t, os.DirFS(formats)), options); !r.Passed {
			t.Error(r.Err())
		}
	})
}

func TestRandomModelsOnTheEmbeddedSwitch(t *testing.T) {
	modeltest.Check(t, 16, func(t *rapid.T) {
		b := buildP4(t, modeltest.DrawAny(t))
		if r := verified(t, b, madeUpCorpus(t, rapid.Uint64().Draw(t, "traffic"), 200), conformance.Options{}); !exact(r) {
			t.Fatal(r.Err())
		}
	})
}

func TestOneFlippedWeightBitFails(t *testing.T) {
	for _, lowering := range []compiler.Lowering{compiler.Fused, compiler.Paper} {
		b := buildP4(t, compileModel(t, modeltest.Paper(1), lowering))
		b.Contents["weights_0"][2][5] ^= 1 // the last bit, which hardly ever changes a verdict
		eachSwitch(t, func(t *testing.T, options conformance.Options) {
			r := verified(t, b, madeUpCorpus(t, 1, 100), options)
			if r.Passed || len(r.FirstMismatches) == 0 {
				t.Fatal("it passed")
			}
			first := r.FirstMismatches[0]
			if first.Stage != "accumulate" || !strings.HasPrefix(first.Detail, "accumulator 5 ") || first.Packet == 0 || !strings.Contains(first.Flow, "<->") {
				t.Errorf("the first mismatch is %v", first)
			}
		})
	}
}

func TestFaultsInTheP4Fail(t *testing.T) {
	for _, test := range []struct{ old, replacement, stage string }{
		{"~(bit<16>) (sum + (sum >> 16))", "~(bit<16>) (sum + 2)", "forward"},
		{"if (flow.settled == 1) {", "if (flow.settled <= 1) {", "forward"},
		{"(4, 5 .. 15, _): later_fragment", "(4, 5 .. 15, _): malformed", "parse"},
	} {
		b := buildP4(t, compileModel(t, modeltest.Paper(1), compiler.Fused))
		b.Files[bmv2.MainFile] = bytes.Replace(b.Files[bmv2.MainFile], []byte(test.old), []byte(test.replacement), 1)
		r := verified(t, relink(t, b, frontend.Builtin, ""), madeUpCorpus(t, 1, 500), conformance.Options{})
		if len(r.FirstMismatches) == 0 || r.FirstMismatches[0].Stage != test.stage {
			t.Errorf("with %q: mismatches %v, want some in the stage %s", test.replacement, r.FirstMismatches, test.stage)
		}
	}
}
