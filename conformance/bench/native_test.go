package bench

import (
	"math"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/kernel"
	"github.com/wiresum/wiresum/internal/modeltest"
	"github.com/wiresum/wiresum/internal/synth"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
)

// The load of the native benchmarks: whole windows of many flows at once.
const (
	loadFlows   = 4096
	loadPackets = loadFlows * model.DefaultWindow
	loadRounds  = 9 // in which the contestants take turns; the best counts
)

// loadPacket has the layout of paper_loop.c's.
type loadPacket struct {
	Flow        uint32
	Size, First uint16
}

// shuffledLoad returns a window of each flow, in random order.
func shuffledLoad() []loadPacket {
	random := rand.New(rand.NewPCG(1, 1))
	packets, seen := make([]loadPacket, loadPackets), make([]bool, loadFlows)
	for i, n := range random.Perm(loadPackets) {
		flow := n % loadFlows
		// Mostly small, as on the Internet of Things, and at times in every bin.
		packets[i] = loadPacket{Flow: uint32(flow), Size: uint16(74 + random.IntN([]int{1, 60, 300, 1600}[random.IntN(4)]))}
		if !seen[flow] {
			packets[i].First, seen[flow] = 1, true
		}
	}
	return packets
}

// frame gives each flow its own ends. A quarter are UDP, and an eighth IPv6.
func (p loadPacket) frame(reply bool) synth.Frame {
	client, server := netip.AddrFrom4([4]byte{10, byte(p.Flow >> 16), byte(p.Flow >> 8), byte(p.Flow)}), netip.AddrFrom4([4]byte{192, 0, 2, 1})
	if p.Flow%8 == 1 {
		client = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 13: byte(p.Flow >> 16), byte(p.Flow >> 8), byte(p.Flow)})
		server = netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 1})
	}
	f := synth.Frame{
		Source: netip.AddrPortFrom(client, uint16(32768+p.Flow%28000)), Destination: netip.AddrPortFrom(server, 1883),
		Protocol: traffic.TCP, Flags: traffic.ACK, Payload: int(p.Size) - 74,
	}
	switch {
	case p.Flow%4 == 0:
		f.Protocol = traffic.UDP
	case p.First == 1:
		f.Flags, f.Payload = traffic.SYN, 0
	}
	if reply && p.First == 0 {
		f.Source, f.Destination = f.Destination, f.Source
	}
	return f
}

var nativeShapes = []struct {
	name  string
	model *model.Model
}{
	{"50-8-3", modeltest.Paper(1)},
	{"rich-16-4", modeltest.Rich(1, 16, 4)},
	{"rich-32-4", modeltest.Rich(1, 32, 4)},
	{"rich-64-9", modeltest.Rich(1, 64, 9)},
}

func compileFused(b *testing.B, m *model.Model) *compiler.Compiled {
	compiled, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return compiled
}

func nativeBundle(b *testing.B, m *model.Model) *bundle.Bundle {
	built, err := native.Build(compileFused(b, m), bundle.Frame{})
	if err != nil {
		b.Fatal(err)
	}
	return built
}

// fastestPass returns the least CPU time that one of some passes takes.
func fastestPass(b *testing.B, passes int, pass func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	now := func() time.Duration {
		var t unix.Timespec
		if err := unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t); err != nil {
			b.Fatal(err)
		}
		return time.Duration(t.Nano())
	}
	best := time.Duration(math.MaxInt64)
	for range passes {
		start := now()
		pass()
		best = min(best, now()-start)
	}
	return best
}

// takeTurns returns each contestant's best time, in nanoseconds per packet.
func takeTurns(b *testing.B, rounds, packets int, contestants ...func() time.Duration) []float64 {
	best := make([]float64, len(contestants))
	for b.Loop() {
		for range rounds {
			for i, run := range contestants {
				if took := float64(run()) / float64(packets); best[i] == 0 || took < best[i] {
					best[i] = took
				}
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	return best
}

// BenchmarkNativeFrames compares frames in, verdicts out with the part of that
// which no model can spare: parsing the frame and finding its slot.
func BenchmarkNativeFrames(b *testing.B) {
	for _, shape := range nativeShapes {
		b.Run(shape.name, func(b *testing.B) {
			built := nativeBundle(b, shape.model)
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
			best := takeTurns(b, loadRounds, len(records),
				func() time.Duration { return fastestPass(b, 3, classify) },
				func() time.Duration { return fastestPass(b, 3, func() { finder.run(records, true) }) },
				func() time.Duration { return fastestPass(b, 3, func() { finder.run(records, false) }) },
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
	for i, p := range shuffledLoad() {
		for flow := p.Flow; p.First == 1; flow += loadFlows {
			var packet traffic.Packet
			packet.Decode(traffic.Ethernet, loadPacket{Flow: flow, Size: p.Size}.frame(false).Bytes(), int(p.Size))
			if slot := engine.Slot(packet.Key); !taken[slot] {
				renamed[p.Flow], taken[slot] = flow, true
				break
			}
		}
		p.Flow = renamed[p.Flow]
		frame := p.frame(p.Size%2 == 1).Bytes()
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
