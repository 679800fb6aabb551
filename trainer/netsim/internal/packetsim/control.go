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
