package ipfix

import (
	"net/netip"

	"github.com/wiresum/wiresum/runtime/telemetry"
	"github.com/wiresum/wiresum/traffic"
)

// generation bounds the flows that Verdicts remembers, to twice this.
const generation = 1 << 16

// Verdicts makes flows of a watcher's events. It serves one goroutine.
type Verdicts struct {
	// Domains has the observation domain of each device, by name.
	Domains       map[string]uint32
	recent, older map[conversation]telemetry.Verdict
}

type conversation struct {
	domain, version     uint32
	protocol            traffic.Protocol
	source, destination netip.AddrPort
}

// Flow is not ok unless the event is a verdict that will not change. A device
// repeats one when the flow meets another action, and the packets are then those since.
func (v *Verdicts) Flow(e telemetry.Event) (f Flow, ok bool) {
	if e.Verdict == nil || !e.Settled && !e.CutOff {
		return f, false
	}
	f = Flow{
		Domain: v.Domains[e.Device], Protocol: traffic.UDP, Source: e.Source, Destination: e.Destination,
		Class: e.Class, Packets: uint64(e.Packets),
		// A device does not tell when a flow began, and collectors date a flow without a start to 1970.
		Start: e.Time, End: e.Time,
	}
	if e.Protocol == traffic.TCP.String() {
		f.Protocol = traffic.TCP
	}
	key := conversation{f.Domain, e.Version, f.Protocol, f.Source, f.Destination}
	last, seen := v.recent[key]
	if !seen {
		last, seen = v.older[key]
	}
	if seen && last.Outcome != e.Outcome && last.Packets <= e.Packets {
		f.Packets -= uint64(last.Packets)
	}
	if v.recent == nil || len(v.recent) == generation {
		v.older, v.recent = v.recent, map[conversation]telemetry.Verdict{}
	}
	v.recent[key] = *e.Verdict
	return f, true
}
