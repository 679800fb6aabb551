package forest

import (
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// sessions returns TCP flows whose classes differ in the size that both ends send.
func sessions(seed uint64) *traffic.Dataset {
	random, data := rand.New(rand.NewPCG(seed, 0)), &traffic.Dataset{Classes: []string{"small", "medium", "large"}}
	for i := range 60 {
		sample := traffic.Sample{Class: i % 3}
		sample.Key.Protocol, sample.Steps = traffic.TCP, []traffic.Step{{Length: 40, Flags: traffic.SYN}}
		for turn := range 8 + random.IntN(8) {
			payload := uint16((50 + random.IntN(20)) << (2 * sample.Class))
			sample.Steps = append(sample.Steps, traffic.Step{Length: 40 + payload, Payload: payload, Flags: traffic.ACK, FromHigh: turn%2 == 1})
		}
		data.Samples = append(data.Samples, sample)
	}
	return data
}

func train(t *testing.T, data *traffic.Dataset, options Options) *model.Model {
	t.Helper()
	m, err := Train(t.Context(), data, options)
	if err == nil {
		err = m.Validate()
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestEveryViewOfUnseenFlows(t *testing.T) {
	m := train(t, sessions(1), Options{Trees: 8})
	for _, sample := range sessions(2).Samples {
		for name, steps := range map[string][]traffic.Step{
			"whole": sample.Steps, "prefix": sample.Steps[:3], "mid-stream": sample.Steps[5:],
			"one-way": slices.DeleteFunc(slices.Clone(sample.Steps), func(s traffic.Step) bool { return !s.FromHigh }),
		} {
			if got := m.Evaluate(sample.AppendObservations(nil, steps)).Verdict; got.Class() != sample.Class {
				t.Errorf("a %s view of %s is called %s", name, m.Classes[sample.Class], got.Name(m.Classes))
			}
		}
	}
}

func TestSeedAloneDecides(t *testing.T) {
	seeded := func(seed uint64) *model.Model { return train(t, sessions(1), Options{Trees: 2, Seed: seed}) }
	first, other := seeded(1), seeded(2)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if !reflect.DeepEqual(first, seeded(1)) || reflect.DeepEqual(first, other) {
		t.Error("the same seed should give the same model, and another seed another")
	}
}

func TestTable(t *testing.T) {
	data := &traffic.Dataset{Classes: []string{"short", "long"}, Columns: traffic.Statistics{{Name: "packets", Op: traffic.Count}}}
	for i := range 20 {
		data.Samples = append(data.Samples, traffic.Sample{Class: i % 2, Values: []uint32{uint32(4 + i%2)}})
	}
	m := train(t, data, Options{})
	for class, packets := range []int{4, 5} {
		if got := m.Evaluate(make([]traffic.Observation, packets)).Verdict; got.Class() != class {
			t.Errorf("%d packets are called %s", packets, got.Name(m.Classes))
		}
	}
}

func TestMistakes(t *testing.T) {
	for want, options := range map[string]Options{
		"4001 trees": {Trees: 4001}, "depth of -1": {Depth: -1}, "1 leaves": {Leaves: 1}, "window": {Window: -1},
		"threshold": {Threshold: -1}, "no op": {Statistics: traffic.Statistics{{Op: "mean"}}},
	} {
		if err := options.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	data := sessions(1)
	data.Classes = append(data.Classes, "empty")
	if _, err := Train(t.Context(), data, Options{}); err == nil || !strings.Contains(err.Error(), `"empty" has no flow`) {
		t.Errorf("got %v", err)
	}
}

func TestSummarizerMatchesTheDefinition(t *testing.T) {
	standard := traffic.StandardStatistics()
	statistics := slices.Concat(standard, standard)[:traffic.MaxStatistics]
	s, want := newSummarizer(statistics), statistics.Initial()
	var progress traffic.Progress
	var packets []traffic.Observation
	for _, record := range synth.Traffic(1, 8, 60) {
		var p traffic.Packet
		p.Decode(record.Link, record.Data, record.WireLength)
		packets = append(packets, progress.Observe(&p))
		statistics.Observe(want, &packets[len(packets)-1])
		if got := s.row(packets); !slices.Equal(got, asRow(want)) {
			t.Fatalf("after %d packets: got %v, want %v", len(packets), got, want)
		}
	}
}
