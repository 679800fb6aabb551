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
		b.Run(shape.Name, func(b *testing.B) {
			built := nativeBundle(b, shape.Model)
			engine, err := native.New(built)
			if err != nil {
				b.Fatal(err)
			}
			records := recordsWithoutCollisions(engine)
			var results []native.Result
			classify := func() {
				engine.Reset()
				results = engine.Classify(results[:0], records)
			}
			finder := &slotFinder{engine: engine, slots: make([]uint32, built.Frame.Slots), keys: make([]traffic.Key, 1)}
			best := bench.TakeTurns(b, bench.Rounds, len(records),
				func() time.Duration { return bench.FastestPass(b, 3, classify) },
				func() time.Duration { return bench.FastestPass(b, 3, func() { finder.run(records, true) }) },
				func() time.Duration { return bench.FastestPass(b, 3, func() { finder.run(records, false) }) },
			)
			for i, r := range results {
				if r.Skip != traffic.NotSkipped || r.Packets > model.DefaultWindow {
					b.Fatalf("packet %d is not inside a window: %+v", i, r)
				}
			}
			b.ReportMetric(best[0], "ns/packet")
			b.ReportMetric(best[0]/best[1], "x-parse+slot")
			b.ReportMetric(best[0]/best[2], "x-parse+hash")
		})
	}
}

// recordsWithoutCollisions moves a flow to another address until it has a slot of
// its own, since a packet that collides would cost less.
func recordsWithoutCollisions(engine *native.Engine) []traffic.Record {
	var records []traffic.Record
	var frames []byte // one after another, as in a receive ring
	renamed, taken := map[uint32]uint32{}, map[uint32]bool{}
	for i, p := range bench.Load() {
		for flow := p.Flow; p.First == 1; flow += bench.Flows {
			var packet traffic.Packet
			packet.Decode(traffic.Ethernet, bench.Packet{Flow: flow, Size: p.Size}.Frame(false).Bytes(), int(p.Size))
			if slot := engine.Slot(packet.Key); !taken[slot] {
				renamed[p.Flow], taken[slot] = flow, true
				break
			}
		}
		p.Flow = renamed[p.Flow]
		frame := p.Frame(p.Size%2 == 1).Bytes()
		frames = append(frames, frame...)
		records = append(records, traffic.Record{Time: time.Duration(i) * time.Microsecond, Link: traffic.Ethernet, Data: frame, WireLength: int(p.Size)})
	}
	for i := range records {
		records[i].Data, frames = frames[:len(records[i].Data)], frames[len(records[i].Data):]
	}
	return records
}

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
				held.LowPort != key.LowPort || held.HighPort != key.HighPort || held.Protocol != key.Protocol || held.IPv6 != key.IPv6 {
				f.slots[slot], f.keys = uint32(len(f.keys)), append(f.keys, *key)
			}
		}
	}
}

// shapes are models of several sizes.
var shapes = []struct {
	Name  string
	Model *model.Model
}{
	{"50-8-3", modeltest.Paper(1)},
	{"rich-16-4", modeltest.Rich(1, 16, 4)},
	{"rich-32-4", modeltest.Rich(1, 32, 4)},
	{"rich-64-9", modeltest.Rich(1, 64, 9)},
}
