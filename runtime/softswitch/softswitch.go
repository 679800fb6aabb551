// Package softswitch is a P4 switch that runs inside a Go program, in place of
// BMv2's simple_switch_grpc.
//
// It executes the same JSON, from any compiler, and serves P4Runtime and BMv2's
// gRPC data plane with the same answers and error codes. A program that needs a
// feature which it lacks is refused when it is pushed, with the feature's name.
package softswitch

import (
	"context"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// Options configure a Switch. The zero value is device 0, in plaintext, on a free loopback port.
type Options device.ServerOptions

// A Switch is a running switch.
type Switch struct{ device.Server }

// Start returns a switch that is listening, and has no pipeline yet.
func Start(options Options) (*Switch, error) {
	server, err := bmv2.Embedded.Start(context.Background(), device.ServerOptions(options))
	if err != nil {
		return nil, err
	}
	return &Switch{server}, nil
}
