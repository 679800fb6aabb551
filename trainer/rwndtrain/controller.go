package rwndtrain

import (
	"maps"
	"slices"
	"time"

	"github.com/wiresum/wiresum/model/rwnd"
)

// DefaultInterval is the time between a controller's steps.
const DefaultInterval = 100 * time.Millisecond

// keepLimit is how long a quiet flow keeps its limit, as through a timeout.
const keepLimit = 5 * time.Second

// Controller turns a device's counters into limits, a step at a time.
type Controller struct {
	Policy *rwnd.Policy
	Rates  map[uint32]float64 // of the controlled ports, in Mbit/s
	// RTT is their flows' round trip without queues, by which windows are
	// doubled. With 0 they are the policy's.
	RTT time.Duration
	// Learner, if set, explores, and changes the policy's weights as it goes.
	Learner *Learner
	// Observe, if set, is shown every decision.
	Observe func(*Decision)

	decision Decision
	ports    map[uint32]*PortDecision
	flows    map[rwnd.Flow]*FlowDecision
	listed   []*FlowDecision // those of flows, as the device last listed them
}

// Decision is what a step saw and chose. It is valid until the next step.
type Decision struct {
	Time  time.Duration
	Ports []*PortDecision // by rising number
	Flows []*FlowDecision // those that have a limit
}

// PortDecision is a port's part of a Decision.
type PortDecision struct {
	Number uint32
	Observation
	Load     rwnd.Load
	Newcomer uint32 // the window of a flow that starts before the next step

	totals    rwnd.PortCounters
	doublings uint8
}

// FlowDecision is a flow's part of a Decision.
type FlowDecision struct {
	rwnd.FlowCounters
	ByteDiff, PacketDiff uint64
	Window               uint32

	port         *PortDecision
	seen, active time.Duration
	trail        trail
}

// Step takes the counters at a time that has risen since the last step. The
// first step has nothing to compare with, and finds every port idle.
func (c *Controller) Step(now time.Duration, s rwnd.Snapshot) *Decision {
	first := c.ports == nil
	if first {
		c.begin(now, s)
	}
	c.observePorts(now, s.Ports)
	c.observeFlows(now, s.Flows, first)
	for _, p := range c.decision.Ports {
		if p.Load = p.Rule(); c.Policy.Forest != nil {
			inputs := p.Inputs()
			p.Load = c.Policy.Forest.Classify(&inputs)
		}
		p.Newcomer = c.window(p, c.Policy.Choose(rwnd.StateOf(0, rwnd.Claim(0), p.Flows+1, p.Load)))
	}
	for _, f := range c.decision.Flows {
		state := rwnd.StateOf(f.Bytes, max(f.port.Oldest, rwnd.Claim(f.port.Youngest)), f.port.Flows, f.port.Load)
		switch {
		case f.ByteDiff == 0:
			f.trail.silence += f.port.capacity()
		case c.Learner != nil:
			f.Window = c.window(f.port, c.Learner.step(c.Policy, f, state))
		default:
			f.Window = c.window(f.port, c.Policy.Choose(state))
		}
	}
	if c.decision.Time = now; c.Observe != nil && !first {
		c.Observe(&c.decision)
	}
	return &c.decision
}

func (c *Controller) window(p *PortDecision, choice int) uint32 {
	return rwnd.Double(c.Policy.Windows[choice], p.doublings)
}

func (c *Controller) begin(now time.Duration, s rwnd.Snapshot) {
	c.ports, c.flows = map[uint32]*PortDecision{}, map[rwnd.Flow]*FlowDecision{}
	c.decision.Time = now - DefaultInterval
	for _, number := range slices.Sorted(maps.Keys(c.Rates)) {
		c.ports[number] = &PortDecision{Number: number, Observation: Observation{Rate: c.Rates[number]}, totals: s.Ports[number]}
		c.ports[number].doublings = rwnd.Doublings(c.Rates[number], c.RTT)
		c.decision.Ports = append(c.decision.Ports, c.ports[number])
	}
}

func (c *Controller) observePorts(now time.Duration, counters map[uint32]rwnd.PortCounters) {
	for _, p := range c.decision.Ports {
		totals, before := counters[p.Number], float64(p.RxBytes)
		p.Observation = Observation{Seconds: (now - c.decision.Time).Seconds(), Rate: p.Rate, PortCounters: rises(p.totals, totals)}
		p.totals, p.RelativeDiff = totals, (float64(p.RxBytes)-before)/max(1, before, float64(p.RxBytes))
	}
}

// find returns what is known of a flow. A kernel lists its flows in much the
// same order each time, which saves the lookups that would be much of a step.
func (c *Controller) find(place int, flow *rwnd.FlowCounters) (*PortDecision, *FlowDecision) {
	if f := c.listed[place]; f != nil && f.Flow == flow.Flow && f.Port == flow.Port {
		return f.port, f
	}
	return c.ports[flow.Port], c.flows[flow.Flow]
}

func (c *Controller) observeFlows(now time.Duration, counters []rwnd.FlowCounters, first bool) {
	c.decision.Flows = c.decision.Flows[:0]
	seen := 0
	c.listed = append(c.listed, make([]*FlowDecision, max(0, len(counters)-len(c.listed)))...)[:len(counters)]
	for i := range counters {
		totals := &counters[i]
		p, f := c.find(i, totals)
		c.listed[i] = nil
		if p == nil || f != nil && f.seen == now {
			continue
		} else if f == nil {
			f = new(FlowDecision)
			if c.flows[totals.Flow] = f; first {
				f.FlowCounters = *totals
			}
		}
		c.listed[i], seen = f, seen+1
		// A flow's counters have 64 bits, so they fall only when its ports are used again.
		if totals.Bytes < f.Bytes || totals.Packets < f.Packets {
			*f = FlowDecision{}
		}
		f.ByteDiff, f.PacketDiff, f.FlowCounters, f.port, f.seen = totals.Bytes-f.Bytes, totals.Packets-f.Packets, *totals, p, now
		if f.ByteDiff > 0 {
			if f.active = now; p.Flows == 0 {
				p.Youngest = f.Bytes
			}
			p.ByteDiff, p.PacketDiff, p.Flows = p.ByteDiff+f.ByteDiff, p.PacketDiff+f.PacketDiff, p.Flows+1
			p.Oldest, p.Youngest = max(p.Oldest, f.Bytes), min(p.Youngest, f.Bytes)
		}
		if f.ByteDiff > 0 || f.Window != 0 && now-f.active < keepLimit {
			c.decision.Flows = append(c.decision.Flows, f)
		}
	}
	if seen < len(c.flows) {
		maps.DeleteFunc(c.flows, func(_ rwnd.Flow, f *FlowDecision) bool { return f.seen != now })
	}
}
