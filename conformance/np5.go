package conformance

import (
	"context"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/np5"
)

// startNP5 runs the bundle's image, once it is known to be that of its source.
func startNP5(ctx context.Context, b *bundle.Bundle, options Options) (engine, error) {
	if err := np5.CheckSource(b); err != nil {
		return nil, err
	}
	started, err := np5.Start(ctx, device.ServerOptions{})
	if err != nil {
		return nil, err
	}
	return attachServer(ctx, b, options, deviceEngine{word: "np5-simulator", phrase: "wiresum's model of the NP-5"}, started)
}
