// Package xdpabi is what the XDP firmware and its controller agree on: the
// names in the object, the structs in its maps, and the slot function.
package xdpabi

import (
	"math/bits"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/traffic"
)

// The programs.
const (
	IngressProgram = "wiresum_xdp"
	EgressProgram  = "wiresum_egress"
	ProbeProgram   = "wiresum_probe"
)

// The maps and variables.
const (
	FlowsMap         = "flows"
	CountersMap      = "counters"
	ClassNamesMap    = "class_names"
	AnnouncementsMap = "announcements"

	ControlVariable = "control"
	BanksVariable   = "banks"
	AboutVariable   = "about"
)

// Sizes of the small tables.
const (
	Classes = 256
	Ports   = 2
	Skips   = 16
)

// Control is all that a controller sets, apart from the banks and the names of
// the classes. What must change at once is one word.
var (
	Control = bpfcode.NewStruct("control")

	ControlLive       = Control.Add("live", 8)             // a version, and above it a bank
	ControlHeaders    = Control.Array("headers", 8, 2)     // by bank: a version, and above it 1 if sealed
	ControlPolicy     = Control.Add("policy", 4)           // the packet that settles, and above it 1 to act mid-stream
	ControlWatched    = Control.Add("watched", 4)          // 1 while someone reads the announcements
	ControlInterfaces = Control.Array("ifindex", 4, Ports) // of a bump in the wire; 0 on a host
	ControlRoutes     = Control.Array("routes", 4, Ports)  // by port: the port to leave by, and RouteSet
	ControlTreatments = Control.Array("treatments", 4, Classes)
	ControlHashes     = Control.Array("model_hashes", 1, 2*32)
	ControlObject     = Control.Array("object_hash", 1, 32)
	ControlLost       = Control.Add("announcements_lost", 4)
)

// Where the upper parts of the control's words begin.
const (
	UpperBit     = 32
	MidstreamBit = 16
)

// RouteSet marks a route that the operator chose.
const RouteSet = 2

// The bits of a treatment.
const (
	TreatDSCP    = 0x3f
	TreatMark    = 1 << 8
	TreatSteer   = 1 << 9
	TreatDrop    = 1 << 10
	TreatPortBit = 16
)

// Flow is a slot of the flow table, up to the model's state, which follows in
// words. The lower half of the table is for traffic, the upper for probes.
var (
	Flow = bpfcode.NewStruct("flow")

	FlowLock      = Flow.Lock()
	FlowRun       = Flow.Add("run", 4) // 0 for real traffic
	FlowKey       = Flow.Array("key", 8, bpfcode.KeyWords.Length)
	FlowLastSeen  = Flow.Add("last_seen", 8)
	FlowVersion   = Flow.Add("version", 4) // of the model that the flow began with
	FlowPackets   = Flow.Add("packets", 2) // 0 in an empty slot
	FlowPosition  = Flow.Add("position", 2)
	FlowClass     = Flow.Add("class", 1)
	FlowBank      = Flow.Add("bank", 1)
	FlowBeganHigh = Flow.Add("began_high", 1)
	FlowMidstream = Flow.Add("midstream", 1)
	FlowSettled   = Flow.Add("settled", 1)
	FlowCutOff    = Flow.Add("cut_off", 1)
)

// Announced lists what an announcement tells of its flow, apart from the key.
var Announced = []bpfcode.Field{FlowVersion, FlowPackets, FlowClass, FlowBeganHigh, FlowMidstream, FlowSettled, FlowCutOff}

// Packet is what a program hands the classifier. It is also the record of an
// announcement, whose last fields the classifier then fills in.
var (
	Packet = bpfcode.Packet.Extend("packet")

	PacketNow   = Packet.Add("now", 8) // nanoseconds
	PacketLive  = Packet.Add("live", 8)
	PacketRun   = Packet.Add("run", 4)
	PacketProbe = Packet.Add("probe", 4) // 1 or 0
	PacketSlot  = Packet.Add("slot", 4)
	PacketLost  = Packet.Add("announcements_lost", 4)
	packetFlow  = Packet.Array("flow", 8, (Flow.Size()-FlowVersion.Offset)/8)
)

// InPacket returns where an announcement has one of the Announced fields.
func InPacket(f bpfcode.Field) bpfcode.Field {
	f.Name, f.Offset = "packet."+f.Name, f.Offset-FlowVersion.Offset+packetFlow.Offset
	return f
}

// Probe stands before the frame that the probe program is run on, and comes
// back with the slot that holds the answer.
var (
	Probe = bpfcode.NewStruct("probe")

	ProbeNow  = Probe.Add("now", 8)
	ProbeLive = Probe.Add("live", 8)
	ProbeRun  = Probe.Add("run", 4)
	ProbeSlot = Probe.Add("slot", 4)
	ProbeSkip = Probe.Add("skip", 1)
)

// Counters is what each CPU counts; the model's temporaries follow. The map's
// first entry is for traffic. Probes count into the second, which nobody reads.
var (
	Counters = bpfcode.NewStruct("cpu")

	CountFlowsStarted  = Counters.Add("flows_started", 8)
	CountSlotsFilled   = Counters.Add("slots_filled", 8)
	CountFlowsEvicted  = Counters.Add("flows_evicted", 8)
	CountFlowsCutOff   = Counters.Add("flows_cut_off", 8)
	CountAnnouncements = Counters.Add("announcements", 8)
	CountPackets       = Counters.Array("class_packets", 8, Classes)
	CountBytes         = Counters.Array("class_bytes", 8, Classes)
	CountSkipped       = Counters.Array("skipped", 8, Skips) // here, so that no two of a class are 4 KiB apart, which x86 confuses
	CountVerdicts      = Counters.Array("class_verdicts", 8, Classes)
)

// ClassName is a name, padded with zeros.
var (
	ClassName     = bpfcode.NewStruct("class")
	ClassNameText = ClassName.Array("name", 1, model.MaxNameBytes)
)

// HashFactors are odd and otherwise arbitrary: one for each word of a key, and
// one to mix their sum.
var HashFactors = [...]uint64{0xa0761d6478bd642f, 0xe7037ed1a0b428db, 0x8ebc6af09c88c6e3, 0x589965cc75374cc3, 0xc2b2ae3d27d4eb4f, 0x9e3779b97f4a7c15}

// Slot is the slot function, for a table whose size is a power of two.
func Slot(key traffic.Key, slots int) uint32 {
	var sum uint64
	for i, word := range bpfcode.Words(key) {
		sum += word * HashFactors[i]
	}
	return uint32((sum ^ sum>>32) * HashFactors[5] >> (64 - bits.TrailingZeros(uint(slots))))
}
