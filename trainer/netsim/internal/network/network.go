// Package network is what both engines take and give: a checked topology in
// whole units and dense indexes, and what was measured on it.
package network

import "time"

// Sizes in bytes, the same in both engines.
const (
	Segment = 1448     // the payload of a full packet
	Headers = 54       // PPP, IPv4, and TCP with timestamps
	Buffer  = 32 << 20 // each socket's send and receive buffer
)

// Algorithm is a congestion control, by its name in ns-3.
type Algorithm string

// The algorithms that both engines have.
const (
	Cubic   Algorithm = "ns3::TcpCubic"
	Reno    Algorithm = "ns3::TcpLinuxReno"
	NewReno Algorithm = "ns3::TcpNewReno"
)

// Network is a scenario to simulate.
type Network struct {
	Nodes    int
	Ports    []Port // ports 2i and 2i+1 are the two ends of link i
	Flows    []Flow
	Duration time.Duration
	Seed     uint64
}

// Port is one direction of a link, with the drop-tail queue that feeds it.
type Port struct {
	Node  int
	Rate  int64 // bits per second
	Delay time.Duration
	Limit int64 // bytes that may wait
	Loss  float64
}

// Opposite returns the port at the other end of a port's link.
func Opposite(port int) int { return port ^ 1 }

// Flow is one TCP transfer. Its acknowledgements take the same links back.
type Flow struct {
	Path        []int // the ports that its data leaves by
	Algorithm   Algorithm
	Start, Stop time.Duration
	Bytes       int64 // 0 for no limit
}

// Outcome is what an engine measured, in the order of the network's lists.
type Outcome struct {
	Flows []FlowOutcome
	Ports []PortOutcome
	CPU   time.Duration
}

// FlowOutcome is what became of a flow.
type FlowOutcome struct {
	Delivered int64         // bytes that reached the receiver in order
	MeanRTT   time.Duration // of the values that the sender's smoothed estimate took
	Finished  time.Duration // when the last byte arrived, or 0
}

// PortOutcome is what a queue went through.
type PortOutcome struct {
	MeanBytes float64 // over time
	Drops     int64
}
