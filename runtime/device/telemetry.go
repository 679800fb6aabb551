package device

import (
	"time"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/traffic"
)

// Counters count real traffic since the program was installed. Probes leave them alone.
type Counters struct {
	Classes map[ClassID]ClassCounters `json:"classes"` // without those that saw nothing
	Skipped map[traffic.Skip]uint64   `json:"skipped"` // likewise

	FlowsStarted uint64 `json:"flows_started"`
	SlotsFilled  uint64 `json:"slots_filled"` // a slot never empties, so this is the table's fill
	FlowsEvicted uint64 `json:"flows_evicted"`
	FlowsCutOff  uint64 `json:"flows_cut_off"`
	Digests      uint64 `json:"announcements"`
}

// ClassCounters count the packets that had one verdict.
type ClassCounters struct {
	Packets uint64 `json:"packets"`
	Bytes   uint64 `json:"bytes"`
	// Verdicts counts only the packets on which a model ran, up to the one that settled their flow.
	Verdicts uint64 `json:"verdicts"`
	// Acted counts what the class's rule did, and Observed what it would have done.
	Acted    Actions `json:"acted"`
	Observed Actions `json:"observed"`
}

// Actions counts packets by what was done to them. Those over a rate limit are Dropped.
type Actions struct {
	Marked  uint64 `json:"marked"`
	Steered uint64 `json:"steered"`
	Dropped uint64 `json:"dropped"`
}

// Action returns the count of one of frame.Actions.
func (c *ClassCounters) Action(action int, observed bool) *uint64 {
	a := &c.Acted
	if observed {
		a = &c.Observed
	}
	return [...]*uint64{&a.Marked, &a.Steered, &a.Dropped}[action]
}

// Event returns the count of an event.
func (c *Counters) Event(e frame.Event) *uint64 {
	return [...]*uint64{
		frame.FlowStarted: &c.FlowsStarted, frame.SlotFilled: &c.SlotsFilled, frame.FlowEvicted: &c.FlowsEvicted,
		frame.FlowCutOff: &c.FlowsCutOff, frame.DigestSent: &c.Digests,
	}[e]
}

// Verdict is a frame.Verdict: what a device tells of a flow.
type Verdict struct {
	Class     ClassID
	Version   uint32
	Packets   uint16
	Outcome   frame.Outcome
	BeganHigh bool
	Midstream bool
	Settled   bool
	CutOff    bool // its bank was rewritten before its window ended
}

// ReadVerdict gathers a verdict, however a target lays its members out.
func ReadVerdict(member func(name string) uint64) Verdict {
	return Verdict{
		Class: ClassID(member("class_id")), Version: uint32(member("version")), Packets: uint16(member("packets")),
		Outcome:   frame.Outcome(member("outcome")),
		BeganHigh: member("began_high") != 0, Midstream: member("midstream") != 0,
		Settled: member("settled") != 0, CutOff: member("cut_off") != 0,
	}
}

// Digest tells of a flow's first verdict, or that it changed, settled,
// was cut off, or has another outcome.
type Digest struct {
	Sequence uint32 // rises by one, so a jump is a loss
	Key      traffic.Key
	Verdict
}

// Flow is a flow of real traffic that a device holds.
type Flow struct {
	Slot  uint32
	Key   traffic.Key
	Quiet time.Duration // since its last packet
	Fins  uint8
	Verdict
}
