// Package frame declares what surrounds a model on every target: the packet's
// fields, a slot of the flow table, the probe, the digest, the counters and the
// constants. Targets generate their data layouts from it, and controllers read
// those by the same names. Control flow is written by hand, in each target.
package frame

import (
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// Version rises with every release that changes a declaration here. A bundle of
// an earlier version is linked afresh, and a device that runs one is deployed again.
const Version = 2

// Constants of all firmware.
const (
	CPUPort       = 255 // where probes come from and go back to, unless a program sets another
	ProbeMagic    = 0x57535031
	Classes       = 256 // ids that a device can name, with 0 for unknown
	SkipCounters  = 16
	DefaultSettle = 8 // the packet from which a verdict is acted on
)

// limits is what the parser of a device reads.
var limits = traffic.Limits{VLANs: MaxVLANs, IPHeader: MaxIPHeader}

// The parts of Limits.
const (
	MaxVLANs    = 2
	MaxIPHeader = 168 // bytes of IPv6 header and extension headers
	// MaxHeaders is the number of a frame's bytes beyond which no parser looks.
	MaxHeaders = 14 + 4*MaxVLANs + MaxIPHeader + 14
)

// Fields is what a packet is, seen from within its flow. A model reads nothing else.
var Fields = Struct{
	field(traffic.Size, "IP length + 14"),
	field(traffic.Payload, "bytes above TCP or UDP"),
	field(traffic.Position, "among the packets with payload; 0 without"),
	field(traffic.Direction, "0 from the end that began the flow"),
	field(traffic.Transport, "0 for TCP, 1 for UDP"),
	field(traffic.Midstream, "TCP, met without its SYN"),
	field(traffic.Number, "among all packets, from 1"),
	field(traffic.Headers, "bytes of IP and TCP or UDP header"),
	field(traffic.TTL, "or hop limit"),
	field(traffic.TCPFlags, "0 for UDP"),
}

func field(f traffic.Field, doc string) Member { return Member{string(f), f.Width(), doc} }

// Slot is what the flow table keeps of a flow, between its key and the model's accumulators.
var Slot = Struct{
	{"run", 32, "of probes; 0 for real traffic"},
	{"version", 32, "of the model that the flow began with"},
	{"last_seen", 48, "by the device's clock"},
	{"packets", 16, "0 in an empty slot"},
	{"position", 16, "packets with payload"},
	{"class_id", 8, "0 is unknown"},
	{"bank", 1, "that holds the flow's model"},
	{"began_high", 1, "the key's higher end sent the first packet"},
	{"midstream", 1, "TCP, met without its SYN"},
	{"settled", 1, "the verdict is acted on"},
	{"cut_off", 1, "its bank was rewritten before its window ended"},
}

// Verdict is the part of a slot that a device tells its controller.
var Verdict = Slot.pick("version", "packets", "class_id", "began_high", "midstream", "settled", "cut_off")

// Digest tells the controller of a new, changed or settled verdict.
var Digest = slices.Concat(Struct{
	{"sequence", 32, "shows gaps, and keeps equal digests apart"},
	{"flow_key", 8 * traffic.KeySize, "lower address and port, higher ones, protocol, and 1 for IPv6"},
}, Verdict)

// Probe stands before a frame that a controller asks about, and comes back with
// the answer filled in. Each member is whole bytes, and 32 bits follow for each accumulator.
var Probe = slices.Concat(Struct{
	{"magic", 32, ""},
	{"sequence", 32, ""},
	{"run", 32, "flows of other runs have no claim on a slot"},
	{"time", 48, "microseconds; stands in for the device's clock"},
	{"live_bank", 8, "the model that a new flow gets"},
	{"live_version", 32, ""},
	{"skip", 8, "the answer begins here"},
}, Verdict.inBytes())

// Event is an index of the counter of events.
type Event int

// The events.
const (
	FlowStarted Event = iota
	SlotFilled
	FlowEvicted
	FlowCutOff
	DigestSent
)

// Events names each Event.
var Events = []string{"flow_started", "slot_filled", "flow_evicted", "flow_cut_off", "digest_sent"}

// Skips lists the reasons that firmware gives for passing a packet over.
var Skips = []traffic.Skip{
	traffic.NotIP, traffic.NotTCPOrUDP, traffic.LaterFragment, traffic.CutShort,
	traffic.Malformed, traffic.LongHeaders, traffic.Collision, traffic.NoModel,
}
