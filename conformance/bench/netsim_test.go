package bench_test

import (
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/wiresum/wiresum/trainer/netsim"
)

const storedNS3Runs = "../../examples/tcp/ns3/"

// BenchmarkNetsimSpeed runs both engines on the first stored D2 topologies.
func BenchmarkNetsimSpeed(b *testing.B) {
	const topologies = 5
	if exec.Command("pkg-config", "--exists", "ns3-internet").Run() != nil {
		b.Skip("needs ns-3 (libns3-dev) and pkg-config")
	}
	runs := readRuns(b, storedNS3Runs+"D2.jsonl.gz")[:topologies]
	var ns3, builtin float64
	for b.Loop() {
		for _, run := range runs {
			ns3 += simulateAgain(b, netsim.NS3, run).CPUSeconds
			builtin += simulateAgain(b, netsim.Builtin, run).CPUSeconds
		}
	}
	b.ReportMetric(ns3/float64(b.N*topologies), "ns3-cpu-s/topology")
	b.ReportMetric(builtin/float64(b.N*topologies), "cpu-s/topology")
	b.ReportMetric(ns3/builtin, "x-ns3")
}

// BenchmarkNetsimAgreement compares the built-in simulator with each stored set
// of ns-3 runs, flow by flow and queue by queue.
func BenchmarkNetsimAgreement(b *testing.B) {
	sets, err := filepath.Glob(storedNS3Runs + "*.jsonl.gz")
	if err != nil || len(sets) == 0 {
		b.Fatalf("no runs in %s: %v", storedNS3Runs, err)
	}
	for _, set := range sets {
		b.Run(strings.TrimSuffix(filepath.Base(set), ".jsonl.gz"), func(b *testing.B) {
			runs := readRuns(b, set)
			var gaps engineGaps
			for b.Loop() {
				gaps = engineGaps{}
				for _, run := range runs {
					gaps.add(run, simulateAgain(b, netsim.Builtin, run))
				}
			}
			b.ReportMetric(float64(len(runs)), "topologies")
			b.ReportMetric(float64(gaps.identical), "identical")
			b.ReportMetric(gaps.cpuSeconds/float64(len(runs)), "cpu-s/topology")
			b.ReportMetric(100*stat.Mean(gaps.queue, nil), "queue-mean-points")
			reportGaps(b, "rtt", gaps.rtt)
			reportGaps(b, "rate", gaps.rate)
		})
	}
}

type engineGaps struct {
	rtt, rate, queue []float64
	identical        int // topologies in which every flow has the same rate and every queue the same drops
	cpuSeconds       float64
}

func (g *engineGaps) add(want netsim.Run, got *netsim.Run) {
	identical := true
	for i, flow := range want.Flows {
		g.rtt = append(g.rtt, math.Abs(got.Flows[i].RTT/flow.RTT-1))
		g.rate = append(g.rate, math.Abs(got.Flows[i].Rate/flow.Rate-1))
		identical = identical && got.Flows[i].Rate == flow.Rate
	}
	for i, queue := range want.Queues {
		g.queue = append(g.queue, math.Abs(got.Queues[i].Use-queue.Use))
		identical = identical && got.Queues[i].Drops == queue.Drops
	}
	if identical {
		g.identical++
	}
	g.cpuSeconds += got.CPUSeconds
}

func reportGaps(b *testing.B, metric string, gaps []float64) {
	slices.Sort(gaps)
	median := stat.Quantile(0.5, stat.Empirical, gaps, nil)
	b.ReportMetric(100*median, metric+"-median-%")
	b.ReportMetric(100*stat.Mean(gaps, nil), metric+"-mean-%")
	b.ReportMetric(100*gaps[len(gaps)-1], metric+"-max-%")
}

func readRuns(b *testing.B, path string) []netsim.Run {
	runs, err := netsim.ReadRuns(path)
	if err != nil {
		b.Fatal(err)
	}
	return runs
}

func simulateAgain(b *testing.B, engine netsim.Engine, run netsim.Run) *netsim.Run {
	again, err := engine.Simulate(b.Context(), &run.Topology, run.Seed)
	if err != nil {
		b.Fatal(err)
	}
	return again
}
