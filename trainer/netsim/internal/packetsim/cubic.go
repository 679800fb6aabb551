package packetsim

import (
	"math"
	"time"
)

const (
	cubicScale = 0.4 // segments per second cubed
	cubicBeta  = 0.7 // the share of the window that survives a loss
)

// cubic is CUBIC (RFC 8312) as ns-3 3.37 has it: with fast convergence and
// HyStart, and without the Reno-friendly region. It counts in segments.
type cubic struct {
	lastMax int64         // the window at the last loss, or 0
	epoch   time.Duration // when growth resumed, or 0
	plateau int64
	reach   float64       // seconds from the epoch to the plateau
	minRTT  time.Duration // or 0
	credit  int64
	hystart hystart
}

func (c *cubic) observe(w *window, now, rtt time.Duration) {
	const settling, hystartFrom = 10 * time.Millisecond, 16 * mss
	if c.epoch != 0 && now-c.epoch < settling {
		return
	}
	if c.minRTT == 0 || rtt < c.minRTT {
		c.minRTT = rtt
	}
	if w.size <= w.threshold && w.size >= hystartFrom && c.hystart.sawFullPipe(now, rtt, c.minRTT) {
		w.threshold = w.size
	}
}

func (c *cubic) grow(w *window, acked int64, now time.Duration, b *scoreboard) {
	if w.slowStart() {
		if b.head > c.hystart.roundEnd {
			c.hystart.beginRound(now, b.end)
		}
		w.size += acked * mss
	} else if acked > 0 {
		c.credit += acked
		if price := c.segmentPrice(w.size/mss, now); c.credit >= price {
			c.credit -= price
			w.size += mss
		}
	}
}

// segmentPrice returns how many acknowledged segments earn one more, so that
// the window meets the curve a round trip from now.
func (c *cubic) segmentPrice(segments int64, now time.Duration) int64 {
	const cheapest, dearestBeforeLoss = 2, 20
	if c.epoch == 0 {
		c.epoch, c.plateau = now, max(c.lastMax, segments)
		c.reach = math.Cbrt(float64(c.plateau-segments) / cubicScale)
	}
	t := float64(now+c.minRTT-c.epoch)/float64(time.Second) - c.reach
	price := 100 * segments
	if target := c.plateau + int64(cubicScale*(t*t*t)); target > segments {
		price = segments / (target - segments)
	}
	if c.lastMax == 0 {
		price = min(price, dearestBeforeLoss)
	}
	return max(price, cheapest)
}

func (c *cubic) onLoss(w window, _ int64) int64 {
	segments := w.size / mss
	if segments < c.lastMax { // yield to a newcomer
		c.lastMax = int64(float64(segments) * (1 + cubicBeta) / 2)
	} else {
		c.lastMax = segments
	}
	c.epoch = 0
	return max(int64(float64(segments)*cubicBeta), 2) * mss
}

func (c *cubic) onTimeout(now time.Duration, b *scoreboard) {
	*c = cubic{credit: c.credit}
	c.hystart.beginRound(now, b.end)
}

// hystart ends slow start, once, when a round's acknowledgements come in one
// train that lasts a round trip, or when the delay has risen.
type hystart struct {
	done                 bool
	roundEnd             int64
	roundStart, trainEnd time.Duration
	roundRTT             time.Duration // the least of the round's first samples
	samples              int
}

func (h *hystart) beginRound(now time.Duration, end int64) {
	*h = hystart{done: h.done, roundEnd: end, roundStart: now, trainEnd: now, roundRTT: never}
}

func (h *hystart) sawFullPipe(now, rtt, minRTT time.Duration) bool {
	const trainGap, samples, leastRise, mostRise = 2 * time.Millisecond, 8, 4 * time.Millisecond, time.Second
	if h.done {
		return false
	}
	if now-h.trainEnd <= trainGap {
		h.trainEnd = now
		h.done = now-h.roundStart > minRTT
	}
	if h.samples < samples {
		h.samples++
		h.roundRTT = min(h.roundRTT, rtt)
	} else if h.roundRTT > minRTT+min(max(minRTT, leastRise), mostRise) {
		h.done = true
	}
	return h.done
}
