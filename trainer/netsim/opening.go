package netsim

import (
	"github.com/wiresum/wiresum/model/opening"
	"github.com/wiresum/wiresum/trainer/netsim/internal/packetsim"
)

// Opening simulates the first moments of a topology, from which a prediction goes on.
func (t *Topology) Opening() (*opening.State, error) {
	n, err := t.resolve()
	if err != nil {
		return nil, err
	}
	return packetsim.Open(n), nil
}
