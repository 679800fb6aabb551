package packetsim

import (
	"time"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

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
