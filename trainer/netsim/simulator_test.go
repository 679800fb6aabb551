package netsim

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
)

const segment = 1448

// line is one flow through a fast link and then the link described.
func line(algorithm Algorithm, bandwidth, delay, queueSize, seconds float64) *Topology {
	return &Topology{
		Nodes:    []Node{{0, "", algorithm, 1000}, {1, "", "", queueSize}, {2, "", "", 1000}},
		Links:    []Link{{ID: 0, LHS: 1, RHS: 2, Bandwidth: bandwidth, Delay: delay}, {ID: 1, LHS: 0, RHS: 1, Bandwidth: 1000}},
		Flows:    []Flow{{HostA: 0, HostB: 2, Route: []int{0, 1, 2}}},
		Duration: seconds,
	}
}

func advance(t *testing.T, s *Simulator, until time.Duration) {
	t.Helper()
	if err := s.RunUntil(t.Context(), until); err != nil {
		t.Fatal(err)
	}
}

// Steps of a few microseconds leave nodes no room to run ahead of each other.
func TestStepsChangeNothing(t *testing.T) {
	g := must.Get(Preset("D6"))(t)
	g.Duration, g.Delay, g.Loss = 1, Range{0, 10, 1}, Range{0, 0.002, 0.001}
	for seed := range 4 {
		topology := must.Get(g.Generate(fmt.Sprint(seed)))(t)
		whole, stepped := must.Get(NewSimulator(topology, SimulatorOptions{}))(t),
			must.Get(NewSimulator(topology, SimulatorOptions{}))(t)
		advance(t, whole, time.Hour)
		for i := range 50_000 {
			advance(t, stepped, time.Duration(i+1)*20*time.Microsecond)
			stepped.Port(i % (2 * len(topology.Links)))
		}
		for i := range topology.Flows {
			if whole.Flow(i) != stepped.Flow(i) {
				t.Errorf("seed %d, flow %d: %+v at once, %+v in steps", seed, i, whole.Flow(i), stepped.Flow(i))
			}
		}
		for i := range 2 * len(topology.Links) {
			if whole.Port(i) != stepped.Port(i) {
				t.Errorf("seed %d, port %d: %+v at once, %+v in steps", seed, i, whole.Port(i), stepped.Port(i))
			}
		}
	}
}

func TestReceiveWindowSetsTheRate(t *testing.T) {
	s := must.Get(NewSimulator(line(Cubic, 100, 10, 125, 100), SimulatorOptions{}))(t)
	for i, segments := range []int64{10, 60, 4} {
		start := time.Duration(i) * 4 * time.Second
		s.SetWindow(0, segments*segment+100)
		advance(t, s, start+time.Second)
		before := s.Flow(0)
		advance(t, s, start+4*time.Second)
		after := s.Flow(0)
		perRoundTrip := float64(after.Delivered-before.Delivered) / 3 * after.RTT.Seconds()
		if !near(perRoundTrip, float64(segments*segment), 0.03) || !near(after.RTT.Seconds(), 0.020, 0.03) {
			t.Errorf("a window of %d segments: %.1f per round trip of %v", segments, perRoundTrip/segment, after.RTT)
		}
	}
	if drops := s.Port(0).Drops; drops != 0 {
		t.Errorf("%d drops under windows that fit the link", drops)
	}
}

func TestFiniteFlowsArriveWholeAndEveryPacketIsCounted(t *testing.T) {
	var timeouts int64
	for i, size := range []int64{1, segment, segment + 1, 100_000, 3_000_000, 3_000_001} {
		topology := line([]Algorithm{Cubic, Reno, NewReno}[i%3], 10, 1, 6, 1000)
		topology.Links[0].Loss, topology.Flows[0].DataLimit = 0.02, &size
		s := must.Get(NewSimulator(topology, SimulatorOptions{Seed: uint64(i), LinuxTimers: true}))(t)
		advance(t, s, time.Hour)
		flow, first, second := s.Flow(0), s.Port(2), s.Port(0)
		if flow.Delivered != size || flow.Finished == 0 || flow.Packets-flow.Retransmitted != (size+segment-1)/segment {
			t.Errorf("%d bytes: %+v", size, flow)
		}
		if first.Packets != second.Packets+second.Drops || second.Queued != 0 || first.Bytes <= flow.Bytes {
			t.Errorf("%d bytes: sent %+v, then %+v, then %+v", size, flow, first, second)
		}
		if share := float64(second.Corrupted) / float64(second.Packets); size > 1e6 && !near(share, 0.02, 0.4) {
			t.Errorf("%d bytes: the link lost a share of %v", size, share)
		}
		timeouts += flow.Timeouts
	}
	if timeouts == 0 {
		t.Error("no flow timed out, so that path went untested")
	}
}

func TestDeadLinkDeliversNothing(t *testing.T) {
	topology := line(Cubic, 10, 1, 125, maxDuration)
	topology.Links[0].Loss = 1
	if got := must.Get(Builtin.Simulate(t.Context(), topology, 1))(t).Flows[0]; got != (FlowResult{}) {
		t.Errorf("got %+v", got)
	}
}

func TestSimulationCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := Builtin.Simulate(ctx, line(Cubic, 1000, 1, 125, maxDuration), 1); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
