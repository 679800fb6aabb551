package native

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/kernel"
	"github.com/wiresum/wiresum/internal/modeltest"
	"github.com/wiresum/wiresum/traffic"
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
			if results[i] != (Result{Packets: w.Packets, Midstream: w.Midstream, Skip: w.Skip, Verdict: w.Verdict}) {
				t.Fatalf("%s classified packet %d as %+v, want %+v", e.Kernel(), i, results[i], w)
			}
		}
	}
}

func TestEnginesEqualTheInterpreter(t *testing.T) {
	t.Logf("comparing the interpreter, portable and %s", kernel.Best().Name)
	rapid.Check(t, func(t *rapid.T) {
		b, err := Build(modeltest.Draw(t), bundle.Frame{
			Slots:            1 << rapid.IntRange(0, 8).Draw(t, "slot bits"),
			IdleMicroseconds: rapid.SampledFrom([]time.Duration{time.Microsecond, time.Millisecond, time.Minute}).Draw(t, "idle").Microseconds(),
		})
		if err != nil {
			t.Fatal(err)
		}
		records := modeltest.Traffic(rapid.Uint64().Draw(t, "traffic"), rapid.IntRange(1, 30).Draw(t, "flows"), 600)
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(records)-1), 0, 8).Draw(t, "cut frames") {
			records[i].Data = records[i].Data[:20]
		}
		checkEngines(t, b, records, rapid.IntRange(1, 300).Draw(t, "records per call"))
	})
}
