package packetsim

// duplicateThreshold is how many later segments must arrive for one to count as lost.
const duplicateThreshold = 3

// scoreboard is what a sender knows of its segments from head to end, which are
// sent but not cumulatively acknowledged (RFC 6675). Its work for each
// acknowledgement does not grow with the window.
type scoreboard struct {
	segments             ring[segment]
	head, end            int64
	sacked, lost, resent int64 // how many have each mark
	highestSacked        int64
	judged               int64 // all below it are sacked or lost
	served               int64 // all below it are sacked or resent
}

type segment struct {
	run                  int32 // if sacked, at least this many from here on are
	sacked, lost, resent bool
	ambiguous            bool // ever sent twice, so of no use for timing
}

// inFlight is in bytes. As in ns-3, a resent segment counts even once it is sacked.
func (b *scoreboard) inFlight() int64 { return (b.end - b.head - b.sacked - b.lost + b.resent) * mss }

// send notes that a segment is on its way, and reports whether it was before.
func (b *scoreboard) send(seq int64) (again bool) {
	if seq == b.end {
		b.segments.reserve(b.head, seq)
		*b.segments.at(seq) = segment{}
		b.end++
		return false
	}
	s := b.segments.at(seq)
	b.resent += count(!s.resent)
	s.resent, s.ambiguous = true, true
	return true
}

func count(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}

// sack marks the blocks' segments, and returns how many were not yet.
func (b *scoreboard) sack(blocks []span) int64 {
	before := b.sacked
	for _, block := range blocks {
		first := max(block.first, b.head)
		seq := first
		for ; seq < block.end; seq += int64(b.segments.at(seq).run) {
			if s := b.segments.at(seq); !s.sacked {
				b.sacked++
				b.lost -= count(s.lost)
				s.sacked, s.lost, s.run = true, false, 1
				if seq+1 >= b.highestSacked { // ns-3 lets it slip back by one
					b.highestSacked = seq
				}
			}
		}
		if seq > first {
			b.segments.at(first).run = int32(seq - first)
		}
	}
	if b.sacked > before {
		b.findLosses()
	}
	return b.sacked - before
}

func (b *scoreboard) findLosses() {
	later := int64(0)
	for seq := b.highestSacked; seq > max(b.head, b.judged); seq-- {
		if later += count(b.segments.at(seq).sacked); later == duplicateThreshold {
			b.loseBelow(seq)
			return
		}
	}
}

func (b *scoreboard) loseBelow(end int64) {
	for b.judged = max(b.judged, b.head); b.judged < end; b.judged++ {
		if s := b.segments.at(b.judged); !s.sacked && !s.lost {
			s.lost = true
			b.lost++
		}
	}
}

// resendBelow counts the segments below end as lost, whether resent or not.
func (b *scoreboard) resendBelow(end int64) {
	b.loseBelow(end)
	for seq := b.head; seq < end; seq++ {
		s := b.segments.at(seq)
		b.resent -= count(s.resent)
		s.resent = false
	}
	b.served = b.head
}

// acknowledge forgets the segments below end. It returns how many of them had
// not been sacked, and whether one of those was resent.
func (b *scoreboard) acknowledge(end int64) (delivered int64, repaired bool) {
	for ; b.head < end; b.head++ {
		s := b.segments.at(b.head)
		b.sacked -= count(s.sacked)
		b.lost -= count(s.lost)
		b.resent -= count(s.resent)
		delivered += count(!s.sacked)
		repaired = repaired || s.resent && !s.sacked
	}
	return delivered, repaired
}

// isLost reports whether a segment is lost, with a sacked one after it.
func (b *scoreboard) isLost(seq int64) bool { return seq < b.highestSacked && b.segments.at(seq).lost }

// firstUnserved returns the lowest segment that is neither sacked nor resent, or end.
func (b *scoreboard) firstUnserved() int64 {
	for b.served = max(b.served, b.head); b.served < b.end; b.served++ {
		if s := b.segments.at(b.served); !s.sacked && !s.resent {
			break
		}
	}
	return b.served
}
