package rollout

import (
	"context"
	"fmt"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/traffic"
)

// Status is what a device holds and has counted.
type Status struct {
	Device  string `json:"device"`
	Version uint32 `json:"version"`
	// RollbackTo is the version that Rollback would make live, or 0 if it would refuse.
	RollbackTo uint32 `json:"rollback_to"`
	*device.State
	Counters *device.Counters `json:"counters"`
	Slots    int              `json:"slots"` // of the flow table
	Never    []traffic.Match  `json:"never,omitempty"`
	// Drift has a line for each way in which the device is not as expected.
	Drift []string `json:"drift,omitempty"`
}

// Inspect reads a device's status, without a lock. Drift is from the bundle,
// entry by entry, and from the config; either may be nil.
func Inspect(ctx context.Context, d device.Device, b *bundle.Bundle, config *device.Config) (_ *Status, err error) {
	defer nameDevice(d, &err)
	if b != nil {
		if b, err = targets.Current(ctx, b); err != nil {
			return nil, err
		}
	}
	s := &Status{Device: d.Name()}
	if s.State, err = d.State(ctx); err != nil {
		return nil, err
	}
	for b != nil {
		before := s.State
		if s.Drift, err = drift(ctx, d, before, b); err != nil {
			return nil, err
		}
		// Two updates in between would have rewritten the bank under the read.
		if s.State, err = d.State(ctx); err != nil {
			return nil, err
		}
		if bank := before.Live.Bank; s.Live == before.Live && s.Headers[bank] == before.Headers[bank] {
			break
		}
	}
	s.Version, s.Drift = s.Live.Version, append(s.Drift, configChanges(s.State, config)...)
	s.Slots, s.Never = s.Signature.Number("slots"), s.Config().Never
	if target, err := rollbackTarget(s.State); err == nil {
		s.RollbackTo = target.Version
	}
	if s.Counters, err = d.Counters(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

func drift(ctx context.Context, d device.Device, state *device.State, b *bundle.Bundle) ([]string, error) {
	if differences := state.Signature.Differences(b.Signature()); differences != nil {
		for i, difference := range differences {
			differences[i] = "another program: " + difference
		}
		return differences, nil
	}
	switch header := state.Headers[state.Live.Bank]; {
	case state.Live.Version == 0:
		return []string{"no model is live"}, nil
	case !header.Sealed || header.Version != state.Live.Version:
		return []string{
			fmt.Sprintf("version %d is live, but its bank is not sealed with that version", state.Live.Version),
		}, nil
	case header.Hash != b.ModelHash():
		return []string{
			fmt.Sprintf("another model: %s on the device, %s in the bundle",
				header.Hash.Short(), b.ModelHash().Short()),
		}, nil
	}
	p, err := newPlan(state, b)
	if err != nil {
		return nil, err
	}
	held, err := d.ReadBank(ctx, b.Program, state.Live.Bank)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, class := range p.newClasses {
		lines = append(lines, fmt.Sprintf("the class %q has lost its name", class.Name))
	}
	for _, t := range p.count(p.changes(held)) {
		lines = append(lines, fmt.Sprintf("table %s was edited: of %d rows, %d changed, %d missing, %d added",
			t.Table, t.Rows, t.Changed, t.Missing, t.Unwanted))
	}
	return lines, nil
}
