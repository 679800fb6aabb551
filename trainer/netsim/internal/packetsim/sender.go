package packetsim

import (
	"math"
	"time"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

const (
	initialWindow = 10 * mss
	maxRTO        = time.Minute
)

type state uint8

const (
	connecting state = iota
	open
	disorder   // some segments were sacked, too few to mean a loss
	recovering // from a loss that acknowledgements showed
	timedOut
	closed
)

// sender is the end of a connection that has the data.
type sender struct {
	endpoint
	bytes    int64 // of the whole flow
	stop     time.Duration
	counters FlowCounters

	state      state
	board      scoreboard
	window     window
	peerWindow int64 // segments
	control    congestionControl
	reduction  rateReduction
	duplicates int64
	recoverAt  int64         // recovery ends when this is acknowledged
	advanced   time.Duration // when the head last did

	rtt       rttEstimator
	rto       time.Duration
	timedFrom int64 // segments sent before a timeout are not timed
	failures  int   // SYNs sent, or timeouts in a row
}

func newSender(e endpoint, spec network.Flow) sender {
	return sender{
		endpoint: e, bytes: flowBytes(spec), stop: spec.Stop, control: newControl(spec.Algorithm),
		window: window{size: initialWindow, threshold: math.MaxUint32}, rtt: rttEstimator{smoothed: time.Second},
	}
}

func (s *sender) receive(p *packet) {
	switch {
	case s.state == closed || s.sim.now >= s.stop:
	case p.kind == ack:
		s.onACK(p)
	case s.state == connecting:
		if s.failures == 1 {
			s.measure(p.stamp)
		}
		s.state, s.failures, s.peerWindow = open, 0, int64(p.window)
		s.rto, s.deadline = s.rtt.timeout(s.sim.timers.MinRTO), never
		s.send(packet{kind: handshakeACK, size: network.Headers})
		s.fillWindow()
	}
}

func (s *sender) measure(sent time.Duration) {
	s.counters.RTT = s.sim.now - sent
	s.rtt.add(sent, s.sim.now)
	s.rto = s.rtt.timeout(s.sim.timers.MinRTO)
}

func (s *sender) onACK(p *packet) {
	b := &s.board
	if timed := max(b.head, s.timedFrom); p.seq > timed && !b.segments.at(timed).ambiguous {
		s.measure(p.stamp)
	}
	s.peerWindow = int64(p.window)
	acked := p.seq - b.head
	if acked > 0 {
		s.advanced = s.sim.now
	}
	sacked := b.sack(s.sim.sacks.load(p.sack))
	delivered, repaired := b.acknowledge(p.seq)
	n := news{delivered: (delivered + sacked) * mss, inFlight: b.inFlight(), repaired: repaired && s.state == recovering && b.head < s.recoverAt}

	duplicatesBefore := s.duplicates
	if sacked > 0 {
		s.onDuplicate(&n)
	} else if acked > 0 {
		s.duplicates = 0
	}
	switch {
	case acked == 0:
		if b.head < b.end {
			s.observeRTT()
		}
	case s.state == recovering && b.head < s.recoverAt:
		s.onPartialACK(n)
	case s.state == disorder:
		if acked >= duplicatesBefore {
			s.observeRTT()
		}
		if sacked == 0 {
			s.state = open
			s.advance(acked)
		}
	default:
		s.observeRTT()
		s.advance(s.endRecovery(acked))
	}
	s.fillWindow()
}

func (s *sender) observeRTT() { s.control.observe(&s.window, s.sim.now, s.rtt.smoothed) }

// endRecovery returns to the open state if it is time, and returns how many of
// the acknowledged segments the window may grow by.
func (s *sender) endRecovery(acked int64) int64 {
	switch {
	case s.state == recovering:
		s.state, s.duplicates, s.window.size = open, 0, s.window.threshold
	case s.state == timedOut && s.board.head >= s.recoverAt:
		s.state = open
		return s.board.head - s.recoverAt
	}
	return acked
}

func (s *sender) advance(acked int64) {
	// Like Linux, and unlike ns-3, keep the window from running away while the
	// receiver's is the limit: it would all be sent at once when that is lifted.
	if s.window.size < max(2*s.peerWindow*mss, initialWindow) || s.peerWindow == maxWindow && s.window.size < math.MaxInt32 {
		s.control.grow(&s.window, acked, s.sim.now, &s.board)
	}
	s.restartTimer()
}

func (s *sender) restartTimer() {
	s.failures, s.rto = 0, s.rtt.timeout(s.sim.timers.MinRTO)
	if s.board.head*mss >= s.bytes {
		s.state, s.deadline = closed, never
	} else {
		s.setTimer(s.sim.now + s.rto)
	}
}

func (s *sender) onDuplicate(n *news) {
	b := &s.board
	switch s.state {
	case recovering:
		s.reduction.update(&s.window, *n)
	case open, disorder:
		s.state = disorder
		if s.duplicates++; s.duplicates != duplicateThreshold && !b.isLost(b.head+1) {
			return
		}
		if !b.isLost(b.head) {
			b.resendBelow(b.head + 1)
		}
		s.state, s.recoverAt, n.inFlight = recovering, b.end, b.inFlight()
		s.window.threshold = s.control.onLoss(s.window, n.inFlight)
		s.reduction = rateReduction{outstanding: (b.end - b.head) * mss}
		s.reduction.update(&s.window, *n)
		s.retransmit()
	}
}

func (s *sender) onPartialACK(n news) {
	s.reduction.update(&s.window, n)
	if !s.board.segments.at(s.board.head).resent {
		s.retransmit()
	}
	s.observeRTT()
	// Only the first one buys time, so a long recovery ends in a timeout (RFC 6582).
	if s.failures = 0; !s.reduction.progressed {
		s.reduction.progressed = true
		s.restartTimer()
	}
}

func (s *sender) onTimeout() {
	b := &s.board
	s.failures++
	switch {
	case s.sim.now >= s.stop, s.failures > s.sim.timers.Retries:
		s.state = closed
	case s.state == connecting:
		s.send(packet{kind: syn, size: synSize, stamp: s.sim.now})
		s.setTimer(s.sim.now + s.sim.timers.SYN<<(s.failures-1))
	default:
		s.counters.Timeouts++
		s.window = window{size: mss, threshold: s.control.onLoss(s.window, b.inFlight())}
		s.control.onTimeout(s.sim.now, b)
		b.resendBelow(b.end)
		s.state, s.duplicates, s.recoverAt, s.timedFrom = timedOut, 0, b.end, b.end
		s.rto = min(2*s.rto, maxRTO)
		s.fillWindow()
	}
}

func (s *sender) fillWindow() {
	for s.board.inFlight()+mss <= min(s.window.size, s.peerWindow*mss) {
		seq, ok := s.nextSegment(s.state == recovering)
		if !ok {
			return
		}
		s.transmit(seq)
	}
}

// retransmit sends one segment whatever the window.
func (s *sender) retransmit() {
	if seq, ok := s.nextSegment(false); ok {
		s.transmit(seq)
	} else {
		s.transmit(s.board.head)
	}
}

// nextSegment chooses a lost segment, or else a new one. Once there is no new
// data, it may guess that one still in flight is lost.
func (s *sender) nextSegment(guess bool) (seq int64, ok bool) {
	b := &s.board
	seq = b.firstUnserved()
	switch {
	case seq < b.end && b.segments.at(seq).lost:
		return seq, true
	case b.end*mss < s.bytes:
		return b.end, b.end-b.head < s.peerWindow
	}
	return seq, guess && seq < b.end
}

func (s *sender) transmit(seq int64) {
	size := min(mss, s.bytes-seq*mss) + network.Headers
	s.counters.Packets++
	s.counters.Bytes += size
	s.counters.Retransmitted += count(s.board.send(seq))
	s.reduction.sent += mss
	if s.deadline == never {
		s.setTimer(s.sim.now + s.rto)
	}
	s.send(packet{kind: data, size: uint16(size), seq: seq, stamp: s.sim.now})
}

// tick is the resolution of TCP's timestamps.
const tick = time.Millisecond

// rttEstimator is that of RFC 6298. It also keeps the mean of the values that
// its estimate takes, which is what a listener to ns-3's RTT trace gets.
type rttEstimator struct {
	smoothed, variation time.Duration
	sum                 float64
	changes             int64
}

func (e *rttEstimator) add(sent, now time.Duration) {
	sample := max((now/tick-sent/tick)*tick, time.Microsecond)
	if e.changes == 0 {
		e.smoothed, e.variation = sample, sample/2
	} else {
		miss := sample - e.smoothed
		e.variation += (miss.Abs() - e.variation) >> 2
		if miss>>3 == 0 {
			return
		}
		e.smoothed += miss >> 3
	}
	e.sum += float64(e.smoothed)
	e.changes++
}

func (e *rttEstimator) timeout(least time.Duration) time.Duration {
	return max(e.smoothed+max(tick, 4*e.variation), least)
}

func (e *rttEstimator) mean() time.Duration { return time.Duration(e.sum / float64(max(e.changes, 1))) }
