package rwnd

import "time"

// DefaultRTT is a round trip within a data centre.
const DefaultRTT = 500 * time.Microsecond

const (
	// unitPath is the bytes in flight on the paths that a policy's windows are stated for.
	unitPath     = 6000
	maxDoublings = 30
)

// Doublings returns how often a policy's windows are doubled on a port of some
// Mbit/s: once for each time that its path holds twice as much. No state shows
// that, and a window that merely slows a flow on one path stalls it on another.
func Doublings(rate float64, rtt time.Duration) (n uint8) {
	for held := rate * 1e6 / 8 * rtt.Seconds(); held >= 2*unitPath && n < maxDoublings; held /= 2 {
		n++
	}
	return n
}

// Double doubles a window so many times, up to MaxWindow.
func Double(window uint32, doublings uint8) uint32 {
	return uint32(min(uint64(window)<<doublings, MaxWindow))
}
