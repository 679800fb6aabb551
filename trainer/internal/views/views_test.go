package views

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

// session is a handshake, then requests of 100 bytes and answers of 4.
func session(class int) traffic.Sample {
	steps := []traffic.Step{{Length: 40, Flags: traffic.SYN}, {Length: 40, Flags: traffic.SYN | traffic.ACK, FromHigh: true}}
	for range 20 {
		steps = append(steps, traffic.Step{Length: 140, Payload: 100, Flags: traffic.ACK}, traffic.Step{Length: 44, Payload: 4, Flags: traffic.ACK, FromHigh: true})
	}
	return traffic.Sample{Flow: traffic.Flow{Key: traffic.Key{Protocol: traffic.TCP}, Steps: steps}, Class: class}
}

func TestEveryKindOfViewComesUp(t *testing.T) {
	const draws, window = 5000, 16
	data := &traffic.Dataset{Classes: []string{"rare", "common"}, Samples: append(slices.Repeat([]traffic.Sample{session(1)}, 9), session(0))}
	s := NewSampler(data, window, rand.New(rand.NewPCG(1, 1)))
	seen := map[string]float64{}
	for range draws {
		class, view := s.Next()
		for kind, is := range map[string]bool{
			"rare":      class == 0,
			"midstream": view[0].Midstream == 1,
			"one way":   len(view) > 4 && !slices.ContainsFunc(view, func(o traffic.Observation) bool { return o.Direction == 1 }),
			"prefix":    view[0].Midstream == 0 && len(view) < window,
			"resized":   slices.ContainsFunc(view, func(o traffic.Observation) bool { return o.Payload > 4 && o.Payload != 100 }),
			"more acks": len(view) > 4 && slices.ContainsFunc(view[4:], func(o traffic.Observation) bool { return o.Payload == 0 }),
		} {
			if is {
				seen[kind] += 1.0 / draws
			}
		}
	}
	for _, kind := range []string{"midstream", "one way", "prefix", "resized", "more acks"} {
		if seen[kind] < 0.05 || seen[kind] > 0.9 {
			t.Errorf("%s: %.3f of the views", kind, seen[kind])
		}
	}
	if math.Abs(seen["rare"]-0.25) > 0.02 {
		t.Errorf("one flow against nine gives %.3f of the views, want a quarter", seen["rare"])
	}
	if !slices.Equal(data.Samples[0].Steps, session(0).Steps) {
		t.Error("sampling changed the data")
	}
}

func TestOnlyTheCatchAllGetsStrangers(t *testing.T) {
	for name, wantStrangers := range map[string]bool{"other": true, "web": false} {
		silent := traffic.Sample{Flow: traffic.Flow{Steps: session(0).Steps[:2]}, Class: 1}
		s := NewSampler(&traffic.Dataset{Classes: []string{"a", name}, Samples: []traffic.Sample{session(0), silent}}, 16, rand.New(rand.NewPCG(1, 1)))
		strangers := 0
		for range 1000 {
			if class, view := s.Next(); class == 1 && slices.ContainsFunc(view, func(o traffic.Observation) bool { return o.Payload > 0 }) {
				strangers++
			}
		}
		if (strangers > 0) != wantStrangers {
			t.Errorf("class %q got %d flows that are not its own", name, strangers)
		}
	}
}

func TestAsRecordedInventsNothing(t *testing.T) {
	s := NewSampler(&traffic.Dataset{Classes: []string{label.CatchAll}, Samples: []traffic.Sample{session(0)}}, 64, rand.New(rand.NewPCG(1, 1)))
	s.AsRecorded = true
	for range 500 {
		_, view := s.Next()
		for i, o := range view {
			if handshake := i < 2 && o.Payload == 0; !handshake && o.Payload != 4 && o.Payload != 100 {
				t.Fatalf("packet %d of %v was not recorded", i+1, view)
			}
		}
	}
}

func TestViewsOfAnyFlowFitTheWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		steps := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) traffic.Step {
			payload := rapid.SampledFrom([]uint16{0, 1, 9, 1400, math.MaxUint16 - 40}).Draw(t, "payload")
			flags := rapid.SampledFrom([]uint8{traffic.ACK, traffic.ACK, traffic.SYN}).Draw(t, "flags")
			return traffic.Step{Length: 40 + payload, Payload: payload, Flags: flags, FromHigh: rapid.Bool().Draw(t, "from high")}
		}), 1, 30).Draw(t, "steps")
		flow := traffic.Flow{Key: traffic.Key{Protocol: traffic.TCP}, Steps: steps}
		window := rapid.IntRange(1, 20).Draw(t, "window")
		s := NewSampler(&traffic.Dataset{Classes: []string{label.CatchAll}, Samples: []traffic.Sample{{Flow: flow}}}, window, rand.New(rand.NewPCG(1, 1)))
		for range 100 {
			_, view := s.Next()
			if len(view) < 1 || len(view) > window || slices.ContainsFunc(view, func(o traffic.Observation) bool { return o.Size <= o.Payload }) {
				t.Fatalf("view %v in a window of %d", view, window)
			}
		}
	})
}
