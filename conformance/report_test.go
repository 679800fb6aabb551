package conformance_test

import (
	"bytes"
	"encoding/xml"
	"math"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// threeFlows has one hidden unit, and three flows of one packet that set it to:
// a value on which all agree; one whose tanh is too weak for a verdict; and
// one whose lead of 2.17 passes softmax but not the margin.
func threeFlows(t *testing.T, lowering compiler.Lowering) (*bundle.Bundle, *traffic.Corpus) {
	m := &model.Model{
		Kind: model.MLP, Classes: []string{"<a>", "b", "c"}, Window: 4, SignForTanh: true, Decision: model.Decision{Rule: model.Softmax, Threshold: 0.1},
		Features: traffic.Features{{Name: "payload", Axes: []traffic.Axis{{Field: traffic.Payload, Edges: []uint16{1, 2}}}}},
		Layers: []model.Layer{
			{Activation: model.Tanh, Bias: []float64{0}, Weights: [][]float64{{3.5}, {0.25}, {-3.5}}},
			{Activation: model.Identity, Bias: []float64{1.5, 0, -1}, Weights: [][]float64{{2, 0, -3.17}}},
		},
	}
	var records []traffic.Record
	for payload := range 3 {
		end := netip.AddrPortFrom(netip.MustParseAddr("192.0.2.1"), uint16(payload))
		data := synth.Frame{Source: end, Destination: end, Protocol: traffic.UDP, Payload: payload}.Bytes()
		records = append(records, traffic.Record{Link: traffic.Ethernet, Data: data, WireLength: len(data)})
	}
	b, err := native.Build(compileModel(t, m, lowering), bundle.Frame{})
	if err != nil {
		t.Fatal(err)
	}
	return b, corpusOf(t, fstest.MapFS{"<a>/flows.pcap": {Data: modeltest.Pcap(records)}})
}

func TestDisagreementIsSplitByCause(t *testing.T) {
	for lowering, want := range map[compiler.Lowering]conformance.Causes{
		compiler.Fused: {Activation: 1},
		compiler.Paper: {Activation: 1, Rule: 1},
	} {
		b, corpus := threeFlows(t, lowering)
		r := verified(t, b, corpus, conformance.Options{})
		if agreement := 1 - float64(want.Activation+want.Rule)/3; r.Causes != want || math.Abs(r.FloatAgreement-agreement) > 1e-9 || !r.Passed {
			t.Errorf("%s: causes %+v and agreement %v, want %+v and %v", lowering, r.Causes, r.FloatAgreement, want, agreement)
		}
		activation := (2*(1/math.Tanh(3.5)-1) + 1/math.Tanh(0.25) - 1) / 3
		if row := r.Errors[0]; row.Class != "<a>" || row.Flows != 3 || row.Layers[0].Mean != 0 || math.Abs(row.Layers[1].Mean-activation) > 1e-9 {
			t.Errorf("%s: errors %+v, want %v at the activation", lowering, row, activation)
		}
	}
}

func TestRoundingShowsInANarrowFormat(t *testing.T) {
	compiled, err := compiler.Compile(modeltest.Rich(1, 8, 3), compiler.Options{Format: compiler.FormatOf(3)})
	if err != nil {
		t.Fatal(err)
	}
	b, err := native.Build(compiled, bundle.Frame{})
	if err != nil {
		t.Fatal(err)
	}
	r := verified(t, b, madeUpCorpus(t, 1, 500), conformance.Options{})
	if disagreeing := math.Round((1 - r.FloatAgreement) * float64(r.Flows-r.FlowsDisplaced)); disagreeing == 0 || r.Causes != (conformance.Causes{Rounding: int(disagreeing)}) {
		t.Errorf("%v flows disagree, and the causes are %+v", disagreeing, r.Causes)
	}
}

func TestGatesInJUnit(t *testing.T) {
	b, corpus := threeFlows(t, compiler.Fused)
	r := verified(t, b, corpus, conformance.Options{MinAgreement: 0.9, MinMacroF1: 0.79, Changed: []string{"<&>"}})
	var text bytes.Buffer
	if err := r.WriteJUnit(&text); err != nil {
		t.Fatal(err)
	}
	var parsed struct {
		Cases []struct {
			Failure struct {
				Message string `xml:"message,attr"`
			} `xml:"failure"`
		} `xml:"testsuite>testcase"`
	}
	if err := xml.Unmarshal(text.Bytes(), &parsed); err != nil {
		t.Fatal(err)
	}
	var failures []string
	for _, c := range parsed.Cases {
		failures = append(failures, c.Failure.Message)
	}
	const want = "<&> changed after compiling|||||agreement with float is 0.6667, and must be at least 0.9|"
	if got := strings.Join(failures, "|"); got != want || r.Passed {
		t.Errorf("failures %q, want %q", got, want)
	}
	if r := verified(t, b, corpus, conformance.Options{MinMacroF1: 0.81}); r.Passed {
		t.Errorf("a macro-F1 of %v passed a gate of 0.81", r.Accuracy.MacroF1)
	}
}

func TestNoPacketsIsNoPass(t *testing.T) {
	b, _ := threeFlows(t, compiler.Fused)
	if r := verified(t, b, corpusOf(t, fstest.MapFS{"empty.pcap": {Data: modeltest.Pcap(nil)}}), conformance.Options{}); r.Passed {
		t.Error("a verification of nothing passed")
	}
}
