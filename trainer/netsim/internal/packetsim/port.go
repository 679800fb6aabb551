package packetsim

import (
	"math/rand/v2"
	"time"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

// port is a drop-tail queue and the wire that it feeds. Packets from first to
// waiting have left the queue, and those from waiting to end may still be in it.
type port struct {
	packets             ring[packet]
	first, waiting, end int64
	queued, limit       int64 // bytes
	busyUntil           time.Duration
	byteTime            float64 // ns
	delay               time.Duration
	to                  *node
	id                  int32
	loss                float64
	random              rand.PCG // its own, so that the order of nodes' turns cannot matter

	accepted, drops, corrupted int64
	waited                     float64 // bytes times ns
}

func newPort(id int32, spec network.Port, to *node, seed uint64) port {
	const spread = 0x9e3779b97f4a7c15 // keeps neighbouring seeds' states far apart
	return port{
		id: id, to: to, limit: spec.Limit, delay: spec.Delay, byteTime: 8e9 / float64(spec.Rate), busyUntil: -1,
		loss: spec.Loss, random: *rand.NewPCG(seed*spread, uint64(id+1)*spread),
	}
}

// drain takes out of the queue's count what departed before now.
func (p *port) drain(now time.Duration) {
	for p.waiting < p.end && p.packets.at(p.waiting).departs < now {
		p.leaveQueue()
	}
}

func (p *port) leaveQueue() {
	p.queued -= int64(p.packets.at(p.waiting).size)
	p.waiting++
}

// put sends a copy of a packet on its next hop, and reports whether it fitted.
func (p *port) put(original *packet, now, endOfRun time.Duration) bool {
	size, departs := int64(original.size), now
	if p.busyUntil < now {
		p.waiting, p.queued = p.end+1, 0
	} else {
		if p.drain(now); p.queued+size > p.limit {
			p.drops++
			return false
		}
		departs = p.busyUntil
		p.queued += size
		p.waited += float64(float64(size) * float64(min(departs, endOfRun)-now))
	}
	// The conversions forbid fused arithmetic, which would differ between machines.
	p.busyUntil = departs + time.Duration(float64(float64(size)*p.byteTime)+0.5)
	p.accepted += size

	p.packets.reserve(p.first, p.end)
	sent := p.packets.at(p.end)
	p.end++
	*sent = *original
	sent.departs, sent.arrives, sent.hop = departs, p.busyUntil+p.delay, original.hop+1
	if p.loss > 0 && float64(p.random.Uint64()>>11) < p.loss*(1<<53) {
		sent.kind = corrupt
		p.corrupted++
	}
	return true
}

func (p *port) nextArrival() event {
	next := p.packets.at(p.first)
	return event{at: next.arrives, caused: next.departs, source: p.id}
}

// take removes the packet that arrives. It stays valid until the next put.
func (p *port) take() *packet {
	if p.waiting == p.first {
		p.leaveQueue()
	}
	p.first++
	return p.packets.at(p.first - 1)
}
