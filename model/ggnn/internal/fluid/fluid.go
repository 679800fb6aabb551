// Package fluid estimates how TCP flows go on after their opening by treating
// packets as a fluid, which moves through links and queues in steps of some
// milliseconds. Senders are clocked by what comes back, so bursts survive.
// Amounts are in segments, and times in seconds.
package fluid

import (
	"math"
	"math/rand/v2"

	"github.com/wiresum/wiresum/model/opening"
)

// Port is one direction of a link. Port i^1 is the other.
type Port struct {
	Rate, Delay, Limit, Loss float64
}

// Flow is a transfer along the ports of Path.
type Flow struct {
	Path        []int
	Cubic       bool
	Growth      float64 // of a Reno window, in segments a round trip
	Start, Stop float64
	Size        float64 // or +Inf
}

// Network is what is estimated.
type Network struct {
	Ports    []Port
	Flows    []Flow
	Duration float64
	Opening  *opening.State
}

// Estimate is the mean of several passes, which differ in their luck.
type Estimate struct {
	Flows []FlowEstimate
	Ports []PortEstimate
}

// FlowEstimate is how a flow fared.
type FlowEstimate struct {
	Wait                 float64 // the time that a round trip spends in queues
	LogRate, LogSquare   float64 // the means of the rate's logarithm, and of its square
	Reductions, Timeouts float64
	Losses               []float64 // at each port of the path, in steps that had any
}

// PortEstimate is how a queue fared.
type PortEstimate struct {
	Use, Busy, Full float64 // its mean level, and the shares of time with a backlog and with drops
}

// Sizes in bytes, as they are simulated.
const (
	PayloadSize = 1448
	PacketSize  = 1502
)

// ackSize is what the acknowledgements of one segment weigh.
const ackSize = (PacketSize - PayloadSize) / 2.0 / PacketSize

const (
	passes        = 2
	longestStep   = 0.016
	maxSteps      = 20_000
	stepsPerTrip  = 4    // at least, for the shortest round trip
	maxTripLength = 2000 // steps, which bounds the memory of a flow
)

// BaseRTT returns the round-trip time of a path whose queues are empty.
func (n *Network) BaseRTT(path []int) (rtt float64) {
	for _, p := range path {
		rtt += 2*n.Ports[p].Delay + (1+2*ackSize)/n.Ports[p].Rate
	}
	return rtt + 1/n.Bottleneck(path) // an acknowledgement waits for a second segment
}

// Bottleneck returns the rate of a path's slowest port.
func (n *Network) Bottleneck(path []int) float64 {
	rate := math.Inf(1)
	for _, p := range path {
		rate = min(rate, n.Ports[p].Rate)
	}
	return rate
}

// Estimate takes time in proportion to the total length of the paths. The same
// network always gives the same estimate.
func (n *Network) Estimate() *Estimate {
	e := &Estimate{make([]FlowEstimate, len(n.Flows)), make([]PortEstimate, len(n.Ports))}
	shortest, longest := math.Inf(1), 0.0
	for i, flow := range n.Flows {
		rtt := n.BaseRTT(flow.Path)
		shortest, longest = min(shortest, rtt), max(longest, rtt)
		e.Flows[i].Losses = make([]float64, len(flow.Path))
	}
	for i, backlog := range n.Opening.Backlog {
		e.Ports[i].Use = backlog / PacketSize / n.Ports[i].Limit / n.Duration
	}
	step := max(min(longestStep, shortest/stepsPerTrip, n.Duration/100), longest/maxTripLength)
	queues := n.mayQueue()
	for i := range passes {
		// Steps of different lengths round the delays differently.
		step := step * (0.85 + 0.3*(float64(i)+0.5)/passes)
		p := newPass(n, queues, step, longest, rand.New(rand.NewPCG(uint64(i), 1)))
		p.run()
		p.addTo(e, 1.0/passes)
	}
	return e
}

// opened returns what a flow had sent in the opening, but for the window that a pass sends again.
func (n *Network) opened(flow int) float64 {
	before := n.Opening.Flows[flow]
	switch {
	case before.Finished > 0:
		return n.Flows[flow].Size
	case n.Flows[flow].Stop <= n.Opening.Time:
		return before.Sent
	}
	return max(before.Sent-before.Window, 0)
}

// mayQueue tells which ports can be fed faster than they send. The others only delay.
func (n *Network) mayQueue() []bool {
	inflow, acks := make([]float64, len(n.Ports)), make([]float64, len(n.Ports))
	fed := map[[2]int]float64{} // by a port and the one before it
	for _, flow := range n.Flows {
		pace := math.Inf(1)
		for i, p := range flow.Path {
			if i == 0 {
				inflow[p] = pace
			} else {
				hop := [2]int{p, flow.Path[i-1]}
				more := min(pace, n.Ports[hop[1]].Rate-fed[hop])
				fed[hop] += more
				inflow[p] += more
			}
			pace = min(pace, n.Ports[p].Rate)
		}
		for _, p := range flow.Path {
			acks[p^1] += pace * ackSize
		}
	}
	queues := make([]bool, len(n.Ports))
	for p, port := range n.Ports {
		queues[p] = inflow[p] > 0 && (inflow[p]+acks[p] > port.Rate || port.Loss > 0)
	}
	return queues
}
