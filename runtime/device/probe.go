package device

import (
	"time"

	"github.com/wiresum/wiresum/traffic"
)

// What every device's parser reads of an Ethernet frame.
const (
	MaxVLANs    = 2
	MaxIPHeader = 168 // bytes of IPv6 header and extension headers
)

// ProbeRun is what the probes of one capture share.
type ProbeRun struct {
	// ID is not zero. Flows of a run with another ID have no claim on a slot, so
	// a fresh ID meets an empty flow table.
	ID           uint32
	Model        Live // the bank to use, and the version that it should hold
	Accumulators int  // how many the program has
}

// Probe is an Ethernet frame, and the time at which the device is to see it.
type Probe struct {
	Time  time.Duration
	Frame []byte
}

// Answer is what became of a probe.
type Answer struct {
	Skip         traffic.Skip // if set, the rest is zero
	Class        ClassID
	Version      uint32
	Packets      uint16
	Midstream    bool
	CutOff       bool
	Accumulators []uint32
}
