// Package opening describes a network of TCP flows after its first moments.
// Single packets decide how slow start ends, and that decides much of what
// follows, so a prediction takes these moments from the packet simulator.
// Amounts are in segments, and times in seconds since the start.
package opening

// State is how a network stands at a time.
type State struct {
	Time    float64
	Flows   []Flow
	Backlog []float64 // of each port: the bytes in its queue, integrated over time
}

// Flow is how a sender stands. It is zero until the handshake is done.
type Flow struct {
	Sent     float64 // without retransmissions
	MeanRTT  float64
	Finished float64 // the time at which the last byte arrived, or 0

	// In a recovery, the window is the one that will follow it.
	Window, Threshold float64
	Timeout           float64 // the time of one that seems sure to come, or 0

	// CUBIC's curve meets the plateau at the time of its origin. A plateau of 0 is yet to be set.
	LastMax, Plateau, Origin float64
}
