package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets"
)

// Update stages the bundle on every device, makes it live on the canaries, lets
// them soak, and then makes it live on the rest. If any of that fails, or ctx
// ends, it puts back the devices that it had flipped. A config's rules go live
// and are put back with the model. Its ports come last.
//
// It holds no lock between these steps, so a watcher keeps its digests during
// the soak. Versions are never reused, which shows if someone came in between.
func (f Fleet) Update(ctx context.Context, b *bundle.Bundle, options Options) ([]Outcome, error) {
	b, err := targets.Current(ctx, b)
	if err != nil {
		return nil, err
	}
	if b.Kind != bundle.Classifier && f.Canary.Lenient {
		f.Canary.Soak = 0 // it makes no verdicts
	}
	if len(f.Devices) == 1 && (f.Canary.Soak == 0 || f.Canary.Lenient) {
		return f.separately(ctx, Updated, func(d device.Device) (*Result, error) { return Update(ctx, d, b, options) })
	}
	c := &campaign{Fleet: f, outcomes: make([]Outcome, len(f.Devices))}
	for i, d := range f.Devices {
		c.members = append(c.members, &member{Device: d, Outcome: &c.outcomes[i]})
	}
	if err := c.run(ctx, b, options); err != nil {
		return c.outcomes, errors.Join(err, c.revert(context.WithoutCancel(ctx)))
	}
	if options.Config == nil {
		return c.outcomes, nil
	}
	return c.outcomes, c.phase("configuring", c.members, func(m *member) { m.configure(ctx, options.Config) })
}

// campaign is one update of a fleet.
type campaign struct {
	Fleet
	members  []*member
	outcomes []Outcome
}

// member is a device, and the two models between which it moves.
type member struct {
	Device device.Device
	*Outcome
	old, staged placed
	flipped     bool // or may have been
}

// placed is a model in a bank.
type placed struct {
	device.Live
	header device.Header
	config *device.Config // whose rules go with it, if the update has any
}

func (c *campaign) run(ctx context.Context, b *bundle.Bundle, options Options) error {
	if err := c.phase("staging on", c.members, func(m *member) { m.stage(ctx, b, options) }); err != nil {
		return err
	}
	var waiting []*member
	for _, m := range c.members {
		if m.Fate == Staged {
			waiting = append(waiting, m)
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	flip := func(members []*member) error {
		return c.phase("going live on", members, func(m *member) { m.flip(ctx) })
	}
	n := min(max(c.Canary.Devices, 1), len(waiting))
	canaries, rest := waiting[:n], waiting[n:]
	if err := c.Canary.try(ctx, c.subset(canaries), len(rest) > 0, func() error { return flip(canaries) }); err != nil {
		return err
	}
	return flip(rest)
}

func (c *campaign) subset(members []*member) Fleet {
	f := Fleet{Parallel: c.Parallel, Progress: c.Progress}
	for _, m := range members {
		f.Devices = append(f.Devices, m.Device)
	}
	return f
}

// phase runs a step on some members, and returns the failures of all.
func (c *campaign) phase(doing string, members []*member, step func(*member)) error {
	if len(members) > 0 {
		f := c.subset(members)
		f.tell(doing)
		f.Each(func(i int, _ device.Device) { step(members[i]) })
	}
	return failures(c.outcomes)
}

func (f Fleet) tell(doing string) {
	switch {
	case f.Progress == nil:
	case len(f.Devices) == 1:
		f.Progress(doing + " " + f.Devices[0].Name())
	default:
		f.Progress(fmt.Sprintf("%s %d devices", doing, len(f.Devices)))
	}
}

// revert returns only the failures that are its own.
func (c *campaign) revert(ctx context.Context) error {
	var flipped []*member
	for _, m := range c.members {
		if m.flipped {
			flipped = append(flipped, m)
		}
	}
	if len(flipped) == 0 {
		return nil
	}
	f, errs := c.subset(flipped), make([]error, len(flipped))
	f.tell("putting the old model back on")
	f.Each(func(i int, _ device.Device) { errs[i] = flipped[i].revert(ctx) })
	return errors.Join(errs...)
}

func (m *member) stage(ctx context.Context, b *bundle.Bundle, options Options) {
	d := m.Device
	result, err := locked(ctx, d, func(session device.Session) (*Result, error) {
		state, p, err := readPlan(ctx, d, b, options)
		if err != nil {
			return nil, err
		}
		result := resultAt(d, state.Live)
		if m.Fate = Unchanged; p.needed(state, options) {
			m.Fate, m.staged = Staged, placed{p.target, p.header(true), options.Config}
			if m.old = (placed{state.Live, state.Headers[state.Live.Bank], nil}); options.Config != nil {
				m.old.config = new(state.Config())
			}
			result.Written, err = p.stage(ctx, d, session, state)
		}
		return &result, err
	})
	if err != nil {
		*m.Outcome = failure(ctx, d, err)
	} else {
		m.Result = *result
	}
}

func (m *member) flip(ctx context.Context) {
	m.flipped = true
	if _, err := m.move(ctx, m.old, m.staged); err != nil {
		m.Fate, m.Err = Uncertain, err // until revert finds out
	} else {
		m.Fate = Updated
	}
}

func (m *member) revert(ctx context.Context) error {
	wrote, err := m.move(ctx, m.staged, m.old)
	switch {
	case err == nil && wrote:
		m.Fate = Reverted
	case err == nil:
		m.Fate = Failed
	default:
		// What kept the flip from happening usually keeps this from it too.
		found := failure(ctx, m.Device, m.Err)
		m.Fate, m.Version, m.Bank = found.Fate, found.Version, found.Bank
		if found.Fate == Uncertain || found.Version != m.old.Version {
			err = fmt.Errorf("could not roll back to version %d on %w", m.old.Version, err)
			m.Err = errors.Join(m.Err, err)
			return err
		}
	}
	return nil
}

// move makes to live in place of from, unless it is live already.
func (m *member) move(ctx context.Context, from, to placed) (wrote bool, err error) {
	_, err = locked(ctx, m.Device, func(session device.Session) (*Result, error) {
		state, err := m.Device.State(ctx)
		switch {
		case err != nil:
		case state.Live == to.Live:
		case state.Live != from.Live || to.Version != 0 && state.Headers[to.Bank] != to.header:
			err = errors.New("someone else has updated the device meanwhile")
		default:
			before := len(configChanges(state, m.staged.config))
			wrote, err = true, goLive(ctx, session, state, to.Live, to.config)
			m.SettingsChanged += before - len(configChanges(state, m.staged.config))
		}
		return &Result{}, err
	})
	if err == nil {
		m.Version, m.Bank = to.Version, uint8(to.Bank)
	}
	return wrote, err
}

func (m *member) configure(ctx context.Context, config *device.Config) {
	if _, m.Err = locked(ctx, m.Device, func(session device.Session) (*Result, error) {
		state, err := m.Device.State(ctx)
		if err != nil {
			return nil, err
		}
		changed, err := apply(ctx, session, state, state.Live, config)
		m.SettingsChanged += changed
		return &Result{}, err
	}); m.Err != nil {
		m.Fate = Failed
	}
}
