package traffic

import (
	"encoding/binary"
	"time"
)

const (
	// lookaheadSize is how many records are consulted about one that seems out of place, itself included.
	lookaheadSize = 64
	// jump is how far a time may be from its neighbours' without a doubt.
	jump = time.Second
)

// lookahead is a ring of records that were read early, each with a copy of its bytes.
type lookahead struct {
	ring         [lookaheadSize]heldRecord
	first, count int
}

type heldRecord struct {
	decoded
	buffer []byte
}

func (l *lookahead) at(i int) *heldRecord { return &l.ring[uint(l.first+i)%lookaheadSize] }

func (h *heldRecord) keep() {
	h.buffer = append(h.buffer[:0], h.record.Data...)
	if len(h.buffer) > 0 {
		h.record.Data = h.buffer
	}
}

// pop returns the first record, whose bytes hold until the ring is filled again.
func (l *lookahead) pop() *decoded {
	first := l.at(0)
	l.first, l.count = (l.first+1)%lookaheadSize, l.count-1
	return &first.decoded
}

// lookAhead puts the current record back, first in the ring, and fills that.
// An error waits in r.end until the records before it are used up. A pipe is given one whole tick to fill it.
func (r *Reader) lookAhead() *lookahead {
	l := &r.ahead
	l.first, l.count = (l.first+lookaheadSize-1)%lookaheadSize, l.count+1
	l.at(0).decoded = r.decoded
	l.at(0).keep()
	for ticks := 0; l.count < lookaheadSize && ticks < 2 && r.end == nil; {
		if r.read(&l.at(l.count).decoded) != nil {
			ticks++
			continue
		}
		l.at(l.count).keep()
		l.count++
	}
	return l
}

// putInOrder sees to it that the current record may come next: that it answers
// no SYN still to come, and that its time suits those around it.
func (r *Reader) putInOrder() {
	if r.packet.Flags&(SYN|ACK) == SYN|ACK && !r.handshakes.awaits(&r.decoded) {
		l := r.lookAhead()
		if l.advanceSYN() {
			r.repairs.Reordered++
		}
		r.decoded = *l.pop()
		r.stamp = r.record.Time
	}
	if r.packet.Flags&SYN != 0 {
		r.handshakes.note(&r.decoded)
	}
	if r.stamp-jump > r.clock {
		l := r.lookAhead()
		at := l.believableTime(r.clock)
		r.decoded = *l.pop()
		r.record.Time = at
	}
	if r.record.Time = max(r.record.Time, r.clock); (r.record.Time - r.stamp).Abs() > jump {
		r.repairs.Retimed++
	}
}

// advanceSYN moves the SYN that the first record answers, if it is there, to the front.
func (l *lookahead) advanceSYN() bool {
	answer := l.at(0)
	for i := 1; i < l.count; i++ {
		syn := l.at(i)
		if !syn.packet.Opens() || !syn.packet.Key.Equal(&answer.packet.Key) {
			continue
		}
		// A SYN that comes much later is a retry, and the first was not captured.
		_, tcp := syn.headers()
		if syn.packet.FromHigh == answer.packet.FromHigh || syn.record.Time-answer.record.Time > jump/2 ||
			!answer.acknowledges(binary.BigEndian.Uint32(tcp[4:]), syn.packet.Payload) {
			return false
		}
		for ; i > 0; i-- {
			*l.at(i), *l.at(i - 1) = *l.at(i - 1), *l.at(i)
		}
		return true
	}
	return false
}

// acknowledges reports whether d answers a SYN, with or without the data that Fast Open sent along.
func (d *decoded) acknowledges(sequence uint32, payload uint16) bool {
	_, tcp := d.headers()
	return binary.BigEndian.Uint32(tcp[8:])-sequence-1 <= uint32(payload)
}

// believableTime returns the time of the first record, which is far past the clock. After a real
// silence the next records are as late. If they go back instead, the fewer of the two kinds are wrong.
func (l *lookahead) believableTime(clock time.Duration) time.Duration {
	claimed := l.at(0).record.Time
	late, back := 0, 0
	for i := 1; i < l.count; i++ {
		if at := l.at(i).record.Time; at < claimed-jump && at >= clock-jump {
			if back++; back == 1 {
				late = i
			}
		}
	}
	// With no clock yet, a record from 1970 looks like one that goes back, so only a majority counts.
	if back == 0 || back < late || clock == 0 && 2*back < l.count {
		return claimed
	}
	return l.at(late).record.Time
}
