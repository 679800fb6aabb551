// Package packetsim is the built-in simulator.
package packetsim

import (
	"context"
	"errors"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

// Simulate runs the network to its end.
func Simulate(context.Context, *network.Network) (network.Outcome, error) {
	return network.Outcome{}, errors.ErrUnsupported
}
