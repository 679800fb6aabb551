package ggnn

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/dataflow"
)

// Model is a trained network.
type Model struct {
	Shape   Shape            `json:"shape"`
	Range   Range            `json:"range"`             // of the networks that it was trained on
	Spreads []Spread         `json:"spreads,omitempty"` // by Metric
	Weights dataflow.Weights `json:"weights"`
}

// Predict returns the model's prediction, in float64. It may be called concurrently.
func (m *Model) Predict(a *Analysis) Prediction {
	g := a.Graph(m.Shape)
	return g.Correct(m.Shape.Program().Run(m.Weights, g.Inputs))
}

// check reports the first thing that is wrong with a model.
func (m *Model) check() error {
	if err := m.Shape.Validate(); err != nil {
		return err
	}
	return cmp.Or(m.checkSpreads(), m.Shape.Program().Check(m.Weights))
}

var format = jsonfile.Format[Model]{
	Header:   jsonfile.Header{Format: "wiresum tcp model", Version: 2},
	Validate: (*Model).check,
	File: func(h jsonfile.Header, m *Model) any {
		if m.Shape.Opening == 0 && m.Spreads == nil {
			h.Version = 1 // so that a stored model's bundle stays the same bytes
		}
		return &file{h, m}
	},
}

type file struct {
	jsonfile.Header
	*Model
}

//go:embed embedded.json
var embedded []byte

// Embedded returns the model that comes with wiresum.
func Embedded() (*Model, error) { return Decode("the embedded model", embedded) }

// Load reads and validates a model file.
func Load(path string) (*Model, error) { return jsonfile.Load(path, Decode) }

// Decode is Load for a file in memory. The name appears in errors.
func Decode(name string, data []byte) (*Model, error) { return format.Decode(name, data) }

// Encode returns the model's file. The same model gives the same bytes.
func (m *Model) Encode() ([]byte, error) { return format.Encode(m) }

// Save writes the model's file, atomically.
func (m *Model) Save(path string) error { return format.Save(path, m) }

// Range is the least and the most of each quantity in some networks.
type Range map[string][2]float64

// Include widens the range to hold a network, as far as its flows use it.
func (r Range) Include(a *Analysis) {
	see := func(name string, value float64) {
		seen, ok := r[name]
		if !ok {
			seen = [2]float64{value, value}
		}
		r[name] = [2]float64{min(seen[0], value), max(seen[1], value)}
	}
	n := a.Network
	see("duration (s)", n.Duration)
	for _, port := range a.Queues {
		p := n.Ports[port]
		see("bandwidth (Mbit/s)", p.Bandwidth)
		see("delay (ms)", p.Delay)
		see("queue size (kB)", p.QueueSize)
		see("loss", p.Loss)
		see("flows through a queue", a.ports[port].flows)
	}
	for _, f := range n.Flows {
		see("hops of a route", float64(len(f.Path)))
		see("start (s)", f.Start)
		see("time that a flow stops early (s)", n.Duration-f.Stop)
		see("data limit (bytes)", float64(f.Bytes))
		see("use of NewReno", indicator(f.Algorithm == NewReno))
	}
}

// Outside describes each way in which other leaves the range.
func (r Range) Outside(other Range) (ways []string) {
	for _, name := range slices.Sorted(maps.Keys(other)) {
		known, found := r[name], other[name]
		value := found[1]
		if found[0] < known[0] {
			value = found[0]
		} else if found[1] <= known[1] {
			continue
		}
		trained := fmt.Sprintf("%.12g to %.12g", known[0], known[1])
		if known[0] == known[1] {
			trained = fmt.Sprintf("only %.12g", known[0])
		}
		ways = append(ways, fmt.Sprintf("%s is %.12g, and the model was trained on %s", name, value, trained))
	}
	return ways
}
