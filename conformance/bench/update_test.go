package bench_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

var updateShapes = []struct {
	name  string
	model func(seed uint64) *model.Model
}{
	{"50-8-3", modeltest.Paper},
	{"rich-32-4", func(seed uint64) *model.Model { return modeltest.Rich(seed, 32, 4) }},
	{"rich-64-9", func(seed uint64) *model.Model { return modeltest.Rich(seed, 64, 9) }},
	{"rich-12-4", func(seed uint64) *model.Model { return modeltest.Rich(seed, 12, 4) }},
}

// retrainings returns three bundles for one program. Taken in turn, each finds
// another's rows in the idle bank.
func retrainings(b *testing.B, shape func(uint64) *model.Model) []*bundle.Bundle {
	var bundles []*bundle.Bundle
	for seed := range uint64(3) {
		compiled, err := compiler.Compile(shape(seed+1), compiler.Options{})
		must.Do(b, err)
		built, err := bmv2.Build(b.Context(), compiled, bundle.Frame{Slots: 1024}, frontend.Builtin)
		must.Do(b, err)
		bundles = append(bundles, built)
	}
	return bundles
}

func updateClient(b *testing.B, sw switchtest.Switch, options ...grpc.DialOption) *p4rt.Client {
	client, err := p4rt.Dial(sw.Addr(), p4rt.Options{DialOptions: options})
	must.Do(b, err)
	b.Cleanup(func() { client.Close() })
	return client
}

// BenchmarkUpdate compares a whole update, from lock to unlock, with the one
// batched Write of its rows that it contains, from marshalling to the answer.
// CPU time is the controller's and the switch's together.
func BenchmarkUpdate(b *testing.B) {
	for _, shape := range updateShapes {
		b.Run(shape.name, func(b *testing.B) {
			bundles := retrainings(b, shape.model)
			for _, kind := range []bmv2.Switch{bmv2.Embedded, bmv2.Real} {
				b.Run(string(kind), func(b *testing.B) { measureUpdate(b, switchtest.Start(b, kind, switchtest.Options{}), bundles) })
			}
		})
	}
}

// updateClock adds up the time of some calls.
type updateClock struct{ wall, cpu time.Duration }

func (c *updateClock) time(b *testing.B, sw switchtest.Switch, call func()) {
	load := switchUnderLoad{server: sw.Server}
	cpu, start := load.cpuSoFar(b), time.Now()
	call()
	c.wall += time.Since(start)
	c.cpu += load.cpuSoFar(b) - cpu
}

func measureUpdate(b *testing.B, sw switchtest.Switch, bundles []*bundle.Bundle) {
	var updating, writing updateClock
	client := updateClient(b, sw, grpc.WithUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) (err error) {
			call := func() { err = invoke(ctx, method, request, reply, conn, opts...) }
			if batch, _ := request.(*p4v1.WriteRequest); len(batch.GetUpdates()) > 1 {
				writing.time(b, sw, call)
			} else {
				call()
			}
			return err
		}))
	for _, first := range bundles { // fills both banks
		_, err := rollout.Deploy(b.Context(), client, first, rollout.Options{})
		must.Do(b, err)
	}
	writing = updateClock{}
	var updates, entries float64
	for b.Loop() {
		for _, next := range slices.Repeat(bundles, 10) {
			updating.time(b, sw, func() {
				result, err := rollout.Update(b.Context(), client, next, rollout.Options{})
				must.Do(b, err)
				updates, entries = updates+1, entries+float64(result.Written)
			})
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(entries/updates, "entries")
	b.ReportMetric(updating.cpu.Seconds()*1e3/updates, "cpu-ms/update")
	b.ReportMetric(float64(updating.cpu)/float64(writing.cpu), "x-write-cpu")
	b.ReportMetric(float64(updating.wall)/float64(writing.wall), "x-write-wall")
}

// BenchmarkUpdateFleet shows that the cost of a device is the same in a fleet
// of 100 as in one of 10. The switches are embedded, so their share is included.
func BenchmarkUpdateFleet(b *testing.B) {
	bundles := retrainings(b, modeltest.Paper)
	var small fleetCost
	for _, size := range []int{10, 30, 100} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			cost := measureFleet(b, size, bundles)
			if small == (fleetCost{}) {
				small = cost
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(cost.wall*1e3, "ms/device")
			b.ReportMetric(cost.cpu*1e3, "cpu-ms/device")
			b.ReportMetric(cost.allocated/1e6, "MB-allocated/device")
			b.ReportMetric(cost.held/1e6, "MB-held/device")
			b.ReportMetric(cost.cpu/small.cpu, "x-cpu-of-10")
			b.ReportMetric(cost.held/small.held, "x-held-of-10")
		})
	}
}

// fleetCost is seconds and bytes, per device.
type fleetCost struct{ wall, cpu, allocated, held float64 }

func measureFleet(b *testing.B, size int, bundles []*bundle.Bundle) fleetCost {
	memory := func() (m runtime.MemStats) {
		runtime.GC()
		runtime.GC() // the second empties the pools
		runtime.ReadMemStats(&m)
		return m
	}
	empty, fleet := memory(), rollout.Fleet{}
	for range size {
		fleet.Devices = append(fleet.Devices, updateClient(b, switchtest.Start(b, bmv2.Embedded, switchtest.Options{})))
	}
	for _, first := range bundles {
		_, err := fleet.Deploy(b.Context(), first, rollout.Options{})
		must.Do(b, err)
	}
	before, start, startCPU, updates := memory(), time.Now(), new(switchUnderLoad).cpuSoFar(b), 0.0
	for b.Loop() {
		for _, next := range slices.Repeat(bundles, 2) {
			_, err := fleet.Update(b.Context(), next, rollout.Options{})
			must.Do(b, err)
			updates += float64(size)
		}
	}
	wall, cpu, after := time.Since(start), new(switchUnderLoad).cpuSoFar(b)-startCPU, memory()
	return fleetCost{
		wall.Seconds() / updates, cpu.Seconds() / updates,
		float64(after.TotalAlloc-before.TotalAlloc) / updates, (float64(after.HeapAlloc) - float64(empty.HeapAlloc)) / float64(size),
	}
}
