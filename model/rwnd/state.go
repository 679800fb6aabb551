package rwnd

import (
	"fmt"
	"math"
)

// Load is how busy a port is.
type Load uint8

// The loads. Firmware sees no drops, so only a controller knows Congested.
const (
	Low Load = iota
	Medium
	High
	Congested
)

// The shares of a port's capacity from which its load is Medium and High.
const (
	mediumShare = 0.4
	highShare   = 0.7
)

// LoadOf is the rule that defines a port's load over an interval.
func LoadOf(share float64, lost bool) Load {
	switch {
	case lost:
		return Congested
	case share >= highShare:
		return High
	case share >= mediumShare:
		return Medium
	}
	return Low
}

func (l Load) String() string { return [...]string{"Low", "Medium", "High", "Congested"}[l] }

// The number of values of each part of a State.
const (
	Stages   = sentBins + 1
	FlowBins = 5
	Loads    = 4
)

// A flow's stage is the bin of the bytes that it has sent, or else Leading: it
// has sent the most of its port's active flows, and none of them is young.
const (
	sentBins   = 8
	Leading    = sentBins
	YoungBytes = 512 << 10 // a flow is young until it has sent these
)

// Claim returns what an active flow must be matched by for another to lead.
// Nothing matches a young one.
func Claim(sent uint64) uint64 {
	if sent < YoungBytes {
		return math.MaxInt64
	}
	return sent
}

// SentEdges returns the bytes from which a flow is in each bin after the first.
func SentEdges() [sentBins - 1]uint64 {
	return [...]uint64{32 << 10, 128 << 10, 512 << 10, 1 << 20, 2 << 20, 4 << 20, 8 << 20}
}

// FlowEdges returns the same for the number of active flows on a port.
func FlowEdges() [FlowBins - 1]uint64 { return [...]uint64{2, 3, 5, 9} }

// State is all that a policy knows of a flow.
type State struct {
	Stage uint8 // by the bytes that the receiver has acknowledged
	Flows uint8 // bin of the active flows on the receiver's port
	Load  Load  // of that port
}

// StateOf bins what was measured: of a flow, and of its port's active flows
// their highest Claim and their number.
func StateOf(sent, claim, flows uint64, load Load) State {
	sentEdges, flowEdges := SentEdges(), FlowEdges()
	s := State{Leading, bin(flowEdges[:], flows), load}
	if sent < claim {
		s.Stage = bin(sentEdges[:], sent)
	}
	return s
}

func bin(edges []uint64, n uint64) (index uint8) {
	for _, edge := range edges {
		if n >= edge {
			index++
		}
	}
	return index
}

func (s State) String() string {
	return fmt.Sprintf("stage %d, flow bin %d, load %s", s.Stage, s.Flows, s.Load)
}

// Rows is the number of states that firmware can be in.
const Rows = Stages * FlowBins * int(Congested)

// Table is the window, in bytes, for each such state. 0 sets no limit.
type Table [Rows]uint32

// Row returns the place in a Table of a state that is not Congested.
func (s State) Row() int { return (int(s.Load)*FlowBins+int(s.Flows))*Stages + int(s.Stage) }

// StateAt is the inverse of Row.
func StateAt(row int) State {
	return State{uint8(row % Stages), uint8(row / Stages % FlowBins), Load(row / Stages / FlowBins)}
}

// Window returns the table's window for a state that is not Congested.
func (t Table) Window(s State) uint32 { return t[s.Row()] }
