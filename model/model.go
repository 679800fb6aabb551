// Package model defines the classifier's model file and its float reference:
// the model exactly as it was trained.
package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/wiresum/wiresum/traffic"
)

// Limits of a model.
const (
	MaxClasses   = 64
	MaxUnits     = 64 // of a hidden layer
	MaxWindow    = 1024
	MaxNameBytes = 128 // of a class
)

// DefaultWindow is the usual number of packets on which a verdict is recomputed.
const DefaultWindow = 32

// Kind is a family of models.
type Kind string

// MLP is a network whose input is the event counts of a flow so far.
const MLP Kind = "mlp"

// Model is a flow classifier.
type Model struct {
	Kind     Kind             `json:"kind"`
	Classes  []string         `json:"classes"`
	Window   int              `json:"window"` // the verdict is kept after this many packets
	Features traffic.Features `json:"features"`
	Decision Decision         `json:"decision"`
	Layers   []Layer          `json:"layers"` // hidden, then output
}

// Layer is a fully connected layer.
type Layer struct {
	Activation Activation  `json:"activation"`
	Bias       []float64   `json:"bias"`
	Weights    [][]float64 `json:"weights"` // a row per input
}

// Activation is the function that follows a layer's sums.
type Activation string

// The activations.
const (
	Identity Activation = "identity" // of the output layer
	Tanh     Activation = "tanh"
	Sign     Activation = "sign" // -1 or +1; zero counts as positive
)

// Apply returns the activation of one sum.
func (a Activation) Apply(x float64) float64 {
	switch a {
	case Tanh:
		return math.Tanh(x)
	case Sign:
		if x < 0 {
			return -1
		}
		return 1
	}
	return x
}

// Validate checks that the model is whole and within the limits.
func (m *Model) Validate() error {
	if m.Kind != MLP {
		return fmt.Errorf("there is no model kind %q", m.Kind)
	}
	if m.Window < 1 || m.Window > MaxWindow {
		return fmt.Errorf("the window is %d packets; it must be 1 to %d", m.Window, MaxWindow)
	}
	if err := errors.Join(ValidateClasses(m.Classes), m.Features.Validate(), m.Decision.validate()); err != nil {
		return err
	}
	return m.validateLayers()
}

// ValidateClasses checks that a model can have these class names.
func ValidateClasses(classes []string) error {
	switch {
	case len(classes) == 1:
		return fmt.Errorf("%q is the only class; a classifier needs at least two", classes[0])
	case len(classes) == 0 || len(classes) > MaxClasses:
		return fmt.Errorf("%d classes; there must be 2 to %d", len(classes), MaxClasses)
	}
	for i, name := range classes {
		switch {
		case name == "" || len(name) > MaxNameBytes:
			return fmt.Errorf("class %d: a name must have 1 to %d bytes", i+1, MaxNameBytes)
		case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
			return fmt.Errorf("class %q: a name must be printable UTF-8", name)
		case name == UnknownName:
			return fmt.Errorf("a class cannot be called %q, which is the verdict for no class; rename it, say to \"other\"", name)
		case slices.Contains(classes[:i], name):
			return fmt.Errorf("class %q appears twice", name)
		}
	}
	return nil
}

func (m *Model) validateLayers() error {
	if len(m.Layers) != 2 {
		return fmt.Errorf("%d layers; there must be a hidden and an output layer", len(m.Layers))
	}
	hidden, output := m.Layers[0], m.Layers[1]
	switch units := len(hidden.Bias); {
	case units < 1 || units > MaxUnits:
		return fmt.Errorf("%d hidden units; there must be 1 to %d", units, MaxUnits)
	case hidden.Activation != Tanh && hidden.Activation != Sign:
		return fmt.Errorf("the hidden activation is %q; it must be %s or %s", hidden.Activation, Tanh, Sign)
	case output.Activation != Identity:
		return fmt.Errorf("the output activation is %q; it must be %s", output.Activation, Identity)
	case len(output.Bias) != len(m.Classes):
		return fmt.Errorf("%d outputs for %d classes", len(output.Bias), len(m.Classes))
	}
	inputs := m.Features.Inputs()
	for i, layer := range m.Layers {
		if err := layer.validate(inputs); err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
		inputs = len(layer.Bias)
	}
	return nil
}

func (l Layer) validate(inputs int) error {
	if len(l.Weights) != inputs {
		return fmt.Errorf("%d rows of weights for %d inputs", len(l.Weights), inputs)
	}
	if slices.ContainsFunc(l.Bias, notFinite) {
		return errors.New("a bias is not finite")
	}
	for i, row := range l.Weights {
		if len(row) != len(l.Bias) {
			return fmt.Errorf("row %d has %d weights for %d units", i+1, len(row), len(l.Bias))
		}
		if slices.ContainsFunc(row, notFinite) {
			return fmt.Errorf("row %d has a weight that is not finite", i+1)
		}
	}
	return nil
}

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
