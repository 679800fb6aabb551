package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/simpleswitch"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/softswitch"
)

// Switch is an implementation of the P4 switch.
type Switch string

// The switches.
const (
	Embedded Switch = "embedded" // wiresum's own, in this process; the default
	BMv2     Switch = "bmv2"     // simple_switch_grpc, from PATH
)

type server interface {
	Addr() string
	DataplaneAddr() string
	io.Closer
}

// switchEngine is a switch of our own, whose ordinary ports we can use too.
type switchEngine struct {
	*deviceEngine
	dataplane string
}

func startSwitch(ctx context.Context, b *bundle.Bundle, options Options) (engine, error) {
	var started server
	var e deviceEngine
	var err error
	switch options.Switch {
	case Embedded, "":
		e = deviceEngine{word: string(Embedded), phrase: "the embedded switch"}
		started, err = softswitch.Start(softswitch.Options{})
	case BMv2:
		e = deviceEngine{word: string(BMv2), phrase: "BMv2 (" + simpleswitch.Program + ")"}
		started, err = simpleswitch.Start(ctx, simpleswitch.Options{})
	default:
		err = fmt.Errorf("there is no switch %q; choose %s or %s", options.Switch, Embedded, BMv2)
	}
	if err != nil {
		return nil, err
	}
	return attachServer(ctx, b, options, e, started)
}

// attachServer is attach for a server that was started for this verification.
func attachServer(ctx context.Context, b *bundle.Bundle, options Options, e deviceEngine, started server) (engine, error) {
	client, err := p4rt.Dial(started.Addr(), p4rt.Options{})
	if err != nil {
		return nil, errors.Join(err, started.Close())
	}
	e.device, e.owned = client, []io.Closer{started, client}
	attached, err := attach(ctx, b, options, e)
	return &switchEngine{attached, started.DataplaneAddr()}, err
}
