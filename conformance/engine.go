package conformance

import (
	"context"
	"errors"
	"fmt"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
)

// engine executes a bundle's own artifact.
type engine interface {
	// name returns a word for scripts, and a phrase for people.
	name() (word, phrase string)
	slot(traffic.Key) uint32
	// reset empties the flow table.
	reset()
	// trace may mark packets as skipped that the firmware is not meant to parse.
	trace(ctx context.Context, records []traffic.Record, packets []traffic.Packet) ([]ref.Result, error)
	close() error
}

// engines start what runs each target's bundles. None ever stands in for another.
var engines = map[bundle.Target]func(context.Context, *bundle.Bundle, Options) (engine, error){
	bundle.BMv2:   startSwitch,
	bundle.Native: startNative,
	bundle.NP5:    startNP5,
	bundle.XDP:    startKernel,
}

func startEngine(ctx context.Context, b *bundle.Bundle, options Options) (engine, error) {
	start, known := engines[b.Target]
	switch {
	case !known:
		return nil, fmt.Errorf("there is no engine for the target %q", b.Target)
	case options.Switch != "" && options.Device != nil:
		return nil, errors.New("choose a switch to start or a running device, not both")
	case options.Switch != "" && b.Target != bundle.BMv2:
		return nil, fmt.Errorf("the bundle is for %s, and a switch runs bundles for %s", b.Target, bundle.BMv2)
	case options.Device != nil:
		return attach(ctx, b, options, deviceEngine{word: "device", phrase: "the device at " + options.Device.Name(), device: options.Device})
	}
	return start(ctx, b, options)
}

type nativeEngine struct{ *native.Engine }

func startNative(_ context.Context, b *bundle.Bundle, _ Options) (engine, error) {
	e, err := native.New(b)
	return nativeEngine{e}, err
}

func (e nativeEngine) name() (string, string) {
	return "native", fmt.Sprintf("the native engine (%s)", e.Kernel())
}
func (e nativeEngine) slot(key traffic.Key) uint32 { return e.Slot(key) }
func (e nativeEngine) reset()                      { e.Reset() }
func (e nativeEngine) close() error                { return nil }

func (e nativeEngine) trace(_ context.Context, records []traffic.Record, _ []traffic.Packet) ([]ref.Result, error) {
	return e.Trace(records), nil
}
