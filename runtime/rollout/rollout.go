// Package rollout puts models on live devices. A packet is always classified
// by one whole model, wherever a call here is interrupted, and repeating the
// call finishes the job. All state is read from the device.
//
// A device has two banks for its model, and one word that says which is live. An update stages the new
// model in the other bank: it unseals that, writes the rows that differ, reads them back, seals it,
// and probes it against the reference. Only then does it write the one word. A rollback writes
// that word alone, since the old bank is still sealed.
//
// plan.go decides what a device needs, and stage.go does it. fleet.go, campaign.go and canary.go do the
// same for many devices at once. The package knows devices only through package device.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets"
)

// Options are the choices of a deployment or an update.
type Options struct {
	// Config, if set, replaces the device's policy, actions and forwarding.
	Config *device.Config
	// Force writes a new version even if the live one has the bundle's hash,
	// which mends entries that someone changed by hand.
	Force bool
	// Replace lets Deploy replace a different program, losing its flows and entries.
	Replace bool
	// Exact makes Deploy count any firmware but the bundle's own as different,
	// even if the bundle fits it. Replace implies it.
	Exact bool
}

// Result is what a call did to a device.
type Result struct {
	Device    string `json:"device"`
	Version   uint32 `json:"version"`  // live now
	Previous  uint32 `json:"previous"` // live before; the same if nothing was to do
	Bank      uint8  `json:"bank"`
	Installed bool   `json:"installed"` // a program was loaded
	Written   int    `json:"entries_written"`
	// SettingsChanged counts the settings in which Options.Config differed from the device.
	SettingsChanged int `json:"settings_changed"`
}

// Deploy loads the bundle's program, unless the device runs it already, and
// then updates the device to the bundle's model.
func Deploy(ctx context.Context, d device.Device, b *bundle.Bundle, options Options) (*Result, error) {
	b, err := targets.Current(ctx, b)
	if err != nil {
		return nil, err
	}
	installed := false
	return locked(ctx, d, func(session device.Session) (result *Result, err error) {
		absent, err := needsInstall(ctx, d, b, options)
		if err != nil {
			return nil, err
		}
		if absent {
			installed = true
			result, err = install(ctx, d, session, b, options)
		} else {
			result, err = update(ctx, d, session, b, options)
		}
		if err == nil {
			result.Installed = installed
		}
		return result, err
	})
}

// install is update, on a program that it loads.
func install(
	ctx context.Context, d device.Device, session device.Session, b *bundle.Bundle, options Options,
) (result *Result, err error) {
	if err := checkConfig(ctx, d, options.Config, &device.State{}, b); err != nil {
		return nil, err
	}
	if p, ok := session.(device.Preparer); ok && b.Kind == bundle.Classifier {
		err = p.Prepare(ctx, b, func(d device.Device, session device.Session) error {
			result, err = update(ctx, d, session, b, options)
			return err
		})
		return result, err
	}
	if err := session.Install(ctx, b); err != nil {
		return nil, err
	}
	// The program is live and empty, and traffic needs its ports sooner than a model.
	if config := options.Config; config != nil && len(config.Forwarding) > 0 {
		state, _, err := readPlan(ctx, d, b, options)
		if err == nil {
			err = session.WritePorts(ctx, state, *config)
		}
		if err != nil {
			return nil, err
		}
	}
	if result, err = update(ctx, d, session, b, options); err == nil && options.Config != nil {
		result.SettingsChanged += len(options.Config.Forwarding)
	}
	return result, err
}

func needsInstall(ctx context.Context, d device.Device, b *bundle.Bundle, options Options) (bool, error) {
	state, err := d.State(ctx)
	switch {
	case errors.Is(err, device.ErrNoProgram):
		return true, nil
	case errors.Is(err, device.ErrForeignProgram):
		err = fmt.Errorf("%w: %w", ErrOtherProgram, err)
	case err != nil:
		return false, err
	default:
		if err = checkFit(state, b); err != nil {
			break
		}
		if !options.Exact && !options.Replace {
			return false, nil
		}
		if same, err := d.Runs(ctx, b); same || err != nil {
			return false, err
		}
		err = fmt.Errorf("%w: the device has the same classifier, inside other firmware", ErrOtherProgram)
	}
	if !options.Replace {
		return false, err
	}
	return true, nil
}

// Update makes the bundle's model the live one, within the running program.
// Flows that have begun finish their window on the model that they began with.
func Update(ctx context.Context, d device.Device, b *bundle.Bundle, options Options) (*Result, error) {
	return locked(ctx, d, func(session device.Session) (*Result, error) { return update(ctx, d, session, b, options) })
}

func update(ctx context.Context, d device.Device, session device.Session, b *bundle.Bundle,
	options Options) (*Result, error) {
	state, p, err := readPlan(ctx, d, b, options)
	if err != nil {
		return nil, err
	}
	result, live := &Result{Previous: state.Live.Version}, state.Live
	if p.needed(state, options) {
		if result.Written, err = p.stage(ctx, d, session, state); err != nil {
			return nil, err
		}
		live = p.target
	}
	result.Version, result.Bank = live.Version, uint8(live.Bank)
	result.SettingsChanged, err = apply(ctx, session, state, live, options.Config)
	return result, err
}

// checkConfig catches, before anything is written, a config that cannot be.
func checkConfig(ctx context.Context, d device.Device, config *device.Config,
	state *device.State, b *bundle.Bundle) error {
	if config == nil {
		return nil
	}
	if (b.Kind == bundle.Rwnd) != (len(config.Ports) > 0) {
		return fmt.Errorf("a config has ports for a window policy or actions for a classifier, and the bundle holds %s",
			b.Kind)
	}
	if patterns := len(config.Patterns()); patterns > frame.Exemptions {
		return fmt.Errorf("the config's exemptions need %d patterns, and a device holds %d", patterns, frame.Exemptions)
	}
	if state.Hosted && len(config.Forwarding) > 0 {
		return errors.New("the config has forwarding, but the classifier is inside a program of your own, " +
			"which does its own")
	}
	for name := range config.Treatments {
		if _, known := state.ClassID(name); !known && name != model.UnknownName && !slices.Contains(b.Classes(), name) {
			return fmt.Errorf("the config has an action for the class %q, which neither the bundle nor the device has",
				name)
		}
	}
	if checker, ok := d.(device.ConfigChecker); ok {
		return checker.CheckConfig(ctx, *config)
	}
	return nil
}

// locked runs work as the device's only writer. If the lock is lost, whatever
// work had read is stale, so it starts over, once.
func locked(ctx context.Context, d device.Device, work func(device.Session) (*Result, error)) (*Result, error) {
	attempt := func() (*Result, error) {
		session, err := d.Lock(ctx)
		if err != nil {
			return nil, err
		}
		defer session.Unlock()
		return work(session)
	}
	result, err := attempt()
	if lost := err; errors.Is(lost, device.ErrLostLock) {
		if result, err = attempt(); err != nil {
			err = fmt.Errorf("%w; on starting over: %w", lost, err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", d.Name(), err)
	}
	result.Device = d.Name()
	return result, nil
}
