package traffic

import "time"

// The rules of a flow table of a fixed size, which every target follows.
const (
	// Ways is how many adjacent slots a flow can have.
	Ways = 4
	// DefaultIdle is the quiet time that ends a UDP flow, and lets a TCP connection lose its slot.
	DefaultIdle = time.Minute
	// Brief is the quiet time that lets any other flow lose its slot: UDP, a scan, a handshake left unanswered.
	Brief = 2 * time.Second
)

// Worth says how much a flow's slot is worth to it. A new flow takes the slot of
// least worth, unless that is Live. Within a rank, the longer quiet is worth less.
type Worth int64

// The ranks.
const (
	Empty Worth = iota << 58
	Ended
	Unconfirmed
	Idle
	Live
)

// Worth returns the worth of a flow that has been quiet for some time.
func (f *Progress) Worth(quiet, idle time.Duration) Worth {
	switch {
	case f.Packets == 0:
		return Empty
	case f.Fins == Closed:
		return Ended - Worth(quiet)
	case !f.Established && quiet > min(Brief, idle):
		return Unconfirmed - Worth(quiet)
	case quiet > idle:
		return Idle - Worth(quiet)
	}
	return Live
}

// Restarts reports whether a packet begins a new flow, although an earlier one
// with its key is known and has been quiet for some time.
func (p *Packet) Restarts(quiet, idle time.Duration) bool {
	return p.Opens() || p.Key.Protocol == UDP && quiet > idle
}
