package model

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Limits of a network.
const (
	MaxUnits  = 256 // of a hidden layer
	MaxLayers = 8   // with the output layer
)

// Layer is a fully connected layer.
type Layer struct {
	Activation Activation  `json:"activation"`
	Bias       []float64   `json:"bias"`
	Weights    [][]float64 `json:"weights"` // a row per input
}

// Activation is the function that follows a layer's sums. None ever falls.
type Activation string

// The activations.
const (
	Identity Activation = "identity" // of the output layer
	Tanh     Activation = "tanh"
	Sigmoid  Activation = "sigmoid"
	ReLU     Activation = "relu"
	Sign     Activation = "sign" // -1 or +1; zero counts as positive
)

var hiddenActivations = []Activation{Tanh, Sigmoid, ReLU, Sign}

// Apply returns the activation of one sum.
func (a Activation) Apply(x float64) float64 {
	switch a {
	case Tanh:
		return math.Tanh(x)
	case Sigmoid:
		return 1 / (1 + math.Exp(-x))
	case ReLU:
		return max(0, x)
	case Sign:
		if x < 0 {
			return -1
		}
		return 1
	}
	return x
}

func (m *Model) validateNetwork() error {
	if len(m.Layers) == 0 || len(m.Layers) > MaxLayers || len(m.Trees) > 0 {
		return fmt.Errorf("%d layers and %d trees; a network has 1 to %d layers, and no trees", len(m.Layers), len(m.Trees), MaxLayers)
	}
	inputs := m.Inputs()
	for i, layer := range m.Layers {
		var err error
		switch units, isOutput := len(layer.Bias), i == len(m.Layers)-1; {
		case isOutput && layer.Activation != Identity:
			err = fmt.Errorf("the output activation is %q; it must be %s", layer.Activation, Identity)
		case isOutput && units != m.Outputs():
			err = fmt.Errorf("%d outputs, where the classes need %d", units, m.Outputs())
		case !isOutput && !slices.Contains(hiddenActivations, layer.Activation):
			err = fmt.Errorf("the activation is %q; it must be one of %v", layer.Activation, hiddenActivations)
		case units < 1 || units > MaxUnits:
			err = fmt.Errorf("%d hidden units; there must be 1 to %d", units, MaxUnits)
		default:
			err = layer.validate(inputs)
		}
		if err != nil {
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
