// Package rwnd is what the firmware that lowers TCP receive windows shares
// with its controllers: the device interface, the counters, and a reference
// in Go that every target must equal.
package rwnd

import (
	"context"
	"errors"
	"net/netip"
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

// ErrNoFirmware means that a device does not run the window firmware.
var ErrNoFirmware = errors.New("the device does not run wiresum's window firmware")

// Flow is one direction of a TCP connection. The firmware sees it through the
// acknowledgements that go from its Receiver to its Sender.
type Flow struct{ Sender, Receiver netip.AddrPort }

// Port makes the firmware control the flows whose acknowledgements enter by a port.
type Port struct {
	// Medium and High are the bytes acknowledged in an epoch that begin each load.
	Medium, High uint32
	// Doublings is how often the table's windows are doubled.
	Doublings uint8
	// The controller's limits hold for Lease microseconds from the first packet
	// that finds a new Beat. Newcomer is its limit for flows without their own.
	Beat, Lease, Newcomer uint32
}

// PayloadShare is the part of a full Ethernet frame that TCP acknowledges.
const PayloadShare = 1448.0 / 1514

// The capacities, in Mbit/s, whose bytes in an epoch fit 32 bits.
const minRate, maxRate = 0.1, 800_000

// PortOf returns the settings for a capacity in Mbit/s and its flows' round trip, without a lease.
func PortOf(rate float64, rtt time.Duration) Port {
	full := rate * 1e6 / 8 * Epoch.Seconds() * PayloadShare
	return Port{Medium: uint32(MediumShare * full), High: uint32(HighShare * full), Doublings: Doublings(rate, rtt)}
}

// Live names the bank whose table is in use. Version 0 means that none is.
type Live struct{ Bank, Version uint32 }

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

// Device is a switch or a host that runs the firmware. It has one writer, who
// holds it from opening to Close.
type Device interface {
	Name() string
	// PortNumber resolves a name that the user gave.
	PortNumber(name string) (uint32, error)

	Live(ctx context.Context) (Live, error)
	// SetLive is one atomic write.
	SetLive(ctx context.Context, live Live) error
	Table(ctx context.Context, bank uint32) (Table, error)
	SetTable(ctx context.Context, bank uint32, table Table) error

	SetPorts(ctx context.Context, ports map[uint32]Port) error
	// SetLimits replaces all the flows' limits, in bytes.
	SetLimits(ctx context.Context, limits map[Flow]uint32) error
	Snapshot(ctx context.Context) (Snapshot, error)
	// SetClock stops the firmware's clock at a time, for verification. 0 lets it run.
	SetClock(ctx context.Context, now time.Duration) error
	Close() error
}
