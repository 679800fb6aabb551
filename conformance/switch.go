package conformance

import (
	"context"
	"errors"
	"io"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// switchEngine is a switch of our own, whose ordinary ports we can use too.
type switchEngine struct {
	*deviceEngine
	dataplane string
}

func startSwitch(ctx context.Context, b *bundle.Bundle, options Options) (engine, error) {
	e := deviceEngine{word: string(bmv2.Embedded), phrase: "the embedded switch"}
	if options.Switch == bmv2.Real {
		e = deviceEngine{word: string(bmv2.Real), phrase: "BMv2 (simple_switch_grpc)"}
	}
	started, err := options.Switch.Start(ctx, device.ServerOptions{})
	if err != nil {
		return nil, err
	}
	return attachServer(ctx, b, options, e, started)
}

// attachServer is attach for a server that was started for this verification.
func attachServer(ctx context.Context, b *bundle.Bundle, options Options, e deviceEngine, started device.Server) (engine, error) {
	client, err := p4rt.Dial(started.Addr(), p4rt.Options{})
	if err != nil {
		return nil, errors.Join(err, started.Close())
	}
	e.device, e.owned = client, []io.Closer{started, client}
	attached, err := attach(ctx, b, options, e)
	return &switchEngine{attached, started.DataplaneAddr()}, err
}
