package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/probe"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/traffic"
)

// engine executes a bundle's own firmware: in this process, or on a device.
type engine struct {
	*device.Instance
	owned []io.Closer // what was started for this verification, in order

	// Of a device.
	session device.Session
	state   *device.State
	prober  *probe.Prober
}

// startEngine readies what runs a bundle. No target ever stands in for another.
func startEngine(ctx context.Context, b *bundle.Bundle, options Options) (*engine, error) {
	e := new(engine)
	err := e.open(ctx, b, options)
	if err == nil && e.Device != nil {
		err = e.attach(ctx, b, options)
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *engine) open(ctx context.Context, b *bundle.Bundle, options Options) error {
	target, err := targets.Find(b.Target, targets.Tools{Switch: options.Switch})
	switch {
	case err != nil:
		return err
	case options.Switch != "" && options.Device != nil:
		return errors.New("choose a switch to start or a running device, not both")
	case options.Device != nil:
		e.Instance = &device.Instance{Name: "device", Detail: "the device at " + options.Device.Name(), Device: options.Device}
		return nil
	}
	if e.Instance, err = target.Open(ctx, b); err != nil {
		return err
	}
	if e.Server != nil {
		e.owned = append(e.owned, e.Server)
		if e.Device, err = p4rt.Dial(e.Server.Addr(), p4rt.Options{}); err != nil {
			return err
		}
	}
	if e.Device != nil {
		e.owned = append(e.owned, e.Device)
	}
	return nil
}

// attach deploys the bundle where that is allowed, and locks the device.
func (e *engine) attach(ctx context.Context, b *bundle.Bundle, options Options) error {
	if _, err := e.Device.State(ctx); errors.Is(err, device.ErrNoProgram) || options.Replace {
		if _, err := rollout.Deploy(ctx, e.Device, b, rollout.Options{Replace: options.Replace}); err != nil {
			return err
		}
	}
	if err := e.findModel(ctx, b, options); err != nil {
		return fmt.Errorf("%s: %w", e.Device.Name(), err)
	}
	return nil
}

func (e *engine) findModel(ctx context.Context, b *bundle.Bundle, options Options) (err error) {
	const advice = "deploy the bundle first, or let --replace do that"
	if e.session, err = e.Device.Lock(ctx); err != nil {
		return err
	}
	if e.state, err = e.Device.State(ctx); errors.Is(err, device.ErrForeignProgram) {
		return fmt.Errorf("%w; %s", err, advice)
	} else if err != nil {
		return err
	}
	if !e.state.Holds(b) {
		return fmt.Errorf("its live model is not the bundle's; %s", advice)
	}
	if options.Exact {
		if same, err := e.Device.Runs(ctx, b); err != nil {
			return err
		} else if !same {
			return fmt.Errorf("it runs the bundle's model in another pipeline; %s", advice)
		}
	}
	e.prober = probe.New(e.Device, e.session, e.state, b, e.state.Live)
	return nil
}

func (e *engine) slot(key traffic.Key) uint32 {
	if e.Engine != nil {
		return e.Engine.Slot(key)
	}
	return e.prober.Slot(key)
}

// reset empties the flow table.
func (e *engine) reset() {
	if e.Engine != nil {
		e.Engine.Reset()
	} else {
		e.prober.Reset()
	}
}

// trace leaves the packets as the firmware is meant to parse them.
func (e *engine) trace(ctx context.Context, records []traffic.Record, packets []traffic.Packet) ([]ref.Result, error) {
	if e.Engine != nil {
		return e.Engine.Trace(records), nil
	}
	return e.prober.Trace(ctx, records, packets)
}

func (e *engine) close() (err error) {
	if e.session != nil {
		e.session.Unlock()
	}
	for _, owned := range slices.Backward(e.owned) {
		err = errors.Join(err, owned.Close())
	}
	return err
}
