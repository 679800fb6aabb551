// Package packetsim is a deterministic packet-level simulator of TCP over
// drop-tail queues. Its TCP takes the decisions that ns-3 3.37's takes, even
// the odd ones, because a single different drop changes the rest of a run.
//
// It is fast for three reasons, none of which changes a result. A FIFO port
// knows on taking a packet when that will arrive, so a hop is at most one event.
// A port fed by a single other port gets its packets in order, so it needs no
// event at all. And nothing that happens from now on can reach a node sooner than
// its shortest link's delay, so a node handles its events up to then in one go.
package packetsim

import (
	"context"
	"math"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

const never = time.Duration(math.MaxInt64)

// Timers are the waits and the patience of the hosts' TCP.
type Timers struct {
	MinRTO, DelayedACK, SYN time.Duration
	Retries                 int // timeouts in a row that a connection survives
}

// The defaults of two stacks.
var (
	NS3Timers   = Timers{MinRTO: time.Second, DelayedACK: 200 * time.Millisecond, SYN: 3 * time.Second, Retries: 6}
	LinuxTimers = Timers{MinRTO: 200 * time.Millisecond, DelayedACK: 40 * time.Millisecond, SYN: time.Second, Retries: 15}
)

// Simulator is a network in motion.
type Simulator struct {
	timers Timers
	now    time.Duration // within RunUntil, of the node whose turn it is
	caused time.Duration // of the event in hand
	pause  time.Duration // where RunUntil stops
	end    time.Duration
	nodes  []node
	turns  eventHeap // of nodes
	ports  []port
	flows  []flow
	hops   []hop
	sacks  sackPool
}

type node struct {
	id        int32
	events    eventHeap     // each incoming port's next arrival, and timers
	turn      time.Duration // its earliest entry in turns; the others are stale
	lookahead time.Duration
}

type flow struct {
	sender   sender
	receiver receiver
}

// hop is a step on a route. The next step follows it in Simulator.hops.
type hop struct {
	port *port // nil at the end of the route
	flow *flow
}

// New returns a simulator at time 0.
func New(n *network.Network, timers Timers) *Simulator {
	s := &Simulator{
		timers: timers, end: n.Duration,
		nodes: make([]node, n.Nodes), ports: make([]port, len(n.Ports)), flows: make([]flow, len(n.Flows)),
	}
	for i := range s.nodes {
		s.nodes[i] = node{id: int32(i), turn: never, lookahead: n.Duration}
	}
	for i, spec := range n.Ports {
		to := &s.nodes[n.Ports[network.Opposite(i)].Node]
		to.lookahead = min(to.lookahead, spec.Delay)
		s.ports[i] = newPort(int32(i), spec, to, n.Seed)
	}
	for i, spec := range n.Flows {
		back := make([]int, len(spec.Path))
		for j, port := range spec.Path {
			back[len(back)-1-j] = network.Opposite(port)
		}
		end := func(path []int, id int) endpoint {
			return endpoint{sim: s, route: s.addRoute(path, &s.flows[i]), node: &s.nodes[n.Ports[path[0]].Node], id: ^int32(id), queued: never}
		}
		s.flows[i] = flow{newSender(end(spec.Path, 2*i), spec), newReceiver(end(back, 2*i+1), spec)}
		s.flows[i].sender.setTimer(spec.Start)
	}
	s.findMerges()
	return s
}

func (s *Simulator) findMerges() {
	feeders := map[*port]*port{}
	var previous *port // nil at the start of a route
	for _, h := range s.hops {
		if h.port != nil {
			feeder, known := feeders[h.port]
			h.port.merges = h.port.merges || previous == nil || known && feeder != previous
			feeders[h.port] = previous
		}
		previous = h.port
	}
}

func (s *Simulator) addRoute(path []int, f *flow) (first int32) {
	first = int32(len(s.hops))
	for _, port := range path {
		s.hops = append(s.hops, hop{port: &s.ports[port]})
	}
	s.hops = append(s.hops, hop{flow: f})
	return first
}

// Simulate runs the network to its end, with ns-3's timers.
func Simulate(ctx context.Context, n *network.Network) (network.Outcome, error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	began := threadTime()
	s := New(n, NS3Timers)
	if err := s.RunUntil(ctx, n.Duration); err != nil {
		return network.Outcome{}, err
	}
	outcome := network.Outcome{CPU: threadTime() - began}
	for i := range s.flows {
		f := &s.flows[i]
		outcome.Flows = append(outcome.Flows, network.FlowOutcome{
			Delivered: f.receiver.delivered(), MeanRTT: f.sender.rtt.mean(), Finished: f.receiver.finished,
		})
	}
	for i := range s.ports {
		p := &s.ports[i]
		outcome.Ports = append(outcome.Ports, network.PortOutcome{MeanBytes: p.waited / float64(s.end), Drops: p.drops})
	}
	return outcome, nil
}

func threadTime() time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &used) // fails only for a clock that does not exist
	return time.Duration(used.Nano())
}

// RunUntil handles all that happens before a time, or before the network's end.
func (s *Simulator) RunUntil(ctx context.Context, until time.Duration) error {
	s.pause = max(s.now, min(until, s.end))
	for count := 0; len(s.turns) > 0 && s.turns[0].at < s.pause; count++ {
		if count%256 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		turn := s.turns[0]
		s.turns.pop()
		n := &s.nodes[turn.source]
		if turn.at != n.turn {
			continue
		}
		s.runNode(n, min(s.pause, turn.at+n.lookahead+1))
		n.turn = never
		if len(n.events) > 0 {
			s.requestTurn(n, n.events[0].at)
		}
	}
	s.now = s.pause
	return nil
}

func (s *Simulator) runNode(n *node, until time.Duration) {
	for len(n.events) > 0 && n.events[0].at < until {
		s.now, s.caused = n.events[0].at, n.events[0].caused
		source := n.events[0].source
		if source < 0 {
			n.events.pop()
			s.fire(^source)
			continue
		}
		from := &s.ports[source]
		arrived := from.inbound.pop()
		if from.inbound.len() > 0 {
			n.events.replaceFirst(from.nextArrival())
		} else {
			n.events.pop()
		}
		s.receive(arrived)
	}
}

func (s *Simulator) fire(timer int32) {
	if f := &s.flows[timer/2]; timer%2 == 0 {
		if f.sender.timerExpired() {
			f.sender.onTimeout()
		}
	} else if f.receiver.timerExpired() {
		f.receiver.acknowledge()
	}
}

func (s *Simulator) receive(p *packet) {
	switch next := s.hops[p.hop]; {
	case next.port != nil:
		next.port.expected--
		s.send(next.port, p)
	case p.kind == ack || p.kind == synACK:
		next.flow.sender.receive(p)
		s.sacks.release(p.sack)
	default:
		next.flow.receiver.receive(p)
	}
}

// send takes a packet as far as it can go without an event.
func (s *Simulator) send(out *port, p *packet) {
	for now := s.now; out.transmit(p, now, s.end); {
		next := s.hops[p.hop].port
		if next != nil && !next.merges && next.expected == 0 && p.arrives < s.pause {
			out, now = next, p.arrives
			continue
		}
		if next != nil {
			next.expected++
		}
		if *out.inbound.push() = *p; out.inbound.len() == 1 {
			s.schedule(out.to, out.nextArrival())
		}
		return
	}
	s.sacks.release(p.sack)
}

func (s *Simulator) schedule(n *node, e event) {
	n.events.push(e)
	s.requestTurn(n, e.at)
}

func (s *Simulator) requestTurn(n *node, at time.Duration) {
	if at < n.turn {
		n.turn = at
		s.turns.push(event{at: at, source: n.id})
	}
}

// PortCounters is documented where package netsim exports it.
type PortCounters struct {
	Packets, Bytes   int64
	Drops, Corrupted int64
	Queued           int64
}

// FlowCounters is documented where package netsim exports it.
type FlowCounters struct {
	Packets, Bytes          int64
	Retransmitted, Timeouts int64
	Delivered               int64
	RTT, Finished           time.Duration
}

// Port reads a port's counters.
func (s *Simulator) Port(index int) PortCounters {
	p := &s.ports[index]
	p.drain(event{at: s.now})
	return PortCounters{Packets: p.packets - p.queue.len(), Bytes: p.bytes - p.queued, Drops: p.drops, Corrupted: p.corrupted, Queued: p.queued}
}

// Flow reads a flow's counters.
func (s *Simulator) Flow(index int) FlowCounters {
	f := &s.flows[index]
	counters := f.sender.counters
	counters.Delivered, counters.Finished = f.receiver.delivered(), f.receiver.finished
	return counters
}

// SetWindow sets the receive window that a flow's next acknowledgements carry.
func (s *Simulator) SetWindow(index int, bytes int64) {
	s.flows[index].receiver.window = max(1, min(bytes, network.Buffer)/network.Segment)
}
