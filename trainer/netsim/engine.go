package netsim

import (
	"context"
	"fmt"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
	"github.com/wiresum/wiresum/trainer/netsim/internal/ns3"
	"github.com/wiresum/wiresum/trainer/netsim/internal/packetsim"
)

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

// essence is the topology without its drawing.
func (t *Topology) essence() Topology {
	plain := *t
	plain.Graphviz = ""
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
