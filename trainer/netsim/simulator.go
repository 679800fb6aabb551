package netsim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/wiresum/wiresum/model/opening"
	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
	"github.com/wiresum/wiresum/trainer/netsim/internal/ns3"
	"github.com/wiresum/wiresum/trainer/netsim/internal/packetsim"
)

// Simulator is the built-in engine, advanced step by step, for a controller that
// reads counters and sets receive windows in between. Where the steps fall
// changes nothing. Flows are numbered in the topology's order, and ports as Link
// says.
type Simulator struct{ engine *packetsim.Simulator }

// SimulatorOptions are the choices that a topology leaves open.
type SimulatorOptions struct {
	Seed uint64 // of the losses on lossy links
	// LinuxTimers replaces ns-3's least retransmission timeout (1 s), delayed
	// acknowledgement (200 ms), SYN timeout (3 s) and retries (6) with Linux's:
	// 200 ms, 40 ms, 1 s and 15.
	LinuxTimers bool
}

// PortCounters count from the start of the simulation. Bytes include headers.
type PortCounters struct {
	Packets, Bytes   int64 // put on the wire
	Drops, Corrupted int64 // packets lost to the full queue, and to the lossy link
	Queued           int64 // bytes waiting now
}

// FlowCounters count from the start of the simulation.
type FlowCounters struct {
	Packets, Bytes          int64 // of data sent, with headers and retransmissions
	Retransmitted, Timeouts int64
	Delivered               int64 // bytes of payload received in order
	// RTT is the latest sample. Finished is the time at which the last byte
	// arrived, or 0.
	RTT, Finished time.Duration
}

// NewSimulator returns a simulator at time 0.
func NewSimulator(t *Topology, options SimulatorOptions) (*Simulator, error) {
	n, err := t.resolve()
	if err != nil {
		return nil, err
	}
	n.Seed = options.Seed
	timers := packetsim.NS3Timers
	if options.LinuxTimers {
		timers = packetsim.LinuxTimers
	}
	return &Simulator{packetsim.New(n, timers)}, nil
}

// RunUntil advances to a time since the start, at most to the topology's duration.
// After an error, which can only be the context's, the simulator is of no more use.
func (s *Simulator) RunUntil(ctx context.Context, until time.Duration) error {
	return s.engine.RunUntil(ctx, until)
}

// Port reads a port's counters.
func (s *Simulator) Port(port int) PortCounters { return PortCounters(s.engine.Port(port)) }

// Flow reads a flow's counters.
func (s *Simulator) Flow(flow int) FlowCounters { return FlowCounters(s.engine.Flow(flow)) }

// SetWindow sets the receive window in a flow's acknowledgements from now on. It
// is rounded down to whole segments, and kept from one segment to 32 MiB, where it
// starts. What the sender was already allowed is never taken back, so a smaller
// window bites only once that is used up: set it early.
func (s *Simulator) SetWindow(flow int, bytes int64) { s.engine.SetWindow(flow, bytes) }

// Engine names a simulator.
type Engine string

// The engines. NS3 needs a C++ compiler and ns-3's headers and libraries.
const (
	Builtin Engine = "builtin"
	NS3     Engine = "ns3"
)

// Simulate runs a topology to its end. The seed matters only to lossy links.
func (e Engine) Simulate(ctx context.Context, t *Topology, seed uint64) (*Run, error) {
	n, err := t.resolve()
	if err != nil {
		return nil, err
	}
	n.Seed = seed
	simulate, err := e.prepare(ctx)
	if err != nil {
		return nil, err
	}
	outcome, err := simulate(ctx, n)
	if err != nil {
		return nil, err
	}
	run := &Run{Engine: e, Seed: seed, Topology: t.essence()}
	run.record(n, outcome)
	return run, nil
}

// essence is the topology without its drawing and names.
func (t *Topology) essence() Topology {
	plain := *t
	plain.Graphviz, plain.Nodes, plain.Flows = "", slices.Clone(t.Nodes), slices.Clone(t.Flows)
	for i := range plain.Nodes {
		plain.Nodes[i].Name = ""
	}
	for i := range plain.Flows {
		plain.Flows[i].Name = ""
	}
	return plain
}

func (e Engine) prepare(ctx context.Context) (func(context.Context, *network.Network) (network.Outcome, error), error) {
	switch e {
	case Builtin:
		return packetsim.Simulate, nil
	case NS3:
		driver, err := ns3.Build(ctx)
		return driver.Simulate, err
	}
	return nil, fmt.Errorf("there is no engine %q: choose %s or %s", e, Builtin, NS3)
}

// Opening simulates the first moments of a topology, from which a prediction goes on.
// It lasts until so many packets are sent, if that is later than usual, but at most half of the run.
func (t *Topology) Opening(packets int) (*opening.State, error) {
	n, err := t.resolve()
	if err != nil {
		return nil, err
	}
	return packetsim.Open(n, packets), nil
}
