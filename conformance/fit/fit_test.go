package fit_test

import (
	"context"
	"errors"
	"math"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/conformance/fit"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

func corpusOf(records []traffic.Record) *traffic.Corpus {
	return must.Be(traffic.FindFS(nil, fstest.MapFS{"flows.pcap": {Data: modeltest.Pcap(records)}}, "data"))
}

func TestTrialsAreWhatVerifyMeasures(t *testing.T) {
	corpus := corpusOf(modeltest.AsOnWire(synth.Traffic(1, 40, 200)))
	for name, m := range map[string]*model.Model{
		"sign": modeltest.Rich(1, 16, 3), "forest": modeltest.Forest(1, 8, 4, 5), "ReLU": modeltest.Deep(1, false, 4, 5, model.ReLU),
		"settling": modeltest.Bytes(1, 16, 3),
	} {
		r := must.Be(fit.Search(t.Context(), m, compiler.Options{}, corpus, 1))
		if r.Chosen == nil || r.Trials[0].Agreement == 1 {
			t.Fatalf("%s: chose %v of %+v", name, r.Chosen, r.Trials)
		}
		for _, trial := range []fit.Trial{r.Trials[0], r.Trials[1], *r.Chosen} {
			b := must.Be(native.Build(must.Be(compiler.Compile(m, compiler.Options{Format: trial.Format})), bundle.Frame{}))
			v := must.Be(conformance.Verify(t.Context(), b, corpus, conformance.Options{}))
			if v.FloatAgreement != trial.Agreement || v.Resources != trial.Resources || v.Flows != r.Flows {
				t.Errorf("%s: %v of %d flows, but verify measures %v of %d", name, trial.Agreement, r.Flows, v.FloatAgreement, v.Flows)
			}
		}
	}
}

// nearAThird is a linear model whose scores on any packet are a third and just
// below. One is rounded once, the other in two parts, so that they keep their
// order at some widths and not at the next.
func nearAThird(gap float64) (*model.Model, *traffic.Corpus) {
	m := &model.Model{
		Kind: model.MLP, Classes: []string{"a", "b"}, Window: 1, Decision: model.Decision{Rule: model.Margin},
		Features: traffic.Features{{Name: "direction", Axes: []traffic.Axis{{Field: traffic.Direction, Edges: []uint16{1}}}}},
		Layers:   []model.Layer{{Activation: model.Identity, Bias: []float64{1.0/6 - gap, 0}, Weights: [][]float64{{1.0 / 6, 1.0 / 3}, {0, 0}}}},
	}
	end := netip.MustParseAddrPort("192.0.2.1:1")
	data := synth.Frame{Source: end, Destination: end, Protocol: traffic.UDP}.Bytes()
	return m, corpusOf([]traffic.Record{{Link: traffic.Ethernet, Data: data, WireLength: len(data)}})
}

func TestALuckyFormatIsPassedOver(t *testing.T) {
	m, corpus := nearAThird(0.001)
	r := must.Be(fit.Search(t.Context(), m, compiler.Options{}, corpus, 1))
	first, chosen := slices.IndexFunc(r.Trials, r.Meets), slices.Index(r.Trials, *r.Chosen)
	if first >= chosen || r.Lucky || r.Meets(r.Trials[chosen-1]) || !r.Meets(r.Trials[chosen+1]) || !r.Meets(r.Trials[chosen+2]) {
		t.Errorf("chose %+v of %+v", r.Chosen, r.Trials)
	}
	if rest := r.Trials[chosen+3:]; len(rest) != 1 || rest[0].Bits != compiler.DefaultFormat.Bits {
		t.Errorf("the search went on with %+v", rest)
	}
}

func TestALuckyFormatIsTheLastResort(t *testing.T) {
	m, corpus := nearAThird(1e-12)
	r := must.Be(fit.Search(t.Context(), m, compiler.Options{}, corpus, 1))
	if !r.Lucky || *r.Chosen != r.Trials[slices.IndexFunc(r.Trials, r.Meets)] {
		t.Errorf("chose %+v of %+v", r.Chosen, r.Trials)
	}
}

func TestThePointFollowsTheWeights(t *testing.T) {
	m, corpus := nearAThird(0.1)
	for _, trial := range must.Be(fit.Search(t.Context(), m, compiler.Options{NoRescale: true}, corpus, 1)).Trials {
		if trial.Frac != trial.Bits { // a third needs no bit before the point, nor the first after it
			t.Errorf("got %+v", trial.Format)
		}
	}
}

func TestTheSearchStaysWithinABudget(t *testing.T) {
	m, corpus := nearAThird(0.001)
	r := must.Be(fit.Search(t.Context(), m, compiler.Options{}, corpus, 1, func(p *ir.Program) error {
		if p.Table("bias").Width >= 5 {
			return errors.New("too wide")
		}
		return nil
	}))
	if len(r.Trials) != 4 || r.Trials[3].Bits != 5 {
		t.Errorf("tried %+v", r.Trials)
	}
}

func TestRefusals(t *testing.T) {
	m, corpus := nearAThird(0.1)
	for _, goal := range []float64{0, 99, math.NaN()} {
		if _, err := fit.Search(t.Context(), m, compiler.Options{}, corpus, goal); err == nil {
			t.Errorf("a goal of %v was accepted", goal)
		}
	}
	if _, err := fit.Search(t.Context(), m, compiler.Options{}, corpusOf(nil), 1); err == nil || !strings.Contains(err.Error(), "no TCP or UDP flow") {
		t.Errorf("without flows: %v", err)
	}
	if _, err := fit.Search(t.Context(), m, compiler.Options{Lowering: compiler.Paper}, corpus, 1); err == nil || !strings.Contains(err.Error(), "paper") {
		t.Errorf("with a model that never compiles: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := fit.Search(ctx, m, compiler.Options{}, corpus, 1); !errors.Is(err, context.Canceled) {
		t.Errorf("after an interrupt: %v", err)
	}
}
