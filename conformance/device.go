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
	"github.com/wiresum/wiresum/runtime/probe"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/traffic"
)

// deviceEngine probes a live device.
type deviceEngine struct {
	word, phrase string
	device       device.Device
	owned        []io.Closer // what was started for this verification, in order

	session device.Session
	state   *device.State
	prober  *probe.Prober
}

// attach deploys the bundle where that is allowed, and readies e to probe it.
// If it fails, it closes what e owns.
func attach(ctx context.Context, b *bundle.Bundle, options Options, e deviceEngine) (*deviceEngine, error) {
	if err := e.attach(ctx, b, options); err != nil {
		return nil, errors.Join(err, e.close())
	}
	return &e, nil
}

func (e *deviceEngine) attach(ctx context.Context, b *bundle.Bundle, options Options) (err error) {
	if _, err = e.device.State(ctx); errors.Is(err, device.ErrNoProgram) || options.Replace {
		if _, err := rollout.Deploy(ctx, e.device, b, rollout.Options{Replace: options.Replace}); err != nil {
			return err
		}
	}
	if err := e.findModel(ctx, b, options); err != nil {
		return fmt.Errorf("%s: %w", e.device.Name(), err)
	}
	return nil
}

func (e *deviceEngine) findModel(ctx context.Context, b *bundle.Bundle, options Options) (err error) {
	const advice = "deploy the bundle first, or let --replace do that"
	if e.session, err = e.device.Lock(ctx); err != nil {
		return err
	}
	if e.state, err = e.device.State(ctx); errors.Is(err, device.ErrForeignProgram) {
		return fmt.Errorf("%w; %s", err, advice)
	} else if err != nil {
		return err
	}
	if !e.state.Holds(b) {
		return fmt.Errorf("its live model is not the bundle's; %s", advice)
	}
	if options.Exact {
		if same, err := e.device.Runs(ctx, b); err != nil {
			return err
		} else if !same {
			return fmt.Errorf("it runs the bundle's model in another pipeline; %s", advice)
		}
	}
	e.prober = probe.New(e.device, e.session, e.state, b, e.state.Live)
	return nil
}

func (e *deviceEngine) name() (string, string)      { return e.word, e.phrase }
func (e *deviceEngine) slot(key traffic.Key) uint32 { return e.prober.Slot(key) }
func (e *deviceEngine) reset()                      { e.prober.Reset() }

func (e *deviceEngine) trace(ctx context.Context, records []traffic.Record, packets []traffic.Packet) ([]ref.Result, error) {
	return e.prober.Trace(ctx, records, packets)
}

func (e *deviceEngine) close() (err error) {
	if e.session != nil {
		e.session.Unlock()
	}
	for _, owned := range slices.Backward(e.owned) {
		err = errors.Join(err, owned.Close())
	}
	return err
}
