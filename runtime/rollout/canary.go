package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// Lenient suits a soak that nobody chose for the traffic. Too few verdicts
	// are then reported and no failure, nor is a shift that chance explains, and
	// nothing soaks unless other devices wait for the result.
	Lenient bool
}

// tooFew says why a count cannot be judged.
type tooFew string

func (t tooFew) Error() string { return string(t) }

// try flips the canaries and judges them. It says if others are to follow one that was not judged.
func (c Canary) try(ctx context.Context, canaries Fleet, othersWait bool, flip func() error) error {
	unjudged := func(why error) error {
		if othersWait {
			canaries.tell(fmt.Sprintf("the canary could not be judged (%v), and the rest will follow", why))
		}
		return nil
	}
	if c.Soak == 0 || c.Lenient && !othersWait {
		if err := flip(); err != nil {
			return err
		}
		return unjudged(errors.New("there is no soak"))
	}
	var after telemetry.Mix
	before, err := c.count(ctx, canaries, "old")
	if _, few := errors.AsType[tooFew](err); err == nil || few && c.Lenient {
		if err := flip(); err != nil {
			return err
		}
	}
	if err == nil {
		after, err = c.count(ctx, canaries, "new")
	}
	if _, few := errors.AsType[tooFew](err); few && c.Lenient {
		return unjudged(err)
	} else if few {
		return fmt.Errorf("%w: %w; soak longer, or on a busier device", ErrCanaryFailed, err)
	}
	return cmp.Or(err, c.judge(before, after))
}

// count returns the verdicts of one soak.
func (c Canary) count(ctx context.Context, canaries Fleet, which string) (sum telemetry.Mix, _ error) {
	first, err := sampleAll(ctx, canaries)
	if err != nil {
		return sum, err
	}
	var flows uint64
	for _, sample := range first {
		flows += sample.Counters.FlowsStarted
	}
	if c.Lenient && flows == 0 {
		return sum, tooFew("it has never seen a flow")
	}
	canaries.tell(fmt.Sprintf("counting the %s model's verdicts for %s on", which, c.Soak))
	select {
	case <-ctx.Done():
		return sum, fmt.Errorf("the soak was cut short: %w", ctx.Err())
	case <-time.After(c.Soak):
	}
	last, err := sampleAll(ctx, canaries)
	if err != nil {
		return sum, err
	}
	for i, sample := range last {
		mix, ok := sample.Since(first[i])
		if !ok {
			return sum, fmt.Errorf("%s: someone else changed the device during the soak", canaries.Devices[i].Name())
		}
		sum = sum.Plus(mix)
	}
	if total := sum.Total(); total < c.MinVerdicts {
		return sum, tooFew(fmt.Sprintf("the %s model made %d verdicts in %s, and %d are needed to judge",
			which, total, c.Soak, c.MinVerdicts))
	} else if c.Lenient && sum.Flows < telemetry.FewestFlows {
		return sum, tooFew(fmt.Sprintf("the %s model met %d flows in %s, and %d are needed to judge",
			which, sum.Flows, c.Soak, telemetry.FewestFlows))
	}
	return sum, nil
}

func sampleAll(ctx context.Context, f Fleet) ([]*telemetry.Sample, error) {
	samples, errs := make([]*telemetry.Sample, len(f.Devices)), make([]error, len(f.Devices))
	f.Each(func(i int, d device.Device) {
		samples[i], errs[i] = telemetry.Poll(ctx, d)
		nameDevice(d, &errs[i])
	})
	return samples, errors.Join(errs...)
}

func (c Canary) judge(before, after telemetry.Mix) error {
	var moved []string
	for _, s := range before.Shifts(after, c.MaxShift, c.Lenient) {
		moved = append(moved, fmt.Sprintf("%q went from %.1f%% to %.1f%%", s.Class, 100*s.From, 100*s.To))
	}
	if moved != nil {
		return fmt.Errorf("%w: %s of the verdicts, and the limit is %.1f points",
			ErrCanaryFailed, strings.Join(moved, ", "), 100*c.MaxShift)
	}
	return nil
}
