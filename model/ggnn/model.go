package ggnn

import (
	_ "embed"

	"github.com/wiresum/wiresum/internal/atomicfile"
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

// Validate reports the first thing that is wrong with a model.
func (m *Model) Validate() error {
	if err := m.Shape.Validate(); err != nil {
		return err
	}
	return m.Shape.Program().Check(m.Weights)
}

var header = jsonfile.Header{Format: "wiresum tcp model", Version: 1}

type file struct {
	jsonfile.Header
	Model
}

//go:embed embedded.json
var embedded []byte

// Embedded returns the model that comes with wiresum.
func Embedded() (*Model, error) { return Decode("the embedded model", embedded) }

// Load reads and validates a model file.
func Load(path string) (*Model, error) {
	data, err := jsonfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}

// IsFile tells whether a file claims to be a model of this package.
func IsFile(path string) bool { return header.Names(path) }

// Decode is Load for a file in memory. The name appears in errors.
func Decode(name string, data []byte) (*Model, error) {
	var f file
	if err := jsonfile.DecodeValid(header, name, data, &f); err != nil {
		return nil, err
	}
	return &f.Model, nil
}

// Encode returns the model's file. The same model gives the same bytes.
func (m *Model) Encode() ([]byte, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	return jsonfile.Encode(file{header, *m})
}

// Save writes the model's file, atomically.
func (m *Model) Save(path string) error {
	data, err := m.Encode()
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}
