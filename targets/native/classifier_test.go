package native

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

func TestMain(m *testing.M) { modeltest.Main(m) }

func readerOf(t rapid.TB, records []traffic.Record) *traffic.Reader {
	r, err := traffic.NewReader(bytes.NewReader(modeltest.Pcap(modeltest.AsOnWire(records))), "test")
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func mustClassifier(t rapid.TB, maxFlows int, bundles ...*bundle.Bundle) *Classifier {
	c, err := NewClassifier(maxFlows, bundles...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func classifyAll(t rapid.TB, c *Classifier, records []traffic.Record) (flows []Flow) {
	if err := c.ClassifyCapture(context.Background(), readerOf(t, records), func(f *Flow) error {
		flows = append(flows, *f)
		flows[len(flows)-1].Recorded = nil
		flows[len(flows)-1].Verdicts = slices.Clone(f.Verdicts)
		flows[len(flows)-1].SettledAt = slices.Clone(f.SettledAt)
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	return flows
}

// splitAndInterpret gives the flows as the trainer sees them.
func splitAndInterpret(t rapid.TB, records []traffic.Record, bundles ...*bundle.Bundle) (flows []Flow) {
	var split []traffic.Flow
	if _, err := readerOf(t, records).EachFlow(model.MaxWindow, func(f *traffic.Flow) error {
		split = append(split, f.Clone())
		return nil
	}); err != nil {
		t.Fatal(err)
	}
	for _, f := range split {
		observations := f.AppendObservations(nil, f.Steps)
		flow := Flow{
			Protocol: f.Key.Protocol, Start: f.Start, Packets: f.Packets, Midstream: observations[0].Midstream == 1,
		}
		flow.Key = f.Key
		flow.Source, flow.Destination = f.Key.Ends(f.Steps[0].FromHigh)
		for _, b := range bundles {
			course, _ := ref.NewMachine(b.Program, b.Contents).Evaluate(observations)
			if !course.Settled {
				course.Packets = 0
			}
			flow.Verdicts = append(flow.Verdicts, course.Verdict)
			flow.SettledAt = append(flow.SettledAt, int(course.Packets))
		}
		flows = append(flows, flow)
	}
	return flows
}

func TestClassifierSplitsAsTheTrainerDoes(t *testing.T) {
	second := build(t, modeltest.Paper(1), bundle.Frame{Slots: 1})
	rapid.Check(t, func(t *rapid.T) {
		first, err := Build(modeltest.DrawAny(t), bundle.Frame{Slots: 1})
		if err != nil {
			t.Fatal(err)
		}
		c, seed := mustClassifier(t, 1000, first, second), rapid.Uint64().Draw(t, "traffic")
		for range 2 { // the same flows again, in another capture
			records := synth.Mixed(seed, rapid.SampledFrom([]int{1, 9, 700}).Draw(t, "flows"), 1000)
			got, want := classifyAll(t, c, records), splitAndInterpret(t, records, first, second)
			if len(got) != len(want) {
				t.Fatalf("%d flows, want %d", len(got), len(want))
			}
			for i := range want {
				if want[i].Bytes, want[i].Cut = got[i].Bytes, got[i].Cut; !reflect.DeepEqual(got[i], want[i]) {
					t.Fatalf("flow %d is %+v, want %+v", i, got[i], want[i])
				}
			}
		}
	})
}

func TestTheQuietestFlowMakesRoom(t *testing.T) {
	var records []traffic.Record
	for i, port := range []uint16{1, 2, 1, 3, 1, 2} {
		records = append(records, udpRecord(port, time.Duration(i)*time.Second))
	}
	type row struct {
		port, packets, bytes int
		evicted              bool
	}
	var got []row
	for _, f := range classifyAll(t, mustClassifier(t, 2), records) {
		got = append(got, row{int(f.Source.Port()), f.Packets, int(f.Bytes), f.Evicted})
	}
	if want := []row{{2, 1, 28, true}, {3, 1, 28, true}, {1, 3, 84, false},
		{2, 1, 28, false}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// Flows that come a few at a time are never cut, however small the limit.
func TestEvictedFlowsKeepTheirVerdicts(t *testing.T) {
	b := build(t, modeltest.Rich(1, 20, 5), bundle.Frame{})
	var records []traffic.Record
	for wave := range uint64(200) {
		for _, r := range synth.Traffic(wave, 4, 60) {
			r.Time = time.Duration(len(records)) * time.Millisecond
			records = append(records, r)
		}
	}
	got := classifyAll(t, mustClassifier(t, 16, b), records)
	want := classifyAll(t, mustClassifier(t, len(records), b), records)
	if len(got) != len(want) || !slices.ContainsFunc(got, func(f Flow) bool { return f.Evicted }) {
		t.Fatalf("%d flows, want %d, and some of them evicted", len(got), len(want))
	}
	for _, f := range got {
		if f.Evicted = false; !slices.ContainsFunc(want,
			func(w Flow) bool { return w.Source == f.Source && reflect.DeepEqual(w, f) }) {
			t.Fatalf("%+v differs without a limit", f)
		}
	}
}

func TestClassifierStopsAndCanGoOn(t *testing.T) {
	b, records := build(t, modeltest.Paper(1), bundle.Frame{}), synth.Traffic(1, 50, 1000)
	c := mustClassifier(t, 10, b)
	full := errors.New("disk full")
	if err := c.ClassifyCapture(t.Context(), readerOf(t, records),
		func(*Flow) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v, want emit's error", err)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	r := readerOf(t, records)
	if err := c.ClassifyCapture(cancelled, r, func(*Flow) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v after a cancellation", err)
	}
	if _, err := r.Next(); err != nil {
		t.Errorf("it read on after a cancellation: %v", err)
	}
	if !reflect.DeepEqual(classifyAll(t, c, records), classifyAll(t, mustClassifier(t, 10, b), records)) {
		t.Error("a failed capture left something behind")
	}
}

func TestCapturesWithoutFlows(t *testing.T) {
	c := mustClassifier(t, 10, build(t, modeltest.Paper(1), bundle.Frame{}))
	for i, records := range [][]traffic.Record{nil, nil, {udpRecord(1, 0)}} {
		if flows := classifyAll(t, c, records); len(flows) != len(records) {
			t.Errorf("capture %d has the flows %+v", i, flows)
		}
	}
}

func TestNewClassifierRefusesALimitOutOfRange(t *testing.T) {
	for _, limit := range []int{0, MaxFlows + 1} {
		if _, err := NewClassifier(limit); err == nil {
			t.Errorf("took %d", limit)
		}
	}
}
