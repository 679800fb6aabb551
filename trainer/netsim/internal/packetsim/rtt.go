package packetsim

import "time"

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
