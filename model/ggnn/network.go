// Package ggnn predicts the round-trip time and rate of TCP flows, and the use
// of queues. From a network's opening seconds a fluid model makes an estimate,
// which a gated graph neural network corrects. Package trainer/ggnn has the
// Analyze that starts from a topology.
package ggnn

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/wiresum/wiresum/model/ggnn/internal/fluid"
	"github.com/wiresum/wiresum/model/opening"
)

// Network is what a prediction is about.
type Network struct {
	Ports    []Port // ports 2i and 2i+1 are the two ends of link i
	Flows    []Flow
	Duration float64        // seconds
	Opening  *opening.State // as netsim's Topology.Opening returns it
}

// Port is one direction of a link, with the drop-tail queue that feeds it.
type Port struct {
	Device    int     // any number that the ports of one host or router share
	Bandwidth float64 // Mbit/s
	Delay     float64 // ms
	QueueSize float64 // kB
	Loss      float64 // the share of packets lost
}

// Algorithm is a congestion control.
type Algorithm int

// The algorithms. NewReno grows half as fast as Reno, which is Linux's.
const (
	Cubic Algorithm = iota
	Reno
	NewReno
)

// Flow is a TCP transfer. Its acknowledgements take the same links back.
type Flow struct {
	Path        []int // the ports that its data leaves by
	Algorithm   Algorithm
	Start, Stop float64 // seconds
	Bytes       int64   // 0 for no limit
}

// Prediction has a value for each flow and each port of a network.
type Prediction struct {
	RTT  []float64 // ms
	Rate []float64 // Mbit/s of payload
	Use  []float64 // the mean share of the queue that is filled
}

// maxHops bounds the sum of the lengths of a network's paths.
const maxHops = 200_000

func (n *Network) check() error {
	within := func(x, least, most float64) bool { return x >= least && x <= most }
	if len(n.Flows) == 0 || len(n.Ports)%2 != 0 || !within(n.Duration, 1e-6, 1e6) {
		return errors.New("a network needs flows, two ports for each link, and a duration")
	}
	if n.Opening == nil || len(n.Opening.Flows) != len(n.Flows) || len(n.Opening.Backlog) != len(n.Ports) {
		return errors.New("a network needs the opening of its own topology")
	}
	for i, p := range n.Ports {
		if !within(p.Bandwidth, 1e-3, 1e6) || !within(p.Delay, 0, 1e4) || !within(p.QueueSize, 1, 1e6) || !within(p.Loss, 0, 1) {
			return fmt.Errorf("port %d: its bandwidth, delay, queue size or loss is out of range", i)
		}
	}
	hops := 0
	for i, f := range n.Flows {
		if len(f.Path) == 0 || slices.Min(f.Path) < 0 || slices.Max(f.Path) >= len(n.Ports) {
			return fmt.Errorf("flow %d: its path must list ports of the network", i)
		}
		if !within(f.Start, 0, f.Stop) || f.Stop > n.Duration || f.Bytes < 0 || f.Algorithm < Cubic || f.Algorithm > NewReno {
			return fmt.Errorf("flow %d: its times, size or algorithm are out of range", i)
		}
		hops += len(f.Path)
	}
	if hops > maxHops {
		return fmt.Errorf("the routes have %d hops in all, over the limit of %d", hops, maxHops)
	}
	return nil
}

// fluid returns the network in segments and seconds.
func (n *Network) fluid() *fluid.Network {
	out := &fluid.Network{Duration: n.Duration, Opening: n.Opening}
	for _, p := range n.Ports {
		out.Ports = append(out.Ports, fluid.Port{
			Rate: p.Bandwidth * 1e6 / 8 / fluid.PacketSize, Delay: p.Delay / 1e3, Limit: p.QueueSize * 1e3 / fluid.PacketSize, Loss: p.Loss,
		})
	}
	for _, f := range n.Flows {
		flow := fluid.Flow{Path: f.Path, Cubic: f.Algorithm == Cubic, Growth: 1, Start: f.Start, Stop: f.Stop, Size: math.Inf(1)}
		if f.Algorithm == NewReno {
			flow.Growth = 0.5
		}
		if f.Bytes > 0 {
			flow.Size = float64(f.Bytes) / fluid.PayloadSize
		}
		out.Flows = append(out.Flows, flow)
	}
	return out
}
