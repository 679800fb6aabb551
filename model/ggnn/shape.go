package ggnn

import (
	"fmt"
	"strconv"

	"github.com/wiresum/wiresum/model/dataflow"
)

// Cell is how a node takes in its neighbours' messages.
type Cell string

// The cells. Residual is Bresson and Laurent's residual gated graph convolution.
const (
	GRU      Cell = "gru"
	LSTM     Cell = "lstm"
	Residual Cell = "residual"
)

// Shape is a model without its weights.
type Shape struct {
	Representation Representation `json:"representation"`
	Cell           Cell           `json:"cell"`
	Hidden         int            `json:"hidden"`       // the width of a node's state
	Steps          int            `json:"steps"`        // rounds of messages in each layer
	Layers         int            `json:"layers"`       // cells with weights of their own
	LinearInput    bool           `json:"linear_input"` // or else the features, padded, are the first state
	Bounded        bool           `json:"bounded"`      // outputs pass through tanh
	Dropout        float64        `json:"dropout"`      // in training, around the cells
	CellDropout    float64        `json:"cell_dropout"` // and between them
	// Opening is the packets to simulate before the fluid takes over. 0 is the
	// short opening of version 1, whose models also lack the features that describe it.
	Opening int `json:"opening_packets,omitempty"`
}

// Limits of a shape.
const (
	maxHidden  = 512
	maxSteps   = 64
	maxLayers  = 8
	maxOpening = 100_000_000
)

// Validate reports the first thing that is wrong with a shape.
func (s Shape) Validate() error {
	switch {
	case s.Representation < Interfaces || s.Representation > Devices:
		return fmt.Errorf("there is no representation %d: choose 1, 2 or 3", s.Representation)
	case s.Cell != GRU && s.Cell != LSTM && s.Cell != Residual:
		return fmt.Errorf("there is no cell %q: choose %s, %s or %s", s.Cell, GRU, LSTM, Residual)
	case s.Hidden < 1 || s.Hidden > maxHidden || s.Steps < 1 || s.Steps > maxSteps || s.Layers < 1 || s.Layers > maxLayers:
		return fmt.Errorf("the hidden size must be from 1 to %d, the steps from 1 to %d, and the layers from 1 to %d", maxHidden, maxSteps, maxLayers)
	case s.Opening < 0 || s.Opening > maxOpening:
		return fmt.Errorf("the opening must be from 0 to %d packets", maxOpening)
	case !s.LinearInput && s.Hidden < s.featureCount():
		return fmt.Errorf("without a linear input layer, the hidden size must hold all %d features", s.featureCount())
	case !(s.Dropout >= 0 && s.Dropout < 1 && s.CellDropout >= 0 && s.CellDropout < 1):
		return fmt.Errorf("dropouts of %v and %v; each must be from 0 to below 1", s.Dropout, s.CellDropout)
	}
	return nil
}

// Program returns the operations of a valid shape. It takes a Graph's inputs,
// and has an output for each Metric, with a row for each node.
func (s Shape) Program() *dataflow.Program {
	p := new(dataflow.Program)
	state := p.Input(0, s.featureCount())
	if s.LinearInput {
		state = p.Dropout(s.Dropout, p.Dense(dataflow.Layer{Name: "input", Columns: s.Hidden, Activation: dataflow.LeakyReLU}, state))
	} else {
		state = p.Pad("input", state, s.Hidden)
	}
	first := state
	for layer := range s.Layers {
		state = p.Dropout(s.CellDropout, s.passMessages(p, "layer"+strconv.Itoa(layer+1), state))
	}
	state = p.Dropout(s.Dropout, p.Dense(dataflow.Layer{Name: "readout", Columns: s.Hidden, Activation: dataflow.LeakyReLU}, state, first))
	output := func(name string) dataflow.Value {
		layer := dataflow.Layer{Name: name, Columns: 1, Quiet: true} // so training starts from the baseline
		if s.Bounded {
			layer.Activation = dataflow.Tanh
		}
		return p.Dense(layer, state)
	}
	use := output("use")
	p.Outputs = []dataflow.Value{RTT: p.Add(dataflow.Linear, output("rtt"), p.Gather(delaysInput, use)), Rate: output("rate"), Use: use}
	return p
}

func (s Shape) passMessages(p *dataflow.Program, name string, state dataflow.Value) dataflow.Value {
	memory := state
	for range s.Steps {
		switch s.Cell {
		case GRU:
			state = p.GRU(name, p.Gather(edgesInput, state), state)
		case LSTM:
			state, memory = p.LSTM(name, p.Gather(edgesInput, state), state, memory)
		case Residual:
			state = s.residual(p, name, state)
		}
	}
	return state
}

// residual gates each edge by the states at both its ends.
func (s Shape) residual(p *dataflow.Program, name string, state dataflow.Value) dataflow.Value {
	linear := func(part string) dataflow.Value {
		return p.Dense(dataflow.Layer{Name: name + "." + part, Columns: s.Hidden}, state)
	}
	gates := p.Add(dataflow.Sigmoid, p.Gather(targetsInput, linear("key")), p.Gather(sourcesInput, linear("query")))
	heard := p.Gather(sumsInput, p.Mul(gates, p.Gather(sourcesInput, linear("value"))))
	return p.Add(dataflow.Linear, state, p.Add(dataflow.Tanh, linear("self"), heard))
}
