package native_test

import (
	"slices"
	"testing"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/bench"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/targets/native/internal/kernel"
	"github.com/wiresum/wiresum/traffic"
)

func nativeBundle(b *testing.B, m *model.Model) *bundle.Bundle {
	built, err := native.Build(bench.Compile(b, m), bundle.Frame{})
	if err != nil {
		b.Fatal(err)
	}
	return built
}

// BenchmarkNativeFrames compares frames in, verdicts out with the part of that
// which no model can spare: parsing the frame and finding its slot.
func BenchmarkNativeFrames(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			built := nativeBundle(b, shape.model(b))
			engine, err := native.New(built)
			if err != nil {
				b.Fatal(err)
			}
			records := shape.load(b)
			var results []native.Result
			classify := func() {
				engine.Reset()
				results = engine.Classify(results[:0], records)
			}
			finder := &slotFinder{
				engine: engine, slots: make([]uint32, built.Frame.Slots), keys: make([]traffic.Key, 1),
			}
			best := bench.TakeTurns(b, bench.Rounds, len(records),
				func() time.Duration { return bench.FastestPass(b, 3, classify) },
				func() time.Duration { return bench.FastestPass(b, 3, func() { finder.run(records, true) }) },
				func() time.Duration { return bench.FastestPass(b, 3, func() { finder.run(records, false) }) },
			)
			if skipped := slices.DeleteFunc(results, isClassified); len(skipped) > len(records)/1000 {
				b.Fatalf("%d packets were spared work, such as %+v", len(skipped), skipped[0])
			}
			b.ReportMetric(best[0], "ns/packet")
			b.ReportMetric(best[0]/best[1], "x-parse+slot")
			b.ReportMetric(best[0]/best[2], "x-parse+hash")
		})
	}
}

func isClassified(r native.Result) bool { return r.Skip == traffic.NotSkipped }

// slotFinder is the engine's frame without a flow's progress or a model. It
// works in the same batches and passes, on a table that is as compact.
type slotFinder struct {
	engine  *native.Engine
	packets [kernel.BatchSize]traffic.Packet
	found   [kernel.BatchSize]uint32
	slots   []uint32      // indices of keys
	keys    []traffic.Key // the first is that of no flow
}

// run only computes the slots' numbers, unless it is to look at them.
func (f *slotFinder) run(records []traffic.Record, look bool) {
	for batch := range slices.Chunk(records, kernel.BatchSize) {
		for i := range batch {
			f.packets[i].Decode(batch[i].Link, batch[i].Data, batch[i].WireLength)
		}
		for i := range batch {
			f.found[i] = f.engine.Slot(f.packets[i].Key)
		}
		if !look {
			continue
		}
		for i, slot := range f.found[:len(batch)] {
			key := &f.packets[i].Key
			if held := &f.keys[f.slots[slot]]; held.Low.Lower != key.Low.Lower || held.High.Lower != key.High.Lower ||
				held.Low.Upper != key.Low.Upper || held.High.Upper != key.High.Upper ||
				held.LowPort != key.LowPort || held.HighPort != key.HighPort ||
				held.Protocol != key.Protocol || held.IPv6 != key.IPv6 {
				f.slots[slot], f.keys = uint32(len(f.keys)), append(f.keys, *key)
			}
		}
	}
}

func rich(units, classes int) func(*testing.B) *model.Model {
	return func(*testing.B) *model.Model { return modeltest.Rich(1, units, classes) }
}

// shapes are models of several sizes, and their loads.
var shapes = []struct {
	name  string
	model func(*testing.B) *model.Model
	load  func(*testing.B) []traffic.Record
}{
	{"50-8-3", func(*testing.B) *model.Model { return modeltest.Paper(1) }, bench.Windows},
	{"rich-32-4", rich(32, 4), bench.Windows},
	{"rich-64-9", rich(64, 9), bench.Windows},
	{"protocols-mix", bench.Protocols, bench.Mix},
}
