package packetsim

import (
	"math/rand/v2"
	"time"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

// port is a drop-tail queue and the wire that it feeds.
type port struct {
	queue                fifo[waiter] // it may still list packets that have left
	queued, limit        int64        // bytes
	busySince, busyUntil time.Duration
	byteTime             float64 // ns
	delay                time.Duration
	loss                 float64
	random               rand.PCG // its own, so that the order of nodes' turns cannot matter

	id       int32
	to       *node
	inbound  fifo[packet] // accepted, and yet to arrive there
	merges   bool         // whether its packets come from a host or from several ports
	expected int          // packets for this port that other ports hold

	packets, bytes   int64 // accepted
	drops, corrupted int64
	waited           float64 // bytes times ns
}

// waiter is a packet in a queue. It departs when the packet before it has been
// sent, an event that was caused by that packet's departure.
type waiter struct {
	departs, caused time.Duration
	size            int64
}

func newPort(id int32, spec network.Port, to *node, seed uint64) port {
	const spread = 0x9e3779b97f4a7c15 // keeps neighbouring seeds' states far apart
	return port{
		id: id, to: to, limit: spec.Limit, delay: spec.Delay, byteTime: 8e9 / float64(spec.Rate), busyUntil: -1,
		loss: spec.Loss, random: *rand.NewPCG(seed*spread, uint64(id+1)*spread),
	}
}

// drain takes out of the queue what departed before an event.
func (p *port) drain(now event) {
	for p.queue.len() > 0 && (event{at: p.queue.peek().departs, caused: p.queue.peek().caused}).before(now) {
		p.queued -= p.queue.pop().size
	}
}

// transmit moves a packet on a hop, and reports whether it gets there.
func (p *port) transmit(sent *packet, now, endOfRun time.Duration) bool {
	size, departs := int64(sent.size), now
	if p.busyUntil > now || p.busyUntil == now && p.busySince >= sent.departs {
		if p.drain(event{at: now, caused: sent.departs}); p.queued+size > p.limit {
			p.drops++
			return false
		}
		departs = p.busyUntil
		*p.queue.push() = waiter{departs, p.busySince, size}
		p.queued += size
		p.waited += float64(float64(size) * float64(min(departs, endOfRun)-now))
	}
	// The conversions forbid fused arithmetic, which would differ between machines.
	p.busySince, p.busyUntil = departs, departs+time.Duration(float64(float64(size)*p.byteTime)+0.5)
	p.packets++
	p.bytes += size
	sent.departs, sent.arrives = departs, p.busyUntil+p.delay
	sent.hop++
	if p.loss > 0 && float64(p.random.Uint64()>>11) < p.loss*(1<<53) {
		p.corrupted++
		return false
	}
	return true
}

func (p *port) nextArrival() event {
	next := p.inbound.peek()
	return event{at: next.arrives, caused: next.departs, source: p.id}
}
