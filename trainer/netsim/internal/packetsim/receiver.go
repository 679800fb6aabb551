package packetsim

import (
	"math"
	"slices"
	"time"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

// receiver acknowledges every second segment, and at once around a gap.
type receiver struct {
	endpoint
	bytes    int64 // of the whole flow
	stop     time.Duration
	finished time.Duration
	inTime   int64 // segments received in order before stop

	next, acked int64      // the segment expected, now and at the last acknowledgement
	early       ring[bool] // which segments after next have come
	earlyCount  int
	blocks      []span // of early segments, the most recently changed first
	owed        bool   // whether the next segment must be acknowledged at once
	echo        time.Duration

	window, edge int64 // edge is the highest segment ever allowed, plus one
}

func newReceiver(e endpoint, spec network.Flow) receiver {
	e.deadline = never
	return receiver{endpoint: e, bytes: flowBytes(spec), stop: spec.Stop, window: maxWindow, owed: true}
}

func flowBytes(spec network.Flow) int64 {
	if spec.Bytes == 0 {
		return math.MaxInt64 / 2
	}
	return spec.Bytes
}

func (r *receiver) delivered() int64 { return min(r.inTime*mss, r.bytes) }

func (r *receiver) receive(p *packet) {
	switch p.kind {
	case syn:
		// A SYN's window is not scaled.
		r.edge = max(r.edge, min(r.window, math.MaxUint16/mss))
		r.send(packet{kind: synACK, size: synSize, stamp: p.stamp, window: int32(r.edge)})
	case data:
		r.receiveData(p)
	}
}

func (r *receiver) receiveData(p *packet) {
	if p.seq != r.next {
		if p.seq > r.next {
			r.keepEarly(p.seq)
		}
		r.acknowledge()
		return
	}
	if r.next == r.acked {
		r.echo = p.stamp // RFC 7323: the oldest segment not yet acknowledged
	}
	r.next++
	urgent := r.owed || r.earlyCount > 0
	if r.earlyCount > 0 {
		r.closeGap()
	}
	if r.sim.now < r.stop {
		if r.inTime = r.next; r.next*mss >= r.bytes {
			r.finished = r.sim.now
		}
	}
	if urgent {
		r.acknowledge()
	} else {
		r.owed = true
		r.setTimer(r.sim.now + r.sim.timers.DelayedACK)
	}
}

func (r *receiver) keepEarly(seq int64) {
	r.early.reserve(r.next, seq)
	if *r.early.at(seq) {
		return
	}
	*r.early.at(seq) = true
	r.earlyCount++
	joined := span{seq, seq + 1}
	r.blocks = slices.DeleteFunc(r.blocks, func(block span) bool {
		touches := block.end == seq || block.first == seq+1
		if touches {
			joined = span{min(joined.first, block.first), max(joined.end, block.end)}
		}
		return touches
	})
	// ns-3 remembers one block more than it can send.
	r.blocks = slices.Insert(r.blocks[:min(len(r.blocks), sackBlocks)], 0, joined)
}

func (r *receiver) closeGap() {
	for ; *r.early.at(r.next); r.next++ {
		*r.early.at(r.next) = false
		r.earlyCount--
	}
	r.blocks = slices.DeleteFunc(r.blocks, func(block span) bool { return block.end <= r.next })
}

func (r *receiver) acknowledge() {
	r.owed, r.acked, r.deadline = false, r.next, never
	r.edge = max(r.edge, r.next+r.window)
	p := packet{kind: ack, size: network.Headers, seq: r.next, stamp: r.echo, window: int32(r.edge - r.next)}
	if count := min(len(r.blocks), sackBlocks); count > 0 {
		p.sack = r.sim.sacks.store(r.blocks)
		p.size += uint16(count * sackBlockSize)
	}
	r.send(p)
}
