// Package telemetry follows live devices: their counters, their verdicts as
// they come, and whether they are there at all.
package telemetry

import (
	"context"
	"time"

	"github.com/wiresum/wiresum/runtime/device"
)

// Sample is a device at one time. Nobody changes it once it is made.
type Sample struct {
	Time     time.Time
	State    *device.State
	Counters *device.Counters
}

// Poll reads a device's state and counters. It needs no lock and no role, so
// it works beside any controller.
func Poll(ctx context.Context, d device.Device) (*Sample, error) {
	state, err := d.State(ctx)
	if err != nil {
		return nil, err
	}
	counters, err := d.Counters(ctx)
	if err != nil {
		return nil, err
	}
	return &Sample{time.Now(), state, counters}, nil
}
