package packetsim

import (
	"time"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

// window is the congestion window and the slow-start threshold, in bytes.
type window struct{ size, threshold int64 }

func (w window) slowStart() bool { return w.size < w.threshold }

type congestionControl interface {
	// observe sees the smoothed round-trip time after an acknowledgement.
	observe(w *window, now, rtt time.Duration)
	grow(w *window, acked int64, now time.Duration, b *scoreboard)
	onLoss(w window, inFlight int64) (threshold int64)
	onTimeout(now time.Duration, b *scoreboard)
}

func newControl(algorithm network.Algorithm) congestionControl {
	switch algorithm {
	case network.Reno:
		return new(reno)
	case network.NewReno:
		return newReno{}
	}
	return new(cubic)
}

// lossOnly is the part of an algorithm that has no use for time.
type lossOnly struct{}

func (lossOnly) observe(*window, time.Duration, time.Duration) {}
func (lossOnly) onTimeout(time.Duration, *scoreboard)          {}

// reno grows by a segment for each window of segments acknowledged, as in Linux.
type reno struct {
	lossOnly
	credit int64
}

func (r *reno) grow(w *window, acked int64, _ time.Duration, _ *scoreboard) {
	if w.slowStart() {
		w.size = min(w.size+acked*mss, w.threshold)
		return
	}
	segments := max(1, w.size/mss)
	if r.credit >= segments { // earned with a larger window
		r.credit = 0
		w.size += mss
	}
	if r.credit += acked; r.credit >= segments {
		w.size += r.credit / segments * mss
		r.credit %= segments
	}
}

func (*reno) onLoss(w window, _ int64) int64 { return max(2*mss, w.size/2) }

// newReno grows by the acknowledgement, however much that covers (RFC 5681).
type newReno struct{ lossOnly }

func (newReno) grow(w *window, acked int64, _ time.Duration, _ *scoreboard) {
	if acked > 0 && w.slowStart() {
		w.size += mss
		acked--
	}
	if acked > 0 && !w.slowStart() {
		w.size += max(1, mss*mss/w.size)
	}
}

func (newReno) onLoss(_ window, inFlight int64) int64 { return max(2*mss, inFlight/2) }

// news is what one acknowledgement tells, in bytes.
type news struct {
	delivered, inFlight int64
	repaired            bool // a resent segment got through
}

// rateReduction paces one recovery: proportional rate reduction, RFC 6937.
type rateReduction struct {
	outstanding     int64 // bytes, when it began
	delivered, sent int64 // bytes since
	progressed      bool  // a partial acknowledgement has come
}

func (r *rateReduction) update(w *window, n news) {
	r.delivered += n.delivered
	allowed := n.delivered
	switch {
	case n.inFlight > w.threshold:
		// ns-3 3.37 multiplies in 32 bits. With a large window the product wraps, and
		// the sender falls silent until what is in flight is down to the threshold.
		product := int64(uint32(r.delivered * w.threshold))
		allowed = (product+r.outstanding-1)/r.outstanding - r.sent
	case n.repaired && r.delivered < r.sent: // unsigned in ns-3, so the debt wins the max below
		allowed = r.delivered - r.sent + mss
	case n.repaired:
		allowed = max(r.delivered-r.sent, n.delivered) + mss
	}
	if n.inFlight <= w.threshold {
		allowed = min(allowed, w.threshold-n.inFlight)
	}
	w.size = n.inFlight + max(allowed, mss*count(r.sent == 0))
}
