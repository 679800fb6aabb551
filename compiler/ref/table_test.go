package ref_test

import (
	"slices"
	"testing"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/traffic"
)

func TestWhoHoldsASlot(t *testing.T) {
	m := modeltest.Paper(1)
	m.Window = 2
	compiled, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	table := ref.NewTable(ref.NewMachine(compiled.Program, compiled.Contents),
		func(traffic.Key) uint32 { return 0 }, time.Minute)
	var previous ref.Result
	for _, step := range []struct {
		why       string
		at        time.Duration
		port      uint16
		flags     uint8
		packets   uint16 // 0 for a collision
		midstream bool
		kept      bool
	}{
		{why: "an empty slot is taken", port: 1, flags: traffic.SYN, packets: 1},
		{why: "a quiet flow keeps its slot", at: time.Hour, port: 1, packets: 2},
		{why: "after the window the sums stand", at: time.Hour, port: 1, packets: 3, kept: true},
		{
			why: "a SYN with ACK restarts nothing", at: time.Hour, port: 1,
			flags: traffic.SYN | traffic.ACK, packets: 4, kept: true,
		},
		{why: "a SYN restarts the flow", at: time.Hour, port: 1, flags: traffic.SYN, packets: 1},
		{why: "another flow gets another way", at: time.Hour, port: 2, packets: 1, midstream: true},
	} {
		got := table.Process(step.at, &traffic.Packet{
			Key: traffic.Key{HighPort: step.port, Protocol: traffic.TCP}, Flags: step.flags, Length: 60 + 100*step.port,
		})
		if got.Packets != step.packets || got.Midstream != step.midstream ||
			(got.Skip == traffic.Collision) != (step.packets == 0) ||
			slices.Equal(got.Accumulators, previous.Accumulators) != step.kept {
			t.Errorf("%s: got %+v after %+v", step.why, got, previous)
		}
		previous = got
	}
}

func TestANewFlowTakesTheLeastValuableSlot(t *testing.T) {
	compiled, err := compiler.Compile(modeltest.Paper(1), compiler.Options{})
	if err != nil {
		t.Fatal(err)
	}
	table := ref.NewTable(ref.NewMachine(compiled.Program, compiled.Contents),
		func(traffic.Key) uint32 { return 0 }, time.Minute)
	const live, halfOpen, udp, closed, newcomer = 1, 2, 3, 4, 10
	const syn, ack, fin = traffic.SYN, traffic.ACK, traffic.FIN
	for i, step := range []struct {
		at      time.Duration
		port    uint16
		flags   uint8
		back    bool
		packets uint16 // 0 for a collision
	}{
		{0, live, syn, false, 1}, {0, live, ack, false, 2}, {0, halfOpen, syn, false, 1}, {1e6, udp, 0, false, 1},
		{1e6, closed, syn, false, 1}, {1e6, closed, fin, false, 2},
		{1e6, newcomer, syn, false, 0}, // one FIN closes nothing
		{1e6, closed, fin, true, 3}, {1e6, closed, ack, false, 4},
		{1e6, newcomer, syn, false, 1}, {1e6, newcomer, ack, false, 2},
		{traffic.Brief, newcomer + 1, syn, false, 0},
		{3 * time.Second, newcomer + 1, syn, false, 1}, {3 * time.Second, newcomer + 1, ack, false, 2},
		{3 * time.Second, udp, 0, false, 2}, // the handshake had been quiet for longer
		{time.Minute, newcomer + 2, syn, false, 1}, {time.Minute, newcomer + 2, ack, false, 2},
		{time.Minute, udp, 0, false, 0},                                     // four connections hold all ways
		{time.Minute + time.Microsecond, udp, 0, false, 1},                  // and the first is now idle
		{time.Hour, newcomer, ack, false, 3}, {time.Hour, udp, 0, false, 1}, // only UDP ends by silence
	} {
		p := &traffic.Packet{
			Key: traffic.Key{HighPort: step.port, Protocol: traffic.TCP}, Flags: step.flags,
			FromHigh: step.back, Length: 60,
		}
		if step.port == udp {
			p.Key.Protocol = traffic.UDP
		}
		if got := table.Process(step.at, p); got.Packets != step.packets {
			t.Fatalf("step %d: got %+v, want packet %d", i+1, got, step.packets)
		}
	}
}

func TestCompareNamesTheFirstStageThatDiffers(t *testing.T) {
	want := ref.Result{Packets: 2, Verdict: 1, Accumulators: []uint32{5, 6}}
	for stage, got := range map[string]ref.Result{
		"parse":      {Skip: traffic.Malformed},
		"flow table": {Packets: 1, Accumulators: []uint32{0, 0}},
		"accumulate": {Packets: 2, Accumulators: []uint32{5, 7}},
		"decide":     {Packets: 2, Accumulators: []uint32{5, 6}},
	} {
		if difference := ref.Compare(want, got, []string{"a"}); difference == nil || difference.Stage != stage {
			t.Errorf("got %v, want the stage %s", difference, stage)
		}
	}
	if difference := ref.Compare(want, want, nil); difference != nil {
		t.Errorf("a result differs from itself: %v", difference)
	}
}
