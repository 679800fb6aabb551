package ggnn

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/trainer/netsim"
)

func campus(t testing.TB) *netsim.Topology {
	return must.Get(netsim.ReadTopology("../../examples/tcp/campus.json"))(t)
}

func ExampleAnalyze() {
	topology := must.Be(netsim.ReadTopology("../../examples/tcp/campus.json"))
	m := must.Be(ggnn.Embedded())
	prediction := m.Predict(must.Be(Analyze(topology, m.Shape)))
	fmt.Printf("%.0f Mbit/s\n", prediction.Rate[1])
	// Output: 10 Mbit/s
}

// A stored model corrects an estimate, so it means the same only while the
// opening, the fluid model and the features stay as they are.
func TestAModelOfVersion1PredictsAsItDid(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("fused multiplications round otherwise, and TCP magnifies that")
	}
	m := must.Get(ggnn.Load("../../model/ggnn/testdata/v1.json"))(t)
	got := m.Predict(must.Get(Analyze(campus(t), m.Shape))(t))
	wantRTT, wantRate := []float64{77.115, 114.718, 63.720, 64.624}, []float64{15.647, 9.547, 17.616, 5.947}
	if !floats.EqualApprox(got.RTT, wantRTT, 1e-3) || !floats.EqualApprox(got.Rate, wantRate, 1e-3) {
		t.Errorf("got RTTs of %.4f and rates of %.4f", got.RTT, got.Rate)
	}
}

func TestFlowsThatEndInTheOpeningAreAsSimulated(t *testing.T) {
	topology := campus(t)
	topology.Flows[0].DataLimit, topology.Flows[1].TimeLimit = new(int64(400_000)), new(4.0)
	want, got := must.Get(netsim.Builtin.Simulate(t.Context(), topology, 1))(t).Flows,
		must.Get(Analyze(topology, ggnn.Shape{}))(t).Baseline
	for flow, tolerance := range []float64{1e-4, 0.05} {
		if math.Abs(got.Rate[flow]/want[flow].Rate-1) > tolerance || math.Abs(got.RTT[flow]/want[flow].RTT-1) > 1e-4 {
			t.Errorf("flow %d: got %v ms and %v Mbit/s, want %+v", flow, got.RTT[flow], got.Rate[flow], want[flow])
		}
	}
}

func TestFastFlowsHaveAShortOpening(t *testing.T) {
	topology := campus(t)
	for i := range topology.Links {
		topology.Links[i].Bandwidth, topology.Links[i].Delay = 100_000, 0.001
	}
	topology.Flows = topology.Flows[:1]
	a := must.Get(Analyze(topology, ggnn.Shape{}))(t)
	if opening := a.Network.Opening; opening.Time > 0.01 || a.Baseline.Rate[0] < 80_000 {
		t.Errorf("after an opening of %v s, the rate is %v Mbit/s", opening.Time, a.Baseline.Rate[0])
	}
}

func TestAnyTopologyHasAFinitePrediction(t *testing.T) {
	m := must.Get(ggnn.Embedded())(t)
	outer, shape := t, ggnn.Shape{Opening: 2000}
	rapid.Check(t, func(t *rapid.T) {
		one := func(values ...float64) float64 { return rapid.SampledFrom(values).Draw(t, "value") }
		topology := campus(outer)
		topology.Duration, topology.Flows = one(1e-6, 0.01, 0.3, 0.3, 1, 1, 10, 86_400), topology.Flows[:2]
		for i := range topology.Links {
			link := &topology.Links[i]
			link.Bandwidth, link.Delay, link.Loss = one(0.001, 10, 10, 400_000), one(0, 5, 20, 10_000), one(0, 0, 0, 0.01, 1)
		}
		for i := range topology.Nodes {
			topology.Nodes[i].QueueSize = one(2, 125, 1e6)
		}
		topology.Flows[1].Start, topology.Flows[1].DataLimit = topology.Duration*one(0, 0.99), new(int64(one(1, 1e5, 1e15)))
		p := m.Predict(must.Be(Analyze(topology, shape))) // a panic lets rapid shrink the case
		if slices.ContainsFunc(append(p.RTT, p.Rate...), func(x float64) bool { return !(x > 0 && x < math.MaxFloat32) }) ||
			slices.ContainsFunc(p.Use, func(x float64) bool { return !(x >= 0 && x <= 1) }) {
			t.Fatalf("got %+v", p)
		}
	})
}

// The limits are the best figures of Schwegmann's thesis.
func TestTheEmbeddedModelBeatsTheThesisOnNS3(t *testing.T) {
	examples := examplesOf(t, stored(t, "D2"))
	got, fluid := Evaluate(examples, must.Get(ggnn.Embedded())(t).Predict).Errors, Evaluate(examples, fluidAlone).Errors
	if len(examples) < 200 || got.RTT >= 0.0166 || got.Rate >= 0.0957 || got.Use > 0.008 || got.score() >= fluid.score() {
		t.Errorf("on %d runs the errors are %+v, and without the graph network %+v", len(examples), got, fluid)
	}
}

func TestAModelOfVersion2PredictsAsItDid(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("fused multiplications round otherwise, and TCP magnifies that")
	}
	m := must.Get(ggnn.Load("../../model/ggnn/testdata/v2.json"))(t)
	a := must.Get(Analyze(campus(t), m.Shape))(t)
	low, high, _ := m.Intervals(a, m.Predict(a))
	got := []float64{low.RTT[0], high.RTT[0], low.Rate[1], high.Rate[1]}
	if !floats.EqualApprox(got, []float64{77.1416, 96.2292, 1.0911, 9.6405}, 1e-3) {
		t.Errorf("got %.4f", got)
	}
}

func TestFreshDumbbells(t *testing.T) {
	g, runs := must.Get(netsim.Preset("dumbbell"))(t), make([]netsim.Run, 30)
	for i := range runs {
		runs[i] = *must.Get(netsim.Builtin.Simulate(t.Context(), must.Get(g.Generate(fmt.Sprint("test-", i)))(t), 1))(t)
	}
	r := must.Get(Assess(must.Get(ggnn.Embedded())(t), examplesOf(t, runs), false))(t)
	if r.Rate > 0.12 || r.RTT > 0.0166 || min(r.Coverage.Rate, r.Coverage.RTT) < 0.8 {
		t.Errorf("the errors are %+v, and the intervals cover %+v", r.Errors, r.Coverage)
	}
}
