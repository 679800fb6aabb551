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
	MaxWindow    = 1024
	MaxNameBytes = 128 // of a class
)

// DefaultWindow is the usual number of packets on which a verdict is recomputed.
const DefaultWindow = 32

// Kind is a family of models.
type Kind string

// The kinds.
const (
	// MLP is a network of fully connected layers. With only one, it is a linear model.
	MLP Kind = "mlp"
	// Forest is trees whose votes are added: a single one, a random forest, or boosted ones.
	Forest Kind = "forest"
)

// Model is a flow classifier.
type Model struct {
	Kind    Kind     `json:"kind"`
	Classes []string `json:"classes"`
	Window  int      `json:"window"` // a verdict settles by this packet

	// The inputs are one or the other, over the flow's packets so far.
	Features   traffic.Features   `json:"features,omitempty"`
	Statistics traffic.Statistics `json:"statistics,omitempty"`

	Decision Decision `json:"decision"`
	// SignForTanh lets firmware use the sign in place of tanh, as the paper does.
	SignForTanh bool    `json:"sign_for_tanh,omitempty"`
	Layers      []Layer `json:"layers,omitempty"` // hidden, then output
	Trees       []Tree  `json:"trees,omitempty"`
}

// Inputs returns the number of inputs.
func (m *Model) Inputs() int { return m.Features.Inputs() + len(m.Statistics) }

// Outputs returns the number of scores: one for each class, and perhaps one for none.
func (m *Model) Outputs() int {
	if m.Decision.Reject {
		return len(m.Classes) + 1
	}
	return len(m.Classes)
}

// ReadsPayload reports whether any input is of a payload's bytes.
func (m *Model) ReadsPayload() bool {
	for _, f := range m.Features {
		if slices.ContainsFunc(f.Axes, func(a traffic.Axis) bool { return a.Field.InHead() }) {
			return true
		}
	}
	return slices.ContainsFunc(m.Statistics, func(s traffic.Statistic) bool {
		return slices.ContainsFunc(s.Fields(), traffic.Field.InHead)
	})
}

// Validate checks that the model is whole and within the limits.
func (m *Model) Validate() error {
	if m.Window < 1 || m.Window > MaxWindow {
		return fmt.Errorf("the window is %d packets; it must be 1 to %d", m.Window, MaxWindow)
	}
	if err := errors.Join(ValidateClasses(m.Classes), m.validateInputs(), m.Decision.validate()); err != nil {
		return err
	}
	switch m.Kind {
	case MLP:
		return m.validateNetwork()
	case Forest:
		return m.validateForest()
	}
	return fmt.Errorf("there is no model kind %q", m.Kind)
}

func (m *Model) validateInputs() error {
	switch {
	case len(m.Statistics) == 0:
		return m.Features.Validate()
	case len(m.Features) > 0:
		return errors.New("a model has features or statistics, not both")
	}
	return m.Statistics.Validate()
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

func notFinite(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }
