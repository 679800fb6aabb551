package ggnn

import (
	_ "embed"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/dataflow"
)

// Model is a trained network.
type Model struct {
	Shape   Shape            `json:"shape"`
	Range   Range            `json:"range"` // of the networks that it was trained on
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
	return m.Shape.Program().Check(m.Weights)
}

var format = jsonfile.Format[Model]{
	Header:   jsonfile.Header{Format: "wiresum tcp model", Version: 1},
	Validate: (*Model).check,
	File:     func(h jsonfile.Header, m *Model) any { return &file{h, m} },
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
