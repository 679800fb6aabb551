package native

import (
	"math"
	"time"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// table is an Engine's flow table. Slots lead to flows, which lie close together
// however sparse the table is. A slot is in use only if its flow leads back to
// it, so none needs clearing.
type table struct {
	slots  []slot
	flows  []liveFlow
	slotOf []uint32 // by flow
	idle   time.Duration
}

type slot struct{ hash, flow uint32 }

const noFlow = math.MaxUint32

// liveFlow fills one cache line.
type liveFlow struct {
	key      traffic.Key
	lastSeen time.Duration
	traffic.Progress
	course model.Course
	// stale marks the course as an earlier flow's, whose packets may still be in the batch.
	stale bool
}

func (f *liveFlow) begin(key *traffic.Key) {
	f.key, f.Progress, f.stale = *key, traffic.Progress{}, true
}

func newTable(slots int, idle time.Duration) table {
	return table{
		slots: make([]slot, slots), flows: make([]liveFlow, 0, slots), slotOf: make([]uint32, slots), idle: idle,
	}
}

func (t *table) first(hash uint32) uint32 { return hash & uint32(len(t.slots)-1) &^ (traffic.Ways - 1) }

// guess returns the flow that a hash most likely stands for.
func (t *table) guess(hash uint32) uint32 {
	flow := uint32(noFlow)
	for _, s := range (*[traffic.Ways]slot)(t.slots[t.first(hash):]) {
		if s.hash == hash {
			flow = s.flow
		}
	}
	return flow
}

// continues reports whether a packet plainly goes on with a flow. If not, claim decides.
func (t *table) continues(flow uint32, at time.Duration, p *traffic.Packet) bool {
	return flow < uint32(len(t.flows)) && t.flows[flow].key.Equal(&p.Key) &&
		!p.Restarts(at-t.flows[flow].lastSeen+time.Microsecond, t.idle)
}

// claim returns the packet's flow, which may be new, or noFlow if all its ways hold live ones.
func (t *table) claim(hash uint32, at time.Duration, p *traffic.Packet) uint32 {
	first := t.first(hash)
	chosen, least := first, traffic.Live
	for index := first; index < first+traffic.Ways; index++ {
		worth := traffic.Empty
		if flow := t.slots[index].flow; t.inUse(index) {
			f := &t.flows[flow]
			quiet := at.Truncate(time.Microsecond) - f.lastSeen.Truncate(time.Microsecond) // as on a switch
			if f.key.Equal(&p.Key) {
				if p.Restarts(quiet, t.idle) {
					f.begin(&p.Key)
				}
				return flow
			}
			worth = f.Worth(quiet, t.idle)
		}
		if worth < least {
			chosen, least = index, worth
		}
	}
	if least == traffic.Live {
		return noFlow
	}
	s := &t.slots[chosen]
	if s.hash = hash; !t.inUse(chosen) {
		s.flow, t.flows = uint32(len(t.flows)), append(t.flows, liveFlow{})
		t.slotOf[s.flow] = chosen
	}
	t.flows[s.flow].begin(&p.Key)
	return s.flow
}

func (t *table) inUse(index uint32) bool {
	flow := t.slots[index].flow
	return flow < uint32(len(t.flows)) && t.slotOf[flow] == index
}
