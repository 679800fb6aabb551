package device

import "github.com/wiresum/wiresum/traffic"

// Counters count real traffic since the program was installed. Probes leave them alone.
type Counters struct {
	Classes map[ClassID]ClassCounters `json:"classes"` // without those that saw nothing
	Skipped map[traffic.Skip]uint64   `json:"skipped"` // likewise

	FlowsStarted  uint64 `json:"flows_started"`
	SlotsFilled   uint64 `json:"slots_filled"` // a slot never empties, so this is the table's fill
	FlowsEvicted  uint64 `json:"flows_evicted"`
	FlowsCutOff   uint64 `json:"flows_cut_off"`
	Announcements uint64 `json:"announcements"`
}

// ClassCounters count the packets that had one verdict.
type ClassCounters struct {
	Packets uint64 `json:"packets"`
	Bytes   uint64 `json:"bytes"`
	// Verdicts counts only packets inside their flow's window, on which a model ran.
	Verdicts uint64 `json:"verdicts"`
}

// Announcement tells of a flow's first verdict, or that it changed, settled or
// was cut off.
type Announcement struct {
	Sequence  uint32 // rises by one, so a jump is a loss
	Key       traffic.Key
	BeganHigh bool
	Class     ClassID
	Version   uint32
	Packets   uint16
	Midstream bool
	Settled   bool
	CutOff    bool // its bank was rewritten before its window ended
}
