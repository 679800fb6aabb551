package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/wiresum/wiresum/runtime/device"
)

// ErrNoRollback means that the idle bank does not hold an earlier model, whole.
var ErrNoRollback = errors.New("cannot roll back")

// Rollback makes the model before the live one live again, in one write.
func Rollback(ctx context.Context, d device.Device) (*Result, error) {
	return locked(ctx, d, func(session device.Session) (*Result, error) {
		state, err := d.State(ctx)
		if err != nil {
			return nil, err
		}
		target, err := rollbackTarget(state)
		if err != nil {
			return nil, err
		}
		result := &Result{Version: target.Version, Previous: state.Live.Version, Bank: uint8(target.Bank)}
		return result, goLive(ctx, session, state, target, nil)
	})
}

// rollbackTarget accepts only a lower version: a higher one was rolled back
// already, or has never been live and may have failed its probes.
func rollbackTarget(state *device.State) (device.Live, error) {
	live, bank := state.Live.Version, state.Live.Idle()
	idle := state.Headers[bank]
	var reason string
	switch {
	case live == 0:
		reason = "no model is live"
	case idle.Version == 0:
		reason = fmt.Sprintf("version %d is the device's first", live)
	case !idle.Sealed:
		reason = fmt.Sprintf("an unfinished update to version %d has overwritten the model before version %d; "+
			"update to that model's bundle instead", idle.Version, live)
	case idle.Version >= live:
		reason = fmt.Sprintf("version %d is live, and the other bank holds the later version %d; "+
			"update to the bundle that you want instead", live, idle.Version)
	default:
		return device.Live{Bank: bank, Version: idle.Version}, nil
	}
	return device.Live{}, fmt.Errorf("%w: %s", ErrNoRollback, reason)
}
