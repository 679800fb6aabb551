package conformance

import (
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// A sound compiler never fails this check, so the faults are put into the trace.
func TestBreakingTheProofFailsACheck(t *testing.T) {
	compiled, err := compiler.Compile(modeltest.Rich(1, 8, 3), compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	flow := make([]traffic.Observation, 3)
	_, accumulators := ref.NewMachine(compiled.Program, compiled.Contents).Evaluate(flow)
	float, bounds := compiled.Model.Evaluate(flow), compiled.Bounds()
	for name, test := range map[string]struct {
		fault  func(fixed *model.Trace)
		passes bool
	}{
		"just within":     {func(f *model.Trace) { f.Hidden[0][5] = float.Hidden[0][5] + 0.99*bounds[0][5] }, true},
		"a hidden unit":   {func(f *model.Trace) { f.Hidden[0][5] = float.Hidden[0][5] + 1.01*bounds[0][5] }, false},
		"a score":         {func(f *model.Trace) { f.Scores[2] = float.Scores[2] - 1.01*bounds[1][2] }, false},
		"another verdict": {func(f *model.Trace) { f.Verdict ^= 1 }, false},
	} {
		fixed, study := compiled.Explainer().Trace(accumulators), newBoundStudy(compiled)
		test.fault(&fixed)
		study.add(float, fixed)
		r := Report{Outcome: newOutcome("test", "", nil), Packets: 3, Classified: 3, Flows: 1, Coverage: 1, Proof: study.finish()}
		if r.judge(Options{}); r.Passed != test.passes || !r.Passed && !strings.Contains(r.Err().Error(), "1 of 1 flows lie beyond") {
			t.Errorf("%s: got %v", name, r.Err())
		}
	}
}

func TestCourseKeepsTheLastVerdictOfShortFlows(t *testing.T) {
	a, b, study := model.VerdictFor(0), model.VerdictFor(1), newCourseStudy(4)
	study.add(0, []verdictPair{{a, a}})
	study.add(1, []verdictPair{{a, b}, {b, a}, {b, b}})
	study.add(-1, []verdictPair{{a, a}, {a, b}})
	study.add(-1, []verdictPair{{b, b}})
	want := []PacketScore{{1, 0.75, 1, 0.5}, {2, 0.5, 0.5, 1}, {3, 0.75, 1, 1}, {4, 0.75, 1, 1}}
	for i, got := range study.table() {
		if got != want[i] {
			t.Errorf("got %+v, want %+v", got, want[i])
		}
	}
}

func TestPercentNeverRoundsToNoneOrAll(t *testing.T) {
	for share, want := range map[float64]string{0: "0%", 1e-9: "<0.00001%", 0.000012: "0.0012%", 0.5: "50.00%", 0.999999: "99.99%", 1: "100%", 2.5: "250.00%"} {
		if got := percent(share); got != want {
			t.Errorf("%v is %s, want %s", share, got, want)
		}
	}
}
