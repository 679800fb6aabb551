package conformance_test

import (
	"fmt"
	"slices"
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

func verifiedOnHost(t *testing.T, m *model.Model, options compiler.Options, corpus *traffic.Corpus) *conformance.Report {
	t.Helper()
	compiled, err := compiler.Compile(m, options)
	if err != nil {
		t.Fatal(err)
	}
	b, err := native.Build(compiled, bundle.Frame{})
	if err != nil {
		t.Fatal(err)
	}
	return verified(t, b, corpus, conformance.Options{})
}

// pageOf returns a report's page, and the ids of its sections.
func pageOf(t *testing.T, r *conformance.Report) (page, sections string) {
	t.Helper()
	var text strings.Builder
	if err := r.WriteHTML(&text); err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"ZgotmplZ", "NaN", "Inf", "<script", "src=", "href=", "url("} {
		if strings.Contains(text.String(), unwanted) {
			t.Errorf("the page has %q", unwanted)
		}
	}
	var ids []string
	for _, section := range strings.Split(text.String(), `<section id="`)[1:] {
		ids = append(ids, section[:strings.IndexByte(section, '"')])
	}
	return text.String(), strings.Join(ids, " ")
}

func TestEachKindOfModelReportsItsOwnLayers(t *testing.T) {
	for want, m := range map[string]*model.Model{
		"votes":                    modeltest.Forest(1, 5, 4, 3),
		"output":                   modeltest.Deep(1, false, 0, 3),
		"hidden,activation,output": modeltest.Paper(1),
		"hidden 1,activation 1,hidden 2,activation 2,output": modeltest.Deep(1, true, 4, 3, model.ReLU, model.Tanh),
	} {
		headroom, err := compiler.ParseHeadroom(compiler.SomeHeadroom, m)
		if err != nil {
			t.Fatal(err)
		}
		r := verifiedOnHost(t, m, compiler.Options{Headroom: headroom}, madeUpCorpus(t, 1, 200))
		var names []string
		for _, layer := range r.Errors[0].Layers {
			names = append(names, layer.Layer)
		}
		if got := strings.Join(names, ","); got != want || !r.Passed || r.Guaranteed > r.FloatAgreement || len(r.Bounds) != len(names)/2+1 {
			t.Fatalf("%s: layers %s, %d bounds, %v guaranteed of %v agreeing, %v", want, got, len(r.Bounds), r.Guaranteed, r.FloatAgreement, r.Err())
		}
		for i, b := range r.Bounds {
			if b.Layer != names[2*i] || !(0 < b.Mean && b.Mean < b.Largest && b.Largest <= b.Bound) {
				t.Errorf("%s: %+v", want, b)
			}
			// Spare lanes hold the lowest number of the format, and are not the model's.
			if n := r.Numbers[i]; !(-n.Limit < n.Lowest && n.Lowest < n.Highest && n.Highest <= n.Limit) {
				t.Errorf("%s: %+v", want, n)
			}
		}
		if page, _ := pageOf(t, r); !strings.Contains(page, "<h1>Passed") {
			t.Errorf("%s: the page does not say that it passed", want)
		}
	}
}

func TestAFlowThatDisagreesIsNamedWithItsCause(t *testing.T) {
	b, corpus := threeFlows(t, compiler.Paper)
	r := verified(t, b, corpus, conformance.Options{})
	var got []string
	for _, d := range r.FirstDisagreements {
		got = append(got, fmt.Sprintf("%s to %s by %v, lead %.2f", d.Float, d.Target, d.Causes, d.Lead))
	}
	want := []string{"unknown to <a> by [activation], lead 1.99", "c to unknown by [rule], lead 2.16"}
	if !slices.Equal(got, want) || r.Guaranteed != 1.0/3 {
		t.Errorf("got %q and %v guaranteed, want %q and a third", got, r.Guaranteed, want)
	}
	// 3.5, 0.25, -3.5 and a bias of 0, with 13 bits after the point.
	if n := r.Numbers[0]; n.Lowest != -3.5 || n.Highest != 3.5 || !slices.Equal(n.ByBits, []int{0: 1, 12: 1, 15: 2}) {
		t.Errorf("got %+v", n)
	}
}

func TestThePageHasTheSectionsThatTheDataAllows(t *testing.T) {
	flows := modeltest.Pcap(modeltest.AsOnWire(synth.Traffic(1, 600, 1500)))
	for want, files := range map[string]fstest.MapFS{
		"errors weights confusion packets resources disagreements": {"class0/a.pcap": {Data: flows}},
		"errors weights packets resources disagreements":           {"unlabelled.pcap": {Data: flows}},
		"weights resources": {"empty.pcap": {Data: modeltest.Pcap(nil)}},
	} {
		r := verifiedOnHost(t, modeltest.Rich(1, 8, 8), compiler.Options{Format: compiler.FormatOf(2)}, corpusOf(t, files))
		page, sections := pageOf(t, r)
		if sections != want {
			t.Errorf("sections %q, want %q", sections, want)
		}
		if r.Flows > 0 && (len(r.FirstDisagreements) != 100 || !strings.Contains(page, "these are the first 100")) {
			t.Errorf("%d of %d flows that disagree are listed", len(r.FirstDisagreements), r.Disagreeing)
		}
	}
}
