package native_test

import (
	"encoding/binary"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/examples/iot"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/onnx"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/native/internal/kernel"
	"github.com/wiresum/wiresum/traffic"
)

// forestLoad is every packet of the example flows that lies inside a window.
type forestLoad struct {
	classes []string
	flows   int
	batches []kernel.Batch
	rows    []float32 // the standard statistics after each packet
	labels  []byte
}

func newForestLoad(b *testing.B) *forestLoad {
	corpus, err := traffic.FindFS(nil, iot.Captures(), "example")
	must.Do(b, err)
	data, err := corpus.Dataset(model.DefaultWindow)
	must.Do(b, err)
	load, statistics := &forestLoad{classes: data.Classes, flows: len(data.Samples)}, traffic.StandardStatistics()
	for flow, sample := range data.Samples {
		values := statistics.Initial()
		for number, o := range sample.AppendObservations(nil, sample.Steps) {
			statistics.Observe(values, &o)
			for _, value := range values {
				load.rows = append(load.rows, float32(value))
			}
			i := len(load.labels) % kernel.BatchSize
			if load.labels = append(load.labels, byte(sample.Class)); i == 0 {
				load.batches = append(load.batches, kernel.Batch{})
			}
			load.batches[len(load.batches)-1].Set(i, kernel.Flow(uint32(flow), number == 0), &o)
			load.batches[len(load.batches)-1].SetMore(i, &o)
		}
	}
	return load
}

// BenchmarkForest compares a scikit-learn forest of 20 trees of depth 8 under
// native and under onnxruntime. Native starts from packet fields and keeps the
// statistics itself, while onnxruntime is handed them.
func BenchmarkForest(b *testing.B) {
	python := os.Getenv("WIRESUM_PYTHON")
	if python == "" {
		b.Skip("WIRESUM_PYTHON names no Python with scikit-learn, skl2onnx and onnxruntime")
	}
	load, dir := newForestLoad(b), b.TempDir()
	rows, err := binary.Append(nil, binary.NativeEndian, load.rows)
	must.Do(b, err)
	must.Do(b, os.WriteFile(filepath.Join(dir, "rows"), rows, 0o600))
	must.Do(b, os.WriteFile(filepath.Join(dir, "labels"), load.labels, 0o600))
	peer := func(job string) string {
		cmd := exec.Command(python, "testdata/forest.py", dir, strconv.Itoa(len(traffic.StandardStatistics())), job)
		cmd.Stderr = os.Stderr
		output, err := cmd.Output()
		must.Do(b, err)
		return strings.TrimSpace(string(output))
	}
	peer("train")
	m, err := onnx.Import(filepath.Join(dir, "forest.onnx"), onnx.Options{Classes: load.classes})
	must.Do(b, err)
	compiled := bench.Compile(b, m)
	machine, err := kernel.New(compiled.Program, compiled.Contents, kernel.Best(), load.flows)
	must.Do(b, err)

	verdicts := make([]uint32, len(load.labels))
	times := bench.TakeTurns(b, 3, len(verdicts), func() time.Duration {
		return bench.FastestPass(b, 9, func() {
			for i := range load.batches {
				machine.Batch = load.batches[i]
				machine.Run(min(kernel.BatchSize, len(verdicts)-i*kernel.BatchSize))
				copy(verdicts[i*kernel.BatchSize:], machine.Verdicts[:])
			}
		})
	}, func() time.Duration {
		nanoseconds, err := strconv.Atoi(peer("time"))
		must.Do(b, err)
		return time.Duration(nanoseconds)
	})
	classes, err := os.ReadFile(filepath.Join(dir, "classes"))
	must.Do(b, err)
	differing := 0
	for i, class := range classes {
		if model.Verdict(verdicts[i]).Class() != int(class) {
			differing++
		}
	}
	if len(classes) != len(verdicts) || differing > len(verdicts)/1000 { // ties, within rounding, may go either way
		b.Fatalf("%d of %d verdicts differ from onnxruntime's", differing, len(classes))
	}
	b.ReportMetric(times[0], "ns/packet")
	b.ReportMetric(times[1]/times[0], "speedup-over-onnxruntime")
	b.ReportMetric(float64(differing), "verdicts-differing")
}

// BenchmarkForestScaling compiles 20 trees of depth 8 for bmv2, front end
// included, and then ten copies of them. Linear growth is a ratio of 10.
func BenchmarkForestScaling(b *testing.B) {
	small := modeltest.Forest(1, 20, 8, 4)
	large := *small
	large.Trees = slices.Repeat(small.Trees, 10)
	var entries, allocated [2]float64
	compile := func(i int, m *model.Model) func() time.Duration {
		return func() time.Duration {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			took := bench.FastestPass(b, 1, func() {
				compiled, err := compiler.Compile(m, compiler.Options{}, bmv2.Target{}.Budget)
				must.Do(b, err)
				built, err := bmv2.Build(b.Context(), compiled, bundle.Frame{}, frontend.Builtin)
				must.Do(b, err)
				entries[i] = float64(built.Program.Resources(built.Contents).Entries)
			})
			runtime.ReadMemStats(&after)
			allocated[i] = float64(after.TotalAlloc - before.TotalAlloc)
			return took
		}
	}
	times := bench.TakeTurns(b, 3, 1, compile(0, small), compile(1, &large))
	b.ReportMetric(entries[1]/entries[0], "x-entries")
	b.ReportMetric(allocated[1]/allocated[0], "x-allocated")
	b.ReportMetric(times[1]/times[0], "x-time")
}
