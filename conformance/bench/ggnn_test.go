//go:build linux

package bench_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model/ggnn"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
	"github.com/wiresum/wiresum/trainer/netsim"
)

// predictionSeconds is the CPU time from a topology to its prediction, the fluid model included.
func predictionSeconds(b *testing.B, m *ggnn.Model, t *netsim.Topology) float64 {
	return bench.FastestPass(b, 3, func() { m.Predict(must.Get(tcptrainer.Analyze(t, m.Shape))(b)) }).Seconds()
}

func storedExamples(b *testing.B, set string) []tcptrainer.Example {
	paths := []string{storedNS3Runs + set + ".jsonl.gz"}
	return must.Get(tcptrainer.ReadExamples(b.Context(), paths, tcptrainer.DefaultOptions().Shape,
		func(int, int) {}))(b)
}

// BenchmarkGGNNSpeed runs ns-3 and the embedded model on the first stored D2 topologies.
func BenchmarkGGNNSpeed(b *testing.B) {
	const topologies = 5
	if exec.Command("pkg-config", "--exists", "ns3-internet").Run() != nil {
		b.Skip("needs ns-3 (libns3-dev) and pkg-config")
	}
	m := must.Get(ggnn.Embedded())(b)
	var ns3, ours float64
	for b.Loop() {
		for _, run := range readRuns(b, storedNS3Runs+"D2.jsonl.gz")[:topologies] {
			ns3 += simulateAgain(b, netsim.NS3, run).CPUSeconds
			ours += predictionSeconds(b, m, &run.Topology)
		}
	}
	b.ReportMetric(ns3/float64(b.N*topologies), "ns3-cpu-s/topology")
	b.ReportMetric(1e3*ours/float64(b.N*topologies), "cpu-ms/topology")
	b.ReportMetric(ns3/ours, "x-ns3")
}

// BenchmarkGGNNScaling multiplies D3's routers and flows. A graph's size is its
// nodes and edges; routes get longer too, so that grows faster than the factor.
func BenchmarkGGNNScaling(b *testing.B) {
	const topologies = 3
	m := must.Get(ggnn.Embedded())(b)
	perElement := func(factor float64) float64 {
		g := must.Get(netsim.Preset("D3"))(b)
		for _, r := range []*netsim.Range{&g.Routers, &g.Flows} {
			r.Min, r.Max = factor*r.Min, factor*r.Max
		}
		seconds, elements := 0.0, 0
		for seed := range topologies {
			t := must.Get(g.Generate(strconv.Itoa(seed)))(b)
			in := must.Get(tcptrainer.Analyze(t, m.Shape))(b).Graph(m.Shape).ONNXInputs()
			seconds += predictionSeconds(b, m, t)
			elements += len(in.Nodes) + len(in.EdgeWeights)
		}
		b.ReportMetric(1e3*seconds/topologies, fmt.Sprintf("cpu-ms@%gx", factor))
		b.ReportMetric(1e6*seconds/float64(elements), fmt.Sprintf("µs/element@%gx", factor))
		return seconds / float64(elements)
	}
	for b.Loop() {
		small, middle, large := perElement(1), perElement(3), perElement(10)
		b.ReportMetric(max(middle, large)/small, "x-small-per-element")
	}
}

// BenchmarkGGNNEpoch trains on the stored D2 graphs, here and in PyTorch Geometric, with one thread each.
func BenchmarkGGNNEpoch(b *testing.B) {
	python := os.Getenv("WIRESUM_PYTHON")
	if python == "" {
		b.Skip("WIRESUM_PYTHON names no Python with PyTorch Geometric")
	}
	examples := storedExamples(b, "D2")
	thesis := tcptrainer.DefaultOptions()
	thesis.Shape.Hidden, thesis.Shape.Steps = 64, 10
	for name, options := range map[string]tcptrainer.Options{"default": tcptrainer.DefaultOptions(), "thesis": thesis} {
		b.Run(name, func(b *testing.B) {
			options.Split = 1 - 1e-9 // all but one
			training := must.Get(tcptrainer.NewTraining(examples, options))(b)
			for b.Loop() {
				ours := bench.FastestPass(b, 5, func() { must.Get(training.Step(b.Context()))(b) }).Seconds()
				theirs := pygEpochSeconds(b, python, examples[1:], options)
				b.ReportMetric(1e6*ours/float64(len(examples)-1), "cpu-µs/graph")
				b.ReportMetric(theirs/ours, "x-pyg")
			}
		})
	}
}

func pygEpochSeconds(b *testing.B, python string, examples []tcptrainer.Example, o tcptrainer.Options) float64 {
	var graphs []*ggnn.ONNXInputs
	for _, e := range examples {
		graphs = append(graphs, e.Graph(o.Shape).ONNXInputs())
	}
	path := filepath.Join(b.TempDir(), "graphs.json")
	if err := os.WriteFile(path, must.Get(json.Marshal(graphs))(b), 0o600); err != nil {
		b.Fatal(err)
	}
	cmd := exec.CommandContext(b.Context(), python, "-B", "testdata/ggnn.py", path, strconv.Itoa(o.Shape.Hidden), strconv.Itoa(o.Shape.Steps), strconv.Itoa(o.BatchSize))
	cmd.Stderr = b.Output()
	return must.Get(strconv.ParseFloat(strings.TrimSpace(string(must.Get(cmd.Output())(b))), 64))(b)
}
