package telemetry

import (
	"net/netip"
	"time"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
)

// Kind is what an event tells of.
type Kind string

// The kinds.
const (
	KindVerdict   Kind = "verdict"
	KindGap       Kind = "gap"      // verdicts were lost, as they are during an update
	KindModel     Kind = "model"    // the device answers, or has another live version
	KindDown      Kind = "down"     // it does not answer, or has no classifier
	KindNoDigests Kind = "deaf"     // it answers, but its verdicts cannot be had
	KindFull      Kind = "full"     // new flows found no slot since the last poll
	KindRestored  Kind = "restored" // it had restarted, and has its state again
	KindDrift     Kind = "drift"    // a class's share of the verdicts has left its baseline
	KindSteady    Kind = "steady"   // it is back
	KindSampling  Kind = "sampling" // it has ended, or the device lacks its class
)

// Event is one thing that a Watcher saw.
type Event struct {
	Time    time.Time `json:"time"` // by the controller's clock
	Device  string    `json:"device"`
	Kind    Kind      `json:"event"`
	Version uint32    `json:"version,omitzero"` // of the verdict, or the live one
	Missed  uint32    `json:"missed,omitzero"`  // verdicts in a gap, or packets without a slot
	Reason  string    `json:"reason,omitzero"`  // why the device is down, sends no digests, or is not sampled
	Drift   *Drift    `json:"drift,omitzero"`
	*Verdict
}

// Verdict is a flow's first verdict, or one that changed, settled, was cut off or met another action.
type Verdict struct {
	Protocol    string         `json:"protocol"`
	Source      netip.AddrPort `json:"source"` // the end that began the flow
	Destination netip.AddrPort `json:"destination"`
	Class       string         `json:"class"`
	Packets     uint16         `json:"packets"`
	Settled     bool           `json:"settled"`
	Midstream   bool           `json:"midstream"`
	CutOff      bool           `json:"cut_off"`
	// Outcome is what the device did with the packet, or why it did nothing. Action puts that in words.
	Outcome frame.Outcome `json:"outcome"`
	Action  string        `json:"action"`
}

func verdictEvent(state *device.State, a device.Digest) Event {
	source, destination := a.Key.Ends(a.BeganHigh)
	action := state.Treatment(a.Class, a.Version)
	return Event{Kind: KindVerdict, Version: a.Version, Verdict: &Verdict{
		Protocol: a.Key.Protocol.String(), Source: source, Destination: destination, Class: state.ClassName(a.Class),
		Packets: a.Packets, Settled: a.Settled, Midstream: a.Midstream, CutOff: a.CutOff,
		Outcome: a.Outcome, Action: action.Describe(a.Outcome),
	}}
}
