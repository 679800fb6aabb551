package rollout

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// Flow is a flow that a device holds now.
type Flow struct {
	Protocol    string         `json:"protocol"`
	Source      netip.AddrPort `json:"source"` // the end that began the flow
	Destination netip.AddrPort `json:"destination"`
	Packets     uint16         `json:"packets"`
	Quiet       float64        `json:"quiet_seconds"`
	Class       string         `json:"class"`
	Version     uint32         `json:"version"`
	Settled     bool           `json:"settled"`
	// Outcome and Action are of the flow's last packet.
	Outcome frame.Outcome `json:"outcome"`
	Action  string        `json:"action"`
}

// Flows is some of a device's flows.
type Flows struct {
	Device string `json:"device"`
	Flows  []Flow `json:"flows"`
}

// ListFlows returns a device's flows, without those that have ended.
func ListFlows(ctx context.Context, d device.Device) (*Flows, error) {
	return withFlows(ctx, d, "", func(device.Session, []device.Flow) error { return nil })
}

// Flush makes a device forget the flows of a class, or all without one, and returns them.
// Their next packets begin new flows; those of a TCP connection count as met mid-stream.
func Flush(ctx context.Context, d device.Device, class string) (*Flows, error) {
	return withFlows(ctx, d, class, func(s device.Session, flows []device.Flow) error { return s.Forget(ctx, flows) })
}

func withFlows(ctx context.Context, d device.Device, class string,
	use func(device.Session, []device.Flow) error) (_ *Flows, err error) {
	defer nameDevice(d, &err)
	session, err := d.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer session.Unlock()
	state, err := d.State(ctx)
	if err != nil {
		return nil, err
	}
	id, known := state.ClassID(class)
	if class != "" && !known {
		return nil, fmt.Errorf("the device has no class %q", class)
	}
	held, err := session.Flows(ctx)
	if err != nil {
		return nil, err
	}
	idle, _ := time.ParseDuration(state.Signature.Get("idle"))
	held = slices.DeleteFunc(held, func(f device.Flow) bool {
		ended := f.Fins == traffic.Closed || f.Key.Protocol == traffic.UDP && f.Quiet > idle
		return ended || class != "" && f.Class != id
	})
	list := &Flows{Device: d.Name(), Flows: make([]Flow, len(held))}
	for i, f := range held {
		source, destination := f.Key.Ends(f.BeganHigh)
		name := state.ClassName(f.Class)
		list.Flows[i] = Flow{
			Protocol: f.Key.Protocol.String(), Source: source, Destination: destination, Packets: f.Packets,
			Quiet: max(0, f.Quiet).Round(time.Millisecond).Seconds(), Class: name,
			Version: f.Version, Settled: f.Settled,
			Outcome: f.Outcome, Action: state.Treatment(f.Class, f.Version).Describe(f.Outcome),
		}
	}
	return list, use(session, held)
}
