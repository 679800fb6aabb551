// Package frame declares what surrounds a model on every target: the packet's
// fields, a slot of the flow table, the probe, the digest, the counters and the
// constants. Targets generate their data layouts from it, and controllers read
// those by the same names. Control flow is written by hand, in each target.
//
// A Struct lists members with their widths in bits, and their comments. Each target lays it out as suits
// it: P4 as a header or a register's word, the NP-5 as offsets, and XDP as aligned C fields. A new member
// therefore needs one line here, and the code in each target that gives it its value.
package frame

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// Version rises with every release that changes a declaration here. A bundle of
// an earlier version is linked afresh, and a device that runs one is deployed again.
const Version = 2

// Constants of all firmware.
const (
	CPUPort      = 255 // where probes come from and go back to, unless a program sets another
	ProbeMagic   = 0x57535031
	Classes      = 256 // ids that a device can name, with 0 for unknown
	SkipCounters = 16
	// Exemptions is how many patterns of flows that no action touches a bank of rules can hold.
	Exemptions = 128
	// PeriodBits makes the period of a rate limit so many bits of microseconds: 65.536 ms.
	// A class may be four periods ahead of its limit. That outlasts TCP's least timeout of 200 ms,
	// so a sender that waits for one loses none of its rate.
	PeriodBits = 16
)

// limits is what the parser of a device reads.
var limits = traffic.Limits{
	VLANs: MaxVLANs, Labels: MaxLabels, IPHeader: MaxIPHeader, Tunnels: 1, TunnelHeader: MaxTunnelHeader,
}

// The parts of Limits.
const (
	MaxVLANs        = 2
	MaxLabels       = 4
	MaxIPHeader     = 168 // bytes of IPv6 header and extension headers
	MaxTunnelHeader = 96  // bytes between the outer IP header and what the tunnel carries
	// MaxHeaders is the number of a frame's bytes beyond which no parser looks.
	MaxHeaders = 2*(14+4*MaxVLANs+4*MaxLabels+MaxIPHeader) + MaxTunnelHeader + 60 + traffic.HeadSize
)

// Fields is what a packet is, seen from within its flow. A model reads these, and the head of the payload.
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
	field(traffic.Port, "the lower of the two"),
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
	{"outcome", 3, "what became of its last packet"},
	{"fins", 2, "1 from the low end, 2 from the high end; 3 is closed"},
	{"established", 1, "TCP, and a packet without SYN has followed the first"},
	{"bank", 1, "that holds the flow's model"},
	{"began_high", 1, "the key's higher end sent the first packet"},
	{"midstream", 1, "TCP, met without its SYN"},
	{"settled", 1, "the verdict is final, and is acted on"},
	{"cut_off", 1, "its bank was rewritten before its window ended"},
}

// Verdict is the part of a slot that a device tells its controller.
var Verdict = Slot.pick("version", "packets", "class_id", "outcome", "began_high", "midstream", "settled", "cut_off")

var flowKey = Member{"flow_key", 8 * traffic.KeySize, "lower address and port, higher ones, protocol, and 1 for IPv6"}

// Digest tells the controller of a new, changed or settled verdict, or of another outcome.
var Digest = slices.Concat(Struct{
	{"sequence", 32, "shows gaps, and keeps equal digests apart"},
	flowKey,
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
	{"command", 8, ""},
	{"slot", 32, "to read or forget"},
	{"skip", 8, "the answer begins here"},
	{"fins", 8, ""},
	flowKey,
}, Verdict.inBytes())

// Command is what a probe asks.
type Command uint8

// The commands.
const (
	// Classify runs the frame through a flow table that only probes reach.
	Classify Command = iota
	// Read asks for a slot of real traffic. The answer's time is how long its flow has been quiet.
	Read
	// Forget ends the flow in a slot of real traffic, if that has the probe's class_id.
	Forget
)

// Commands names each Command.
var Commands = []string{"classify", "read", "forget"}

// Outcome says which action a packet met, or why it met none.
type Outcome uint8

// The outcomes, in the order in which firmware rules them out.
const (
	Provisional Outcome = iota // the verdict has not settled
	NoRule                     // the class is only counted
	Midstream                  // the flow was met without its SYN
	Exempt                     // the operator has ruled the flow out
	Observed                   // the device only counts what its rules would do
	Dropped
	Applied // marked, steered or held to a rate
)

// Outcomes names each Outcome.
var Outcomes = []string{"provisional", "no_rule", "midstream", "exempt", "observed", "dropped", "applied"}

func (o Outcome) String() string { return Outcomes[min(o, Applied)] }

// MarshalText implements encoding.TextMarshaler.
func (o Outcome) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler, for those who read what watch prints.
func (o *Outcome) UnmarshalText(text []byte) error {
	index := slices.Index(Outcomes, string(text))
	if index < 0 {
		return fmt.Errorf("there is no outcome %q", text)
	}
	*o = Outcome(index)
	return nil
}

// Actions names the counters of what rules do. Each has an entry for each class,
// and then as many for what rules would have done on a device that only observes.
var Actions = []string{"marked", "steered", "dropped"}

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
	traffic.Malformed, traffic.LongHeaders, traffic.Collision, traffic.NoModel, traffic.Tunnel,
}
