// Package rwnd is the window policy, a learnt choice of TCP receive windows: its
// file, its float reference, the table that firmware runs, a reference in
// integers that every target must equal, and what firmware offers a controller.
package rwnd

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"time"
)

// Constants of the firmware.
const (
	// EpochBits makes a port count its flows and bytes over 2^15 microseconds.
	EpochBits = 15
	Epoch     = time.Microsecond << EpochBits
	// DefaultSegment is the most that may be sent to a host that names no MSS.
	DefaultSegment = 1220
	MaxScale       = 14
	Flows          = 1 << 16 // that a device keeps
)

// Flow is one direction of a TCP connection. The firmware sees it through the
// acknowledgements that go from its Receiver to its Sender.
type Flow struct{ Sender, Receiver netip.AddrPort }

// Port makes the firmware control the flows whose acknowledgements enter by a port.
type Port struct {
	// Medium and High are the bytes acknowledged in an epoch that begin each load.
	Medium uint32 `json:"medium"`
	High   uint32 `json:"high"`
	// Doublings is how often the table's windows are doubled.
	Doublings uint8 `json:"doublings"`
	// The controller's limits hold for Lease microseconds from the first packet
	// that finds a new Beat. Newcomer is its limit for flows without their own.
	Beat, Lease, Newcomer uint32 `json:"-"`
}

// PayloadShare is the part of a full Ethernet frame that TCP acknowledges.
const PayloadShare = 1448.0 / 1514

// The capacities, in Mbit/s, whose bytes in an epoch fit 32 bits.
const minRate, maxRate = 0.1, 800_000

// PortOf returns the settings for a capacity in Mbit/s and its flows' round trip, without a lease.
func PortOf(rate float64, rtt time.Duration) Port {
	full := rate * 1e6 / 8 * Epoch.Seconds() * PayloadShare
	return Port{Medium: uint32(mediumShare * full), High: uint32(highShare * full), Doublings: Doublings(rate, rtt)}
}

func (p Port) String() string {
	if p.High == 0 {
		return "not controlled"
	}
	rate, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", float64(p.High)/highShare/PayloadShare/Epoch.Seconds()*8/1e6), 64)
	if p.Doublings == 0 {
		return fmt.Sprintf("%g Mbit/s, with the policy's windows", rate)
	}
	return fmt.Sprintf("%g Mbit/s, with %d times the policy's windows", rate, 1<<p.Doublings)
}

// CheckRate fails for a capacity, in Mbit/s, that firmware cannot count.
func CheckRate(rate float64) error {
	if !(rate >= minRate && rate <= maxRate) {
		return fmt.Errorf("a port's capacity must be from %g to %d Mbit/s", minRate, maxRate)
	}
	return nil
}

// PortCounters are the columns of Table 2 in Diel's thesis that a port counts.
type PortCounters struct {
	RxPackets, TxPackets, RxBytes, TxBytes uint64
	RxDropped, TxDropped                   uint64
	RxErrors, TxErrors, Collisions         uint64
}

// FlowCounters count from a flow's handshake.
type FlowCounters struct {
	Flow
	Port           uint32
	Packets, Bytes uint64 // acknowledgements, and the bytes that they acknowledged
}

// Snapshot is the counters of a device's controlled ports, and of their flows.
type Snapshot struct {
	Ports map[uint32]PortCounters
	Flows []FlowCounters
}

// Limiter is the firmware on a device, as the controller that holds its lock sees it.
type Limiter interface {
	// PortNumber resolves a name that the user gave.
	PortNumber(name string) (uint32, error)
	SetPorts(ctx context.Context, ports map[uint32]Port) error
	// SetLimits replaces all the flows' limits, in bytes.
	SetLimits(ctx context.Context, limits map[Flow]uint32) error
	Snapshot(ctx context.Context) (Snapshot, error)
	// SetClock stops the firmware's clock at a time, for verification. 0 lets it run.
	SetClock(ctx context.Context, now time.Duration) error
	Close() error
}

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
