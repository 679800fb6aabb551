//go:build linux

package bench_test

import (
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/traffic/synth"
)

// BenchmarkEmbeddedSwitch sends the same packets through the deployed
// classifier on the embedded switch and on BMv2, with the same gRPC client.
// Processor time is that of switch and client together.
func BenchmarkEmbeddedSwitch(b *testing.B) {
	var packets []dataplane.Packet
	for _, record := range synth.Traffic(1, 1000, 10_000) {
		packets = append(packets, dataplane.Packet{Data: record.Data})
	}
	for _, shape := range []struct {
		name     string
		model    *model.Model
		lowering compiler.Lowering
	}{
		{"fused-50-8-3", modeltest.Paper(1), compiler.Fused},
		{"paper-50-8-3", modeltest.Paper(1), compiler.Paper},
		{"fused-32-units", modeltest.Rich(1, 32, 4), compiler.Fused},
	} {
		b.Run(shape.name, func(b *testing.B) {
			firmware := switchBundle(b, shape.model, shape.lowering)
			theirs, ours := deployedSwitch(b, bmv2.Real, firmware), deployedSwitch(b, bmv2.Embedded, firmware)
			times := bench.TakeTurns(b, 3, len(packets),
				func() time.Duration { return ours.pass(b, packets) },
				func() time.Duration { return theirs.pass(b, packets) },
			)
			if diff := cmp.Diff(theirs.verdicts(b), ours.verdicts(b)); diff != "" {
				b.Fatalf("the switches classified differently (-BMv2 +embedded):\n%s", diff)
			}
			b.ReportMetric(1e9/times[0], "packets/s")
			b.ReportMetric(1e9/times[1], "BMv2-packets/s")
			b.ReportMetric(times[1]/times[0], "speedup-over-BMv2")
			b.ReportMetric(float64(theirs.cpu)/float64(ours.cpu), "CPU-speedup-over-BMv2")
		})
	}
}

// BenchmarkEmbeddedSwitchMemory gives the live heap of a switch with a model
// deployed, and of its two clients.
func BenchmarkEmbeddedSwitchMemory(b *testing.B) {
	const fleet = 100
	firmware := switchBundle(b, modeltest.Paper(1), compiler.Fused)
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	for b.Loop() {
		for range fleet {
			deployedSwitch(b, bmv2.Embedded, firmware)
		}
	}
	b.ReportMetric((heap()-before)/float64(b.N*fleet)/(1<<20), "MiB/switch")
}

func switchBundle(b *testing.B, m *model.Model, lowering compiler.Lowering) *bundle.Bundle {
	compiled, err := compiler.Compile(m, compiler.Options{Lowering: lowering})
	if err != nil {
		b.Fatal(err)
	}
	firmware, err := bmv2.Build(b.Context(), compiled, bundle.Frame{}, frontend.Builtin)
	if err != nil {
		b.Fatal(err)
	}
	return firmware
}

type switchUnderLoad struct {
	server  device.Server
	control *p4rt.Client
	ports   *dataplane.Client
	cpu     time.Duration // of all passes
}

func deployedSwitch(b *testing.B, kind bmv2.Switch, firmware *bundle.Bundle) *switchUnderLoad {
	s := &switchUnderLoad{server: switchtest.Start(b, kind, switchtest.Options{}).Server}
	var err error
	if s.control, err = p4rt.Dial(s.server.Addr(), p4rt.Options{}); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { s.control.Close() })
	if _, err := rollout.Deploy(b.Context(), s.control, firmware, rollout.Options{}); err != nil {
		b.Fatal(err)
	}
	if s.ports, err = dataplane.Dial(b.Context(), s.server.DataplaneAddr(), 0); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { s.ports.Close() })
	return s
}

// pass returns how long all packets took to come back.
func (s *switchUnderLoad) pass(b *testing.B, packets []dataplane.Packet) time.Duration {
	cpu, start := s.cpuSoFar(b), time.Now()
	out, err := s.ports.Exchange(packets)
	took := time.Since(start)
	s.cpu += s.cpuSoFar(b) - cpu
	if err != nil || len(out) != len(packets) {
		b.Fatalf("%d of %d packets came back: %v", len(out), len(packets), err)
	}
	return took
}

func (s *switchUnderLoad) cpuSoFar(b *testing.B) time.Duration {
	var self syscall.Rusage
	var child time.Duration
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &self)
	if err == nil {
		child, err = bench.CPUTime(s.server)
	}
	if err != nil {
		b.Fatal(err)
	}
	return time.Duration(self.Utime.Nano()+self.Stime.Nano()) + child
}

func (s *switchUnderLoad) verdicts(b *testing.B) map[device.ClassID]device.ClassCounters {
	counters, err := s.control.Counters(b.Context())
	if err != nil || len(counters.Classes) == 0 {
		b.Fatal("no packet was classified: ", err)
	}
	return counters.Classes
}
