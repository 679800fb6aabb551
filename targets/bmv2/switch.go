package bmv2

import (
	"context"
	"errors"
	"fmt"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2/internal/simpleswitch"
	"github.com/wiresum/wiresum/targets/bmv2/internal/v1model"
)

// Switch is an implementation of the P4 switch.
type Switch string

// The switches.
const (
	Embedded Switch = "embedded" // wiresum's own, in this process; the default
	Real     Switch = "bmv2"     // simple_switch_grpc, from PATH
)

// Start runs a switch until it is closed. If the real one is not installed, the error matches exec.ErrNotFound.
func (s Switch) Start(ctx context.Context, options device.ServerOptions) (device.Server, error) {
	switch s {
	case Embedded, "":
		return p4rtserver.Start(v1model.Load, p4rtserver.Options(options))
	case Real:
		if options.TLS != nil {
			return nil, errors.New("BMv2 takes its certificates from files")
		}
		return simpleswitch.Start(ctx, options)
	}
	return nil, fmt.Errorf("there is no switch %q; choose %s or %s", s, Embedded, Real)
}
