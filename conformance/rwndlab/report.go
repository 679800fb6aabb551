package rwndlab

import (
	"math"
	"path/filepath"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/wiresum/wiresum/internal/plot"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

// The sizes, in bytes, below which a flow is small and above which it is large.
const (
	smallFlow = rwndtrain.MediumBytes
	largeFlow = rwndtrain.LargeBytes
)

// Report is the completion times of an experiment.
type Report struct {
	Engine Engine `json:"engine"`
	Runs   int    `json:"runs"`
	// The ratios of the exported policy to CUBIC alone, if it ran on such flows.
	SmallRatio float64 `json:"small_fct_ratio,omitzero"`
	LargeRatio float64 `json:"large_fct_ratio,omitzero"`
	// Lag is by how much flows started late, on average, in the worst run. It
	// shows whether the machine kept up.
	Lag  float64 `json:"lag_seconds"`
	Arms []Arm   `json:"arms"` // CUBIC alone first
}

// Arm is the completion times of one way to carry the flows, by their size.
type Arm struct {
	Name   string `json:"name"`
	Small  Times  `json:"small"`
	Medium Times  `json:"medium"`
	Large  Times  `json:"large"`
	All    Times  `json:"all"`
}

// Times are the completion times of some flows. Without flows, all are zero.
type Times struct {
	Flows int     `json:"flows"`
	Mean  float64 `json:"mean_seconds"`
	// Ratio is Mean over that of CUBIC alone. Margin is half the width of its 95%
	// confidence interval, taking each pair of runs as one sample; 0 for one run.
	Ratio  float64 `json:"ratio"`
	Margin float64 `json:"margin"`

	seconds []float64
}

func newReport(engine Engine, results [][]record) *Report {
	r := &Report{Engine: engine, Runs: len(results[0])}
	for _, runs := range results {
		for _, run := range runs {
			r.Lag = max(r.Lag, run.Lag)
		}
		within := func(least, most int64) Times { return compare(runs, results[0], least, most) }
		a := Arm{runs[0].Arm, within(0, smallFlow-1), within(smallFlow, largeFlow), within(largeFlow+1, math.MaxInt64), within(0, math.MaxInt64)}
		if r.Arms = append(r.Arms, a); a.Name == tables {
			r.SmallRatio, r.LargeRatio = a.Small.Ratio, a.Large.Ratio
		}
	}
	return r
}

// compare estimates a ratio of means, with the variance of a ratio estimator.
func compare(runs, baselines []record, least, most int64) (t Times) {
	sums, baseSums := make([]float64, len(runs)), make([]float64, len(runs))
	for i, run := range runs {
		for flow, bytes := range run.Bytes {
			if bytes >= least && bytes <= most {
				t.seconds = append(t.seconds, run.Seconds[flow])
				sums[i] += run.Seconds[flow]
				baseSums[i] += baselines[i].Seconds[flow]
			}
		}
	}
	if t.Flows = len(t.seconds); t.Flows == 0 {
		return t
	}
	base := stat.Mean(baseSums, nil)
	t.Mean, t.Ratio = stat.Mean(t.seconds, nil), stat.Mean(sums, nil)/base
	if n := float64(len(runs)); n > 1 {
		for i := range sums {
			sums[i] -= t.Ratio * baseSums[i]
		}
		t.Margin = distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * stat.StdDev(sums, nil) / math.Sqrt(n) / base
	}
	return t
}

// Plot draws the distributions of the completion times into a directory, as
// small.svg, medium.svg and large.svg, where there are such flows.
func (r *Report) Plot(dir string) error {
	for _, size := range []struct {
		file, title string
		of          func(Arm) Times
	}{
		{"small.svg", "Flows under 1 MB", func(a Arm) Times { return a.Small }},
		{"medium.svg", "Flows of 1 to 10 MB", func(a Arm) Times { return a.Medium }},
		{"large.svg", "Flows over 10 MB", func(a Arm) Times { return a.Large }},
	} {
		if !slices.ContainsFunc(r.Arms, func(a Arm) bool { return size.of(a).Flows > 0 }) {
			continue
		}
		chart := plot.New(size.title, "completion time, seconds", "share of flows")
		for _, a := range r.Arms {
			chart.CDF(a.Name, size.of(a).seconds)
		}
		if err := chart.Save(filepath.Join(dir, size.file)); err != nil {
			return err
		}
	}
	return nil
}
