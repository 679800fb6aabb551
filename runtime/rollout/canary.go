package rollout

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/telemetry"
)

// ErrCanaryFailed means that the new model's verdicts were too unlike the old
// one's, or too few to tell.
var ErrCanaryFailed = errors.New("the canary failed")

// Canary is the trial of a new model on the first devices that lack it. The
// zero Canary flips one device before the others, and judges nothing.
type Canary struct {
	Devices int // 0 means 1
	// Soak is how long verdicts are counted before the flip, and again after it.
	Soak time.Duration
	// MaxShift is how far the share of any class, or of unknown, may move: 0.1
	// allows 30% to become 20% or 40%.
	MaxShift float64
	// MinVerdicts is the least that each count must reach.
	MinVerdicts uint64
}

// verdicts are counts by class name, since devices number classes differently.
type verdicts map[string]uint64

func (v verdicts) total() (sum uint64) {
	for _, n := range v {
		sum += n
	}
	return sum
}

func (c Canary) try(ctx context.Context, canaries Fleet, flip func() error) error {
	if c.Soak == 0 {
		return flip()
	}
	before, err := c.count(ctx, canaries, "old")
	if err != nil {
		return err
	}
	if err := flip(); err != nil {
		return err
	}
	after, err := c.count(ctx, canaries, "new")
	if err != nil {
		return err
	}
	return c.judge(before, after)
}

// count returns the verdicts of one soak.
func (c Canary) count(ctx context.Context, canaries Fleet, which string) (verdicts, error) {
	canaries.tell(fmt.Sprintf("counting the %s model's verdicts for %s on", which, c.Soak))
	first, err := sampleAll(ctx, canaries)
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("the soak was cut short: %w", ctx.Err())
	case <-time.After(c.Soak):
	}
	last, err := sampleAll(ctx, canaries)
	if err != nil {
		return nil, err
	}
	counts := verdicts{}
	for i, sample := range last {
		if sample.State.Live != first[i].State.Live || sample.Counters.FlowsStarted < first[i].Counters.FlowsStarted {
			return nil, fmt.Errorf("%s: someone else changed the device during the soak", canaries.Devices[i].Name())
		}
		for id, class := range sample.Counters.Classes {
			counts[sample.State.ClassName(id)] += class.Verdicts - first[i].Counters.Classes[id].Verdicts
		}
	}
	if total := counts.total(); total < c.MinVerdicts {
		return nil, fmt.Errorf("%w: the %s model made %d verdicts in %s, and %d are needed to judge; soak longer, or on a busier device",
			ErrCanaryFailed, which, total, c.Soak, c.MinVerdicts)
	}
	return counts, nil
}

func sampleAll(ctx context.Context, f Fleet) ([]*telemetry.Sample, error) {
	samples, errs := make([]*telemetry.Sample, len(f.Devices)), make([]error, len(f.Devices))
	f.Each(func(i int, d device.Device) {
		samples[i], errs[i] = telemetry.Poll(ctx, d)
		nameDevice(d, &errs[i])
	})
	return samples, errors.Join(errs...)
}

func (c Canary) judge(before, after verdicts) error {
	was, is := float64(before.total()), float64(after.total())
	if was == 0 || is == 0 { // MinVerdicts allowed it
		return nil
	}
	var moved []string
	for _, name := range keysOfBoth(before, after) {
		if from, to := float64(before[name])/was, float64(after[name])/is; math.Abs(to-from) > c.MaxShift {
			moved = append(moved, fmt.Sprintf("%q went from %.1f%% to %.1f%%", name, 100*from, 100*to))
		}
	}
	if moved != nil {
		return fmt.Errorf("%w: %s of the verdicts, and the limit is %.1f points", ErrCanaryFailed, strings.Join(moved, ", "), 100*c.MaxShift)
	}
	return nil
}
