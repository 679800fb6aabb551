//go:build linux

package bench_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/traffic/series"
	"github.com/wiresum/wiresum/trainer/forecast"
)

// paperPort returns the paper's first port, or a made-up one without the public data.
func paperPort(b *testing.B) []float64 {
	s, err := series.ReadFile("../../../shared/data/series/dragonfly/cont_jacobi_milc.csv", series.Options{Rows: 1580}, new(series.Cursor))
	if os.IsNotExist(err) {
		b.Log("without ../shared/data/series, the port is one of examples/forecast")
		s = examplePorts(b)
	} else {
		must.Do(b, err)
	}
	return s.Column(0)
}

func examplePorts(b *testing.B) *series.Series {
	s, err := series.ReadFile("../../examples/forecast/ports.csv", series.Options{}, new(series.Cursor))
	must.Do(b, err)
	return s
}

// forecastSeconds is the CPU time of the whole process, so the collector counts too.
func forecastSeconds(b *testing.B, f *forecast.Forecaster, steps int, row func(step int) []float64) float64 {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	now := func() time.Duration {
		var usage syscall.Rusage
		must.Do(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	start := now()
	for step := range steps {
		_, err := f.Observe(row(step))
		must.Do(b, err)
	}
	return (now() - start).Seconds()
}

func newForecaster(b *testing.B, model forecast.Model, ports ...string) *forecast.Forecaster {
	options := forecast.DefaultOptions()
	options.Model = model
	f, err := forecast.New(ports, options)
	must.Do(b, err)
	return f
}

// BenchmarkForecastSpeed forecasts one port from start to end, here and in
// Python. Statsmodels is timed on its first steps only, since each costs the same.
func BenchmarkForecastSpeed(b *testing.B) {
	python := os.Getenv("WIRESUM_PYTHON")
	if python == "" {
		b.Skip("WIRESUM_PYTHON names no Python with statsmodels and PyTorch")
	}
	values, defaults := paperPort(b), forecast.DefaultOptions()
	steps := len(values) - defaults.Train
	for _, race := range []struct {
		model     forecast.Model
		peer      string
		peerSteps int
	}{{forecast.ARIMA, "statsmodels", 10}, {forecast.ADPLSTM, "pytorch", steps}} {
		b.Run(string(race.model), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "values.json")
			data, err := json.Marshal(values[:defaults.Train+race.peerSteps])
			must.Do(b, err)
			must.Do(b, os.WriteFile(path, data, 0o600))
			ours, theirs := math.Inf(1), math.Inf(1)
			for b.Loop() {
				for range 3 {
					ours = min(ours, forecastSeconds(b, newForecaster(b, race.model, "port"), len(values), func(step int) []float64 { return values[step:][:1] }))
					cmd := exec.CommandContext(b.Context(), python, "-B", "testdata/forecast.py", string(race.model), path, strconv.Itoa(defaults.Epochs))
					cmd.Stderr = b.Output()
					output, err := cmd.Output()
					must.Do(b, err)
					var offline, step float64
					_, err = fmt.Sscan(string(output), &offline, &step)
					must.Do(b, err)
					theirs = min(theirs, offline+float64(steps)*step)
				}
			}
			b.ReportMetric(ours, "cpu-s/port")
			b.ReportMetric(theirs, race.peer+"-cpu-s/port")
			b.ReportMetric(theirs/ours, "x-"+race.peer)
		})
	}
}

// BenchmarkForecastScaling streams rows, and compares a late stretch of them with an early one.
func BenchmarkForecastScaling(b *testing.B) {
	const stretch, stretches = 2048, 8
	s := examplePorts(b)
	for _, model := range []forecast.Model{forecast.Best, forecast.ARIMA, forecast.ADPLSTM} {
		b.Run(string(model), func(b *testing.B) {
			for b.Loop() {
				f, rows := newForecaster(b, model, s.Ports[:2]...), 0
				var seconds, heap [stretches]float64
				for i := range stretches {
					seconds[i] = forecastSeconds(b, f, stretch, func(int) []float64 { rows++; return s.Steps[rows%len(s.Steps)].Values[:2] })
					var stats runtime.MemStats
					runtime.GC()
					runtime.ReadMemStats(&stats)
					heap[i] = float64(stats.HeapAlloc)
				}
				runtime.KeepAlive(f)
				// The first stretch has the training.
				early, late := min(seconds[1], seconds[2]), min(seconds[stretches-2], seconds[stretches-1])
				growth := heap[stretches-1] / heap[1]
				b.ReportMetric(1e6*late/stretch, "cpu-µs/row")
				b.ReportMetric(late/early, "x-early-time")
				b.ReportMetric(growth, "x-early-heap")
			}
		})
	}
}
