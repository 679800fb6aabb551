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
	table := ref.NewTable(ref.NewMachine(compiled.Program, compiled.Contents), func(traffic.Key) uint32 { return 0 }, time.Minute)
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
		{why: "a SYN with ACK restarts nothing", at: time.Hour, port: 1, flags: traffic.SYN | traffic.ACK, packets: 4, kept: true},
		{why: "a SYN restarts the flow", at: time.Hour, port: 1, flags: traffic.SYN, packets: 1},
		{why: "a live flow is not evicted", at: time.Hour + time.Minute + time.Microsecond - 1, port: 2, flags: traffic.SYN},
		{why: "an idle flow is", at: time.Hour + time.Minute + time.Microsecond, port: 2, packets: 1, midstream: true},
	} {
		got := table.Process(step.at, &traffic.Packet{Key: traffic.Key{HighPort: step.port, Protocol: traffic.TCP}, Flags: step.flags, Length: 60})
		if got.Packets != step.packets || got.Midstream != step.midstream || (got.Skip == traffic.Collision) != (step.packets == 0) ||
			slices.Equal(got.Accumulators, previous.Accumulators) != step.kept {
			t.Errorf("%s: got %+v after %+v", step.why, got, previous)
		}
		previous = got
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
