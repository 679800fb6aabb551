package native

import (
	"net/netip"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native/internal/kernel"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

func reference(b *bundle.Bundle, e *Engine, records []traffic.Record) []ref.Result {
	table := ref.NewTable(ref.NewMachine(b.Program, b.Contents), e.Slot, b.Frame.Idle())
	results := make([]ref.Result, len(records))
	for i, r := range records {
		var p traffic.Packet
		p.Decode(r.Link, r.Data, r.WireLength)
		results[i] = table.Process(r.Time, &p)
	}
	return results
}

// checkEngines runs the records through Trace and then, after a Reset and in
// calls of a given size, through Classify.
func checkEngines(t rapid.TB, b *bundle.Bundle, records []traffic.Record, call int) {
	t.Helper()
	var want []ref.Result
	for _, set := range []*kernel.Set{kernel.Portable, kernel.Best()} {
		e, err := newEngine(b, set)
		if err != nil {
			t.Fatal(err)
		}
		if want == nil {
			want = reference(b, e, records)
		}
		traced := e.Trace(records)
		e.Reset()
		var results []Result
		for first := 0; first < len(records); first += call {
			results = e.Classify(results, records[first:min(first+call, len(records))])
		}
		for i, w := range want {
			if !reflect.DeepEqual(traced[i], w) {
				t.Fatalf("%s traced packet %d as %+v, want %+v", e.Kernel(), i, traced[i], w)
			}
			if results[i] != (Result{w.Packets, w.Midstream, w.Skip, w.Verdict, w.Settled}) {
				t.Fatalf("%s classified packet %d as %+v, want %+v", e.Kernel(), i, results[i], w)
			}
		}
	}
}

func TestEnginesEqualTheInterpreter(t *testing.T) {
	t.Logf("comparing the interpreter, portable and %s", kernel.Best().Name)
	rapid.Check(t, func(t *rapid.T) {
		b, err := Build(modeltest.DrawAny(t), bundle.Frame{
			Slots: 1 << rapid.IntRange(0, 8).Draw(t, "slot bits"),
			IdleMicroseconds: rapid.SampledFrom([]time.Duration{time.Microsecond,
				time.Millisecond, time.Minute}).Draw(t, "idle").Microseconds(),
		})
		if err != nil {
			t.Fatal(err)
		}
		records := synth.Mixed(rapid.Uint64().Draw(t, "traffic"), rapid.IntRange(1, 30).Draw(t, "flows"), 600)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(records)-1), 0, 8).Draw(t, "cut frames") {
			records[i].Data = records[i].Data[:20]
		}
		checkEngines(t, b, records, rapid.IntRange(1, 300).Draw(t, "records per call"))
	})
}

func build(t testing.TB, m *model.Model, frame bundle.Frame) *bundle.Bundle {
	t.Helper()
	compiled, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	b, err := Build(compiled, frame)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func mustEngine(t *testing.T, b *bundle.Bundle) *Engine {
	t.Helper()
	e, err := New(b)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestCommonShapesEqualTheInterpreter(t *testing.T) {
	for _, m := range []*model.Model{
		modeltest.Paper(1), modeltest.Rich(1, 12, 3), modeltest.Rich(1, 32, 4), modeltest.Rich(1, 64, 64),
		modeltest.Bytes(1, 32, 40),
	} {
		checkEngines(t, build(t, m, bundle.Frame{Slots: 32}), synth.Mixed(1, 40, 3000), 1000)
	}
}

func udpRecord(port uint16, at time.Duration) traffic.Record {
	address := netip.MustParseAddr("192.0.2.1")
	frame := synth.Frame{Source: netip.AddrPortFrom(address, port),
		Destination: netip.AddrPortFrom(address, 53), Protocol: traffic.UDP}.Bytes()
	return traffic.Record{Time: at, Link: traffic.Ethernet, Data: frame, WireLength: len(frame)}
}

func TestASlotIsTakenOnlyAfterTheIdleTimeout(t *testing.T) {
	e := mustEngine(t, build(t, modeltest.Paper(1), bundle.Frame{Slots: traffic.Ways, IdleMicroseconds: 10}))
	var packets []uint16
	for _, r := range e.Classify(nil, []traffic.Record{
		udpRecord(1, 0), udpRecord(2, 0), udpRecord(3, 1000), udpRecord(4, 1000),
		udpRecord(5, 10_999), udpRecord(1, 10_999), udpRecord(5, 11_000), udpRecord(2, 11_000), udpRecord(1, time.Hour),
	}) {
		packets = append(packets, r.Packets)
	}
	if want := []uint16{1, 1, 1, 1, 0, 2, 1, 0, 1}; !slices.Equal(packets, want) {
		t.Errorf("packet counts %v, want %v", packets, want)
	}
}

func TestALongFlowKeepsItsVerdict(t *testing.T) {
	records := slices.Repeat([]traffic.Record{udpRecord(1, 0)}, 70_000)
	checkEngines(t, build(t, modeltest.Paper(2), bundle.Frame{Slots: 1}), records, 999)
}

func TestClassifyDoesNotAllocate(t *testing.T) {
	records := synth.Traffic(1, 300, 1000)
	results := make([]Result, len(records))
	for _, m := range []*model.Model{modeltest.Paper(1), modeltest.Rich(1, 32, 4), modeltest.Bytes(1, 32, 4)} {
		e := mustEngine(t, build(t, m, bundle.Frame{}))
		if allocations := testing.AllocsPerRun(3,
			func() { e.Reset(); e.Classify(results[:0], records) }); allocations > 0 {
			t.Errorf("%v allocations", allocations)
		}
	}
}

// Thrown at random, as many flows as slots fill 1-1/e of them.
func TestSimilarKeysSpreadOverTheSlots(t *testing.T) {
	e := mustEngine(t, build(t, modeltest.Paper(1), bundle.Frame{}))
	for name, vary := range map[string]func(k *traffic.Key, n uint16){
		"low port":    func(k *traffic.Key, n uint16) { k.LowPort = n },
		"high port":   func(k *traffic.Key, n uint16) { k.HighPort = n },
		"low address": func(k *traffic.Key, n uint16) { k.Low.Lower += uint64(n) },
		"high prefix": func(k *traffic.Key, n uint16) { k.High.Upper += uint64(n) << 48 },
		"both subnets": func(k *traffic.Key, n uint16) {
			k.Low.Lower, k.High.Lower = uint64(n>>8)<<8, uint64(n&0xff)<<8
		},
	} {
		filled := map[uint32]bool{}
		for n := range bundle.DefaultSlots {
			key := traffic.Key{
				Low: traffic.Address{Lower: 0x0a000000}, High: traffic.Address{Lower: 0xc0000201},
				HighPort: 1883, Protocol: traffic.TCP,
			}
			vary(&key, uint16(n))
			filled[e.Slot(key)] = true
		}
		if share := float64(len(filled)) / bundle.DefaultSlots; share < 0.62 {
			t.Errorf("varying the %s fills %.3f of the slots, want 0.632", name, share)
		}
	}
}

func TestNewRefusesATableOfAnOddSize(t *testing.T) {
	b := build(t, modeltest.Paper(1), bundle.Frame{})
	for _, b.Frame.Slots = range []int{0, -1, 3, 2 * bundle.MaxSlots} {
		if _, err := New(b); err == nil {
			t.Errorf("took %d slots", b.Frame.Slots)
		}
	}
}
