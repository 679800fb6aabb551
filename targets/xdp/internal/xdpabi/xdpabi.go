// Package xdpabi is what the XDP firmware and its controller agree on: the
// names in the object, the structs in its maps, and the slot function.
package xdpabi

import (
	"math/bits"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/traffic"
)

// The programs.
const (
	IngressProgram = "wiresum_xdp"
	EgressProgram  = "wiresum_egress"
	ProbeProgram   = "wiresum_probe"
	RwndProgram    = "wiresum_rwnd"
)

// Stem returns the name of a bundle's object and listing, without the extension.
func Stem(kind bundle.Kind) string {
	if kind == bundle.Rwnd {
		return "rwnd"
	}
	return "classifier"
}

// The maps and variables.
const (
	FlowsMap      = "flows"
	CountersMap   = "counters"
	ClassNamesMap = "class_names"
	DigestsMap    = "announcements"

	ControlVariable = "control"
	BanksVariable   = "banks"
	AboutVariable   = "about"
)

// Ports is the number of a bump in the wire's.
const Ports = 2

// Control is all that a controller sets, apart from the banks and the names of
// the classes. What must change at once is one word. Up to the
// object's hash it is the same in every release, so that older firmware can be read.
var (
	Control = bpfcode.NewStruct("control")

	ControlLive       = Control.Add("live", 8)         // a version, and above it a bank, then the rules in force
	ControlHeaders    = Control.Array("headers", 8, 2) // by bank: a version, and above it 1 if sealed
	_                 = Control.Add("unused_1", 4)
	ControlWatched    = Control.Add("watched", 4)          // 1 while someone reads the digests
	ControlInterfaces = Control.Array("ifindex", 4, Ports) // of a bump in the wire; 0 on a host
	ControlRoutes     = Control.Array("routes", 4, Ports)  // by port: the port to leave by, and RouteSet
	// ControlPeriods are those in which each class last had a packet under a limit.
	ControlPeriods = Control.Array("periods", 4, frame.Classes)
	ControlHashes  = Control.Array("model_hashes", 1, 2*32)
	ControlObject  = Control.Array("object_hash", 1, 32)
	ControlLost    = Control.Add("digests_lost", 4)
	ControlUsed    = Control.Array("bytes_used", 4, frame.Classes) // that count against a class's limit

	// These have two banks.
	ControlExempted   = Control.Array("exemptions_in_use", 4, 2)
	ControlRules      = Control.Array("rules", 8, 2*frame.Classes*RuleSince.End()/8)
	ControlExemptions = Control.Array("exemptions", 8, 2*frame.Exemptions*ExemptionMask.End()/8)
)

// Rule is a class's device.Rule, and its earlier one.
var (
	Rule = bpfcode.NewStruct("rule")

	RuleActions = Rule.Array("actions", 8, 2) // above each, its limit
	RuleSince   = Rule.Array("since", 4, 2)
)

// Exemption is a traffic.Pattern.
var (
	Exemption = bpfcode.NewStruct("exemption")

	ExemptionValue = Exemption.Array("value", 8, bpfcode.KeyWords.Length)
	ExemptionMask  = Exemption.Array("mask", 8, bpfcode.KeyWords.Length)
)

// Where the upper parts of the control's words begin. The live word's bank is a whole byte.
const (
	UpperBit     = 32
	RuleBankBit  = 40
	MidstreamBit = 41
	ObserveBit   = 42
	SettleBit    = 48
)

// RouteSet marks a route that the operator chose.
const RouteSet = 2

// The bits of an action.
const (
	ActionDSCP    = 0x3f
	ActionMark    = 1 << 8
	ActionSteer   = 1 << 9
	ActionDrop    = 1 << 10
	ActionPortBit = 16
)

// Bucket is a value of the flow table, up to the slots of its traffic.Ways, which
// follow. The lower half of the table is for traffic, the upper for probes.
var (
	Bucket = bpfcode.NewStruct("bucket")

	BucketLock   = Bucket.Lock()
	BucketHashes = Bucket.Array("hashes", 4, traffic.Ways) // spare a packet the cache lines of other flows
)

// SlotIn returns one slot of a whole bucket.
func SlotIn(bucket []byte, slot uint32) []byte {
	size := (len(bucket) - Bucket.Size()) / traffic.Ways
	return bucket[Bucket.Size()+int(slot%traffic.Ways)*size:][:size]
}

// Flow is a slot, up to the model's state, which follows in words.
var (
	Flow = bpfcode.NewStruct("flow")

	FlowKey     = Flow.Array("key", 8, bpfcode.KeyWords.Length)
	flowMembers = Flow.Declare(frame.Slot)
)

// InFlow returns a member of frame.Slot.
func InFlow(name string) bpfcode.Field { return flowMembers[name] }

// Packet is what a program hands the classifier. It is also the record of an
// digest, whose last fields the classifier then fills in.
var (
	Packet = bpfcode.Packet.Extend("packet")

	PacketNow           = Packet.Add("now", 8) // nanoseconds
	PacketLive          = Packet.Add("live", 8)
	PacketRun           = Packet.Add("run", 4)
	PacketProbe         = Packet.Add("probe", 4) // 1 or 0
	PacketSlot          = Packet.Add("slot", 4)
	PacketHash          = Packet.Add("hash", 4)
	PacketAction        = Packet.Add("action", 8) // and above it a limit
	PacketHead          = Packet.Array("head", 8, traffic.HeadSize/8)
	PacketHeadLength    = Packet.Add("head_length", 2)
	PacketPayloadOffset = Packet.Add("payload_offset", 2)
	PacketLost          = Packet.Add("digests_lost", 4)
	// PacketVerdict is a frame.Verdict.
	PacketVerdict = Packet.Declare(frame.Verdict)
	PacketNoNews  = Packet.Add("no_news", 1) // the record is only a sample
)

// Sampling is the ControlWatched that asks for a record of every packet that the model judges.
const Sampling = 3

// Probe stands before the frame that the probe program is run on, and comes
// back with the slot that holds the answer.
var (
	Probe = bpfcode.NewStruct("probe")

	ProbeNow  = Probe.Add("now", 8)
	ProbeLive = Probe.Add("live", 8)
	ProbeRun  = Probe.Add("run", 4)
	ProbeSlot = Probe.Add("slot", 4)
	ProbeSkip = Probe.Add("skip", 1)
	// With frame.Forget, the probe brings a slot and a class, and no frame.
	ProbeCommand = Probe.Add("command", 1)
	ProbeClass   = Probe.Add("class_id", 1)
)

// Counters is what each CPU counts; the model's temporaries follow. The map's
// first entry is for traffic. Probes count into the second, which nobody reads.
var (
	Counters = bpfcode.NewStruct("cpu")

	CountEvents  = Counters.Array("events", 8, len(frame.Events))
	CountPackets = Counters.Array("class_packets", 8, frame.Classes)
	CountBytes   = Counters.Array("class_bytes", 8, frame.Classes)
	// CountSkipped lies here so that no two counters of a class are 4 KiB apart, which x86 confuses.
	CountSkipped  = Counters.Array("skipped", 8, frame.SkipCounters)
	CountVerdicts = Counters.Array("class_verdicts", 8, frame.Classes)
	CountActions  = func() (counters []bpfcode.Field) {
		for _, name := range frame.Actions {
			counters = append(counters, Counters.Array(name, 8, 2*frame.Classes))
		}
		return counters
	}()
)

// ClassName is a name, padded with zeros.
var (
	ClassName     = bpfcode.NewStruct("class")
	ClassNameText = ClassName.Array("name", 1, model.MaxNameBytes)
)

// HashFactors are odd and otherwise arbitrary: one for each word of a key, and
// one to mix their sum.
var HashFactors = [...]uint64{
	0xa0761d6478bd642f, 0xe7037ed1a0b428db, 0x8ebc6af09c88c6e3, 0x589965cc75374cc3,
	0xc2b2ae3d27d4eb4f, 0x9e3779b97f4a7c15,
}

// Slot is the slot function, for a table whose size is a power of two.
func Slot(key traffic.Key, slots int) uint32 {
	var sum uint64
	for i, word := range bpfcode.Words(key) {
		sum += word * HashFactors[i]
	}
	return uint32((sum ^ sum>>32) * HashFactors[5] >> (64 - bits.TrailingZeros(uint(slots))))
}

// Count returns the counter of an event.
func Count(e frame.Event) bpfcode.Field {
	f := CountEvents.At(int(e))
	f.Name = "cpu." + frame.Events[e]
	return f
}
