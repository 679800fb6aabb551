package rwndlab

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

func TestRatioAndItsInterval(t *testing.T) {
	runs := func(seconds ...float64) (records []record) {
		for _, s := range seconds {
			records = append(records, record{Bytes: []int64{1, 100}, Seconds: []float64{s, 50}})
		}
		return records
	}
	// The residuals are -1, 0 and 1, and Student's t for 2 degrees of freedom is 4.303.
	got := compare(runs(1, 2, 3), runs(4, 4, 4), 0, 10)
	if got.Flows != 3 || got.Mean != 2 || got.Ratio != 0.5 || math.Abs(got.Margin-4.303/math.Sqrt(3)/4) > 1e-3 {
		t.Errorf("got %+v", got)
	}
}

func TestRunVersion1(t *testing.T) {
	r, err := readRecord("testdata/run-v1.json", 2)
	if err != nil || r.Arm != tables || r.Bytes[1] != 74698 || r.Seconds[1] != 0.012 {
		t.Errorf("read %+v, %v", r, err)
	}
	if _, err := readRecord("testdata/run-v1.json", 3); err == nil {
		t.Error("a run of other flows was read")
	}
}

// Real transfers are checked byte for byte, and by the receiving kernel's checksums.
func TestLinuxTransfersArriveThroughXDP(t *testing.T) {
	xdptest.Require(t, "ip", "tc", "ethtool")
	p, err := rwndtrain.Embedded()
	must.Do(t, err)
	e := Experiment{
		Engine: Linux, Policy: p, Arms: []string{"loop", "tables"}, Runs: 1, Jobs: 1, Directory: t.TempDir(),
		Scenario: &rwndtrain.Scenario{
			Topology: "tree", Pairs: [][2]int{{2, 1}, {3, 1}}, Rate: 40, FabricRate: 1000, Buffer: 64, Load: 2, Flows: 4, Burst: 2, Sizes: rwndtrain.Sizes{{1e5, 0}, {2e6, 1}},
		},
	}
	r, err := e.Run(t.Context())
	must.Do(t, err)
	for _, a := range r.Arms {
		if a.All.Flows != 4 || a.Medium.Mean < 8*1e6/40e6 {
			t.Errorf("%+v is faster than the link", a)
		}
	}
	recordings, err := filepath.Glob(filepath.Join(e.Directory, "*.csv"))
	if err != nil || len(recordings) != 1 {
		t.Fatalf("the recordings are %v, %v", recordings, err)
	}
	ports, err := rwndtrain.ReadRecording(recordings[0])
	must.Do(t, err)
	var acknowledged, sent uint64
	for _, o := range ports[0] {
		acknowledged, sent = acknowledged+o.ByteDiff, sent+o.TxBytes
	}
	if acknowledged < 1e6 || sent < acknowledged*9/10 {
		t.Errorf("the controller saw %d bytes acknowledged of %d sent", acknowledged, sent)
	}
}
