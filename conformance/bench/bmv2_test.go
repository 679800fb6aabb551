package bench_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/dataplane"
	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

// BenchmarkBMv2Lowerings measures the CPU time that each lowering of the 50-8-3
// network adds to a packet on real BMv2, over the same firmware without a model.
// The three switches take turns, and the median of the rounds counts.
func BenchmarkBMv2Lowerings(b *testing.B) {
	const rounds = 31
	m := modeltest.Paper(1)
	paper, err := compiler.Compile(m, compiler.Options{Lowering: compiler.Paper})
	if err != nil {
		b.Fatal(err)
	}
	none := &compiler.Compiled{Model: m, Program: &ir.Program{Window: m.Window}, Contents: ir.Contents{}}
	passes := []func() float64{bmv2Pass(b, none), bmv2Pass(b, bench.Compile(b, m)), bmv2Pass(b, paper)}

	var frame, fusedAdds, paperAdds []float64
	for range rounds {
		base := passes[0]()
		frame, fusedAdds, paperAdds = append(frame, base), append(fusedAdds, passes[1]()-base), append(paperAdds, passes[2]()-base)
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(frame), "frame-µs/packet")
	b.ReportMetric(median(fusedAdds), "fused-adds-µs")
	b.ReportMetric(median(paperAdds), "paper-adds-µs")
	b.ReportMetric(median(fusedAdds)/median(paperAdds), "fused/paper")
}

// bmv2Pass deploys to a new switch, and returns a function that sends it whole
// windows of TCP flows and gives its CPU time in microseconds per packet.
func bmv2Pass(b *testing.B, compiled *compiler.Compiled) func() float64 {
	sw := switchtest.Start(b, bmv2.Real, switchtest.Options{})
	built, err := bmv2.Build(b.Context(), compiled, bundle.Frame{}, frontend.P4C)
	must.Do(b, err)
	client, err := p4rt.Dial(sw.Addr(), p4rt.Options{})
	must.Do(b, err)
	b.Cleanup(func() { must.Do(b, client.Close()) })
	_, err = rollout.Deploy(b.Context(), client, built, rollout.Options{})
	must.Do(b, err)
	ports, err := dataplane.Dial(b.Context(), sw.DataplaneAddr(), 0)
	must.Do(b, err)

	var packets []dataplane.Packet
	for _, p := range bench.Load() {
		if p.Flow < 128 && p.Flow%4 != 0 { // TCP, so that each pass restarts the flow
			packets = append(packets, dataplane.Packet{Data: p.Frame(false).Bytes()})
		}
	}
	sent := 0
	b.Cleanup(func() {
		counters, err := client.Counters(context.Background())
		must.Do(b, errors.Join(err, ports.Close()))
		inWindow := 0
		for _, class := range counters.Classes {
			inWindow += int(class.Verdicts)
		}
		if inWindow != sent {
			b.Errorf("the model ran on %d of %d packets", inWindow, sent)
		}
	})
	return func() float64 {
		before, err := bench.CPUTime(sw.Server)
		must.Do(b, err)
		_, err = ports.Exchange(packets)
		must.Do(b, err)
		after, err := bench.CPUTime(sw.Server)
		must.Do(b, err)
		sent += len(packets)
		return (after - before).Seconds() * 1e6 / float64(len(packets))
	}
}
