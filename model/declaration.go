package model

import (
	"errors"
	"fmt"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/traffic"
)

// Declaration says what a model's inputs mean, for one that is trained elsewhere.
type Declaration struct {
	Classes []string `json:"classes,omitempty"` // in the order of the outputs, if they are known
	Window  int      `json:"window"`

	// The inputs are one or the other.
	Features   traffic.Features   `json:"features,omitempty"`
	Statistics traffic.Statistics `json:"statistics,omitempty"`
}

// StandardDeclaration declares the standard statistics over the default window.
func StandardDeclaration() *Declaration {
	return &Declaration{Window: DefaultWindow, Statistics: traffic.StandardStatistics()}
}

// Declaration returns the model's own.
func (m *Model) Declaration() *Declaration {
	return &Declaration{m.Classes, m.Window, m.Features, m.Statistics}
}

// Inputs returns each input as a statistic: a cell of a feature is a count.
func (d *Declaration) Inputs() traffic.Statistics {
	return append(d.Features.Counts(), d.Statistics...)
}

// Validate checks that firmware can compute the inputs. It leaves the classes
// to the model that has them.
func (d *Declaration) Validate() error {
	if d.Window < 1 || d.Window > MaxWindow {
		return fmt.Errorf("the window is %d packets; it must be 1 to %d", d.Window, MaxWindow)
	}
	if len(d.Features) == 0 && len(d.Statistics) == 0 {
		return errors.New("there are neither features nor statistics")
	}
	return (&Model{Features: d.Features, Statistics: d.Statistics}).validateInputs()
}

var declarationFormat = jsonfile.Format[Declaration]{
	Header:   jsonfile.Header{Format: "wiresum feature declaration", Version: 2},
	Validate: (*Declaration).Validate,
	File:     func(h jsonfile.Header, d *Declaration) any { return &declarationFile{Header: h, Declaration: d} },
}

type declarationFile struct {
	jsonfile.Header
	*Declaration
	Checksum string `json:"checksum,omitempty"` // see SaveDerived
}

// LoadDeclaration reads and validates a declaration's file.
func LoadDeclaration(path string) (*Declaration, error) {
	return jsonfile.Load(path, declarationFormat.Decode)
}

// Save writes the declaration's file, atomically.
func (d *Declaration) Save(path string) error { return declarationFormat.Save(path, d) }
