package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets"
)

// DefaultParallel is how many devices of a fleet are worked on at once.
const DefaultParallel = 16

// Fleet is devices that are to run one model. Its methods return an outcome for
// every device, in order, whether or not they fail.
type Fleet struct {
	Devices  []device.Device
	Parallel int // 0 means DefaultParallel
	Canary   Canary
	// Progress, if set, is told of each phase of an update as it begins.
	Progress func(phase string)
}

// Fate is the state in which a call left a device.
type Fate string

// The fates.
const (
	Updated    Fate = "updated"
	Unchanged  Fate = "unchanged" // it had the model already
	RolledBack Fate = "rolled_back"
	Staged     Fate = "staged"    // the old model is live, and the new one waits in the idle bank
	Reverted   Fate = "put_back"  // the new model was live for a while, and the old one is again
	Failed     Fate = "failed"    // Version is live
	Uncertain  Fate = "uncertain" // the device could not be read; either model may be live, whole
)

// Outcome is what became of one device of a fleet.
type Outcome struct {
	Result
	Fate Fate  `json:"state"`
	Err  error `json:"-"`
}

// Deploy deploys to every device, each on its own.
func (f Fleet) Deploy(ctx context.Context, b *bundle.Bundle, options Options) ([]Outcome, error) {
	b, err := targets.Current(ctx, b)
	if err != nil {
		return nil, err
	}
	return f.separately(ctx, Updated, func(d device.Device) (*Result, error) { return Deploy(ctx, d, b, options) })
}

// Rollback rolls back every device that can be, each on its own.
func (f Fleet) Rollback(ctx context.Context) ([]Outcome, error) {
	return f.separately(ctx, RolledBack, func(d device.Device) (*Result, error) { return Rollback(ctx, d) })
}

// Each calls work for every device, with its index, at most Parallel at once.
func (f Fleet) Each(work func(i int, d device.Device)) {
	var group errgroup.Group
	group.SetLimit(cmp.Or(f.Parallel, DefaultParallel))
	for i, d := range f.Devices {
		group.Go(func() error {
			work(i, d)
			return nil
		})
	}
	_ = group.Wait() // work returns no error
}

func (f Fleet) separately(ctx context.Context, success Fate,
	work func(device.Device) (*Result, error)) ([]Outcome, error) {
	outcomes := make([]Outcome, len(f.Devices))
	f.Each(func(i int, d device.Device) {
		switch result, err := work(d); {
		case err != nil:
			outcomes[i] = failure(ctx, d, err)
		case result.Version == result.Previous:
			outcomes[i] = Outcome{Result: *result, Fate: Unchanged}
		default:
			outcomes[i] = Outcome{Result: *result, Fate: success}
		}
	})
	return outcomes, failures(outcomes)
}

// failure asks the device where a failed call left it, since a write whose
// answer was lost may have been made.
func failure(ctx context.Context, d device.Device, cause error) Outcome {
	outcome := Outcome{Result: Result{Device: d.Name()}, Fate: Uncertain, Err: cause}
	if errors.Is(cause, context.DeadlineExceeded) {
		return outcome // asking again would only double the wait
	}
	switch state, err := d.State(ctx); {
	case err == nil:
		outcome.Result, outcome.Fate = resultAt(d, state.Live), Failed
	case errors.Is(err, device.ErrNoProgram) || errors.Is(err, device.ErrForeignProgram):
		outcome.Fate = Failed
	}
	return outcome
}

func failures(outcomes []Outcome) error {
	var errs []error
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			errs = append(errs, outcome.Err)
		}
	}
	if len(errs) > 0 && len(outcomes) > 1 {
		return fmt.Errorf("%d of %d devices failed:\n%w", len(errs), len(outcomes), errors.Join(errs...))
	}
	return errors.Join(errs...)
}
