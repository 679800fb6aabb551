package rwndcode

import "github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"

// The names in the XDP object.
const (
	FlowsMap  = "flows"
	LimitsMap = "limits"
	PortsMap  = "ports"
	MetersMap = "meters"
	ClockMap  = "clock"
)

// FromHighBit says, in the last word of a bpfcode.Key, which end is the receiver.
const FromHighBit = 48

// The values of the XDP object's maps. Reference has the meaning of each field.
var (
	FlowValue   = bpfcode.NewStruct("flow")
	FlowBytes   = FlowValue.Add("bytes", 8)
	FlowPackets = FlowValue.Add("packets", 8)
	FlowEpoch   = FlowValue.Add("epoch", 8)
	FlowPort    = FlowValue.Add("port", 4)
	FlowFirst   = FlowValue.Add("first", 4)
	FlowAcked   = FlowValue.Add("acked", 4)
	FlowEdge    = FlowValue.Add("edge", 4)
	FlowOffered = FlowValue.Add("offered", 2)
	FlowSegment = FlowValue.Add("segment", 2)
	FlowScale   = FlowValue.Add("scale", 1)
	FlowAgreed  = FlowValue.Add("agreed", 1)

	PortValue     = bpfcode.NewStruct("port")
	PortMedium    = PortValue.Add("medium", 4)
	PortHigh      = PortValue.Add("high", 4)
	PortBeat      = PortValue.Add("beat", 4)
	PortLease     = PortValue.Add("lease", 4)
	PortNewcomer  = PortValue.Add("newcomer", 4)
	PortDoublings = PortValue.Add("doublings", 4)

	MeterValue     = bpfcode.NewStruct("meter")
	MeterEpoch     = MeterValue.Add("epoch", 8)
	MeterBytes     = MeterValue.Add("bytes", 8)
	MeterLastBytes = MeterValue.Add("last_bytes", 8)
	MeterClaim     = MeterValue.Add("claim", 8)
	MeterLastClaim = MeterValue.Add("last_claim", 8)
	MeterExpiry    = MeterValue.Add("expiry", 8)
	MeterFlows     = MeterValue.Add("flows", 4)
	MeterLastFlows = MeterValue.Add("last_flows", 4)
	MeterBeat      = MeterValue.Add("beat", 4)
	MeterLock      = MeterValue.Lock()

	// WordValue is the clock in microseconds.
	WordValue = bpfcode.NewStruct("word")
	Word      = WordValue.Add("value", 8)
)

// Maps lists the maps that a controller opens.
var Maps = []string{FlowsMap, LimitsMap, PortsMap, MetersMap, ClockMap}
