package rwndtrain

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/rwnd"
)

func scenario(t testing.TB, name string) *Scenario {
	t.Helper()
	data, err := os.ReadFile("../../examples/congestion/" + name + ".json")
	must.Do(t, err)
	s, err := DecodeScenario(name, data)
	must.Do(t, err)
	return s
}

func TestRunsHaveTheirLoadAndTheirLargeFlows(t *testing.T) {
	s := scenario(t, "deep")
	s.Flows = 1000
	transfers := s.Transfers(1)
	var total, large float64
	for _, f := range transfers {
		if total += float64(f.Bytes); f.Bytes > 1e7 {
			large++
		}
	}
	if load := s.seconds(total) / transfers[999].Start.Seconds(); math.Abs(load-s.Load) > 0.01 || large != 30 {
		t.Errorf("the load is %g, with %g large flows", load, large)
	}
}

func TestRoutesAreShortest(t *testing.T) {
	for topology, want := range map[string][2]int{"tree": {3, 7}, "fat-tree": {5, 7}, "star": {3, 3}} {
		s := Scenario{Topology: topology}
		if got := [2]int{len(s.Route(2, 1)), len(s.Route(8, 1))}; got != want {
			t.Errorf("%s: the routes have %v nodes, want %v", topology, got, want)
		}
	}
}

func FuzzSizes(f *testing.F) {
	for text, valid := range map[string]bool{
		"1e3 0.5\r\n2e3 1\n": true, "1000 50 # percent\n2000,100": true, "\ufeffSizes\rbytes;share\r1000;0,5\r;\r2000;1": true, "\"1000\",\"50%\"\n2000, 100%": true,
		"": false, "5 0.5": false, "9 0.5\n3 1": false, "1 NaN\n2 1": false, "size share": false, "1,000 0.5\n2,000 1": false, "1.000 1": false, "1 000 1": false,
		"size (KB),cdf\n1,0.5\n2,1": false, "size_mb cdf\n1 0.5\n2 1": false, "Flows of up to 30 MB\n1000 0.5\n2000 1": true,
	} {
		if got, err := DecodeSizes("f", []byte(text)); (err == nil) != valid || valid && !slices.Equal(got, Sizes{{1000, 0.5}, {2000, 1}}) {
			f.Errorf("%q: %v, %v", text, got, err)
		}
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if sizes, err := DecodeSizes("f", data); err == nil && !(sizes.quantile(0.5) >= 0 && sizes.mean() <= 2*maxFlowSize) {
			t.Errorf("read %v", sizes)
		}
	})
}

func TestCountersWrapAndReset(t *testing.T) {
	for _, c := range [][3]uint64{{5, 9, 4}, {math.MaxUint32 - 1, 3, 5}, {math.MaxUint64 - 1, 3, 5}, {1000, 7, 7}, {1 << 40, 7, 7}} {
		if got := rise(c[0], c[1]); got != c[2] {
			t.Errorf("from %d to %d is a rise of %d, want %d", c[0], c[1], got, c[2])
		}
	}
}

func TestPaperReward(t *testing.T) {
	for throughput, want := range map[float64][3]float64{0.96: {5, 0, -2}, 1.04: {5, 0, -2}, 0.9: {-10, 0, 10}, 1.1: {-5, 0, 5}} {
		for i := range want {
			if got := paperReward(outcome{window: uint32(i), lastWindow: 1, throughput: throughput, lastThroughput: 1}); got != want[i] {
				t.Errorf("throughput %g after a change of %d earns %g, want %g", throughput, i-1, got, want[i])
			}
		}
	}
}

func TestControllerFollowsAFlowAndRecordsIt(t *testing.T) {
	p, err := Embedded()
	must.Do(t, err)
	var text strings.Builder
	var seen []Observation
	recorder := NewRecorder(&text)
	c := Controller{Policy: p, Rates: map[uint32]float64{1: 8}, Observe: func(d *Decision) {
		seen = append(seen, d.Ports[0].Observation)
		must.Do(t, recorder.Write(d))
	}}
	for i, step := range []struct {
		bytes, dropped, diff uint64
		load                 rwnd.Load
	}{{9e6, 5, 0, rwnd.Low}, {9.9e6, 5, 9e5, rwnd.High}, {9.9e6, 6, 0, rwnd.Congested}, {5e5, 0, 5e5, rwnd.Medium}} {
		d := c.Step(time.Duration(i)*time.Second, rwnd.Snapshot{
			Ports: map[uint32]rwnd.PortCounters{1: {TxBytes: step.bytes, TxDropped: step.dropped}},
			Flows: []rwnd.FlowCounters{{Flow: simulatedFlow(0), Port: 1, Bytes: step.bytes}, {Flow: simulatedFlow(1), Port: 2, Bytes: step.bytes}},
		})
		if port := d.Ports[0]; port.ByteDiff != step.diff || port.Rule() != step.load || len(d.Flows) != min(i, 1) {
			t.Errorf("step %d: got %+v and %d limits", i, port, len(d.Flows))
		}
	}
	path := filepath.Join(t.TempDir(), "run.csv")
	must.Do(t, os.WriteFile(path, []byte(text.String()), 0o600))
	runs, err := ReadRecording(path)
	if err != nil || len(runs) != 1 || !slices.Equal(runs[0], seen) {
		t.Errorf("read %v, %v from:\n%s", runs, err, &text)
	}
}

func TestRecordingVersion1(t *testing.T) {
	runs, err := ReadRecording("testdata/recording-v1.csv")
	must.Do(t, err)
	if got := runs[0][len(runs[0])-1]; len(runs) != 1 || got.TxBytes != 659389 || got.Flows != 2 || got.Rule() != rwnd.High {
		t.Errorf("read %d ports, and last %+v", len(runs), got)
	}
}

// One segment starves a path with a millisecond of delay, and 8 MiB fills its buffer.
func TestTrainingFindsTheWindowBetween(t *testing.T) {
	s := scenario(t, "deep")
	s.Delay, s.Flows, s.Sizes = 1, 8, Sizes{{1e6, 0}, {2e6, 1}}
	o := Options{Windows: []uint32{1500, 16 << 10, 8 << 20}, Reward: Share, Episodes: 12, Seed: 1, Scenarios: []*Scenario{s}}
	p, err := Train(t.Context(), o)
	must.Do(t, err)
	if got := p.Choose(rwnd.StateOf(600e3, rwnd.Claim(0), 2, rwnd.High)); got != 1 {
		t.Errorf("it chose %d", p.Windows[got])
	}
	again, err := Train(t.Context(), o)
	if err != nil || !reflect.DeepEqual(p, again) {
		t.Errorf("the same options gave another policy, or %v", err)
	}
}

func TestClassifiersOnUnseenRuns(t *testing.T) {
	p, err := Embedded()
	must.Do(t, err)
	runs, err := (&Options{Seed: 99, Sizes: Sizes{{0, 0}, {6e5, 1}}}).Observe(t.Context(), p, 16)
	must.Do(t, err)
	if got := accuracy(func(e *example) rwnd.Load { return p.Forest.Classify(&e.inputs) }, examplesOf(runs, 0)); got < 0.98 {
		t.Errorf("the embedded forest is right on %g", got)
	}
	c, err := Compare(t.Context(), runs, 1)
	must.Do(t, err)
	for _, score := range c.Scores {
		if score.Now < 0.85 || score.Next >= score.Now {
			t.Errorf("%+v", score)
		}
	}
}

// This path holds 250 kB, over which windows of a few kB would crawl.
func TestTheEmbeddedPolicyServesALongPath(t *testing.T) {
	p, err := Embedded()
	must.Do(t, err)
	s := scenario(t, "deep")
	s.Rate, s.Delay, s.Flows = 400, 5, 40
	transfers := s.Transfers(s.Seed)
	total := func(times []time.Duration, err error) (seconds float64) {
		must.Do(t, err)
		for _, time := range times {
			seconds += time.Seconds()
		}
		return seconds
	}
	alone := total(s.Simulate(t.Context(), transfers, nil, 0))
	tables := total(s.Simulate(t.Context(), transfers, new(p.Table()), s.RTT()))
	loop := total(s.SimulateLoop(t.Context(), transfers, &Controller{Policy: p, RTT: s.RTT()}, DefaultInterval))
	if max(tables, loop) > 1.2*alone {
		t.Errorf("the flows take %.2f s with CUBIC alone, %.2f s under the tables and %.2f s under the loop", alone, tables, loop)
	}
}

func TestRungsAddUpToAWindow(t *testing.T) {
	p, r := must.Be(rwnd.New([]uint32{1, 2, 3, 4})), firstRungs()
	r[rwnd.Stages+2], r[rwnd.Stages+3] = -1, 2
	r.apply(p)
	for row := range rwnd.Rows {
		f := rwnd.StateAt(row).Features()
		if got, want := p.Choose(rwnd.StateAt(row)), max(0, min(r[f[0]]+r[f[1]]+r[f[2]], 3)); got != want {
			t.Errorf("%s has window %d, want %d", rwnd.StateAt(row), got, want)
		}
	}
}
