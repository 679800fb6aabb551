package netsim

import (
	"math"
	"os/exec"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
)

const storedRuns = "testdata/runs-v1.jsonl"

func near(got, want, tolerance float64) bool { return math.Abs(got-want) <= tolerance*want }

func wantSameResults(t *testing.T, got, want *Run) {
	t.Helper()
	for i, w := range want.Flows {
		if g := got.Flows[i]; !near(g.RTT, w.RTT, 1e-5) || !near(g.Rate, w.Rate, 1e-5) || !near(g.Completion, w.Completion, 1e-5) {
			t.Errorf("%s, flow %d: got %+v, want %+v", want.Name, i, g, w)
		}
	}
	for i, w := range want.Queues {
		if g := got.Queues[i]; math.Abs(g.Use-w.Use) > 1e-5 || g.Drops != w.Drops {
			t.Errorf("%s, port %d: got %+v, want %+v", want.Name, i, g, w)
		}
	}
}

// The stored runs are ns-3's, and have all three algorithms, a cycle, tiny
// queues, timeouts, and flows that start late, finish or are stopped.
func TestBuiltinDropsThePacketsThatNS3Drops(t *testing.T) {
	for _, want := range must.Get(ReadRuns(storedRuns))(t) {
		wantSameResults(t, must.Get(Builtin.Simulate(t.Context(), &want.Topology, want.Seed))(t), &want)
	}
}

func TestNS3(t *testing.T) {
	if exec.Command("pkg-config", "--exists", "ns3-internet").Run() != nil {
		t.Skip("needs ns-3 (libns3-dev) and pkg-config")
	}
	t.Setenv("XDG_CACHE_HOME", t.TempDir())

	campus := must.Get(ReadTopology(campusFile))(t)
	campus.Duration = 3
	campus.Flows[2].Start, campus.Flows[2].TimeLimit = 0.5, new(1.5)
	campus.Flows[3].Start, campus.Flows[3].DataLimit = 1, new(int64(20_000))
	wantSameResults(t, must.Get(Builtin.Simulate(t.Context(), campus, 1))(t),
		must.Get(NS3.Simulate(t.Context(), campus, 1))(t))

	// The engines draw their losses apart, so they can agree only on average.
	lossy := line(Reno, 100, 20, 125, 100)
	lossy.Links[0].Loss = 0.01
	got, want := must.Get(Builtin.Simulate(t.Context(), lossy, 1))(t).Flows[0],
		must.Get(NS3.Simulate(t.Context(), lossy, 1))(t).Flows[0]
	if want.Rate > 10 || !near(got.Rate, want.Rate, 0.2) {
		t.Errorf("over a lossy link: got %+v, ns-3 %+v", got, want)
	}
}

func TestMissingCompilerIsExplained(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	_, err := NS3.Simulate(t.Context(), must.Get(ReadTopology(campusFile))(t), 1)
	wantError(t, err, "needs g++ and libns3-dev")
}
