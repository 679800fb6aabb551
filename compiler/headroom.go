package compiler

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/wiresum/wiresum/model"
)

// Headroom is the size of the largest model that fits a program. Where it is less
// than the compiled model needs, it grows.
type Headroom struct {
	Classes int `json:"classes"` // with the score for no class, if the model has one

	Units      int                      `json:"units,omitzero"` // of the first hidden layer
	LaterUnits [model.MaxLayers - 2]int `json:"later_units,omitzero"`

	Trees  int `json:"trees,omitzero"`
	Leaves int `json:"leaves,omitzero"` // of any tree
	Depth  int `json:"depth,omitzero"`
}

func (r *Headroom) units(layer int) *int {
	if layer == 0 {
		return &r.Units
	}
	return &r.LaterUnits[layer-1]
}

// dimension is one number of the headroom, with what a model needs of it.
type dimension struct {
	name          string
	size          *int
	needed, limit int
}

func (r *Headroom) dimensions(m *model.Model) []dimension {
	dimensions := []dimension{{"classes", &r.Classes, m.Outputs(), maxOutputs}}
	for layer := range len(m.Layers) - 1 {
		dimensions = append(dimensions, dimension{"units", r.units(layer), len(m.Layers[layer].Bias), model.MaxUnits})
	}
	if m.Kind != model.Forest {
		return dimensions
	}
	leaves, depth := 2, 1
	for _, tree := range m.Trees {
		leaves, depth = max(leaves, len(tree.Leaves)), max(depth, tree.Depth())
	}
	return append(dimensions,
		dimension{"trees", &r.Trees, len(m.Trees), model.MaxTrees},
		dimension{"leaves", &r.Leaves, leaves, model.MaxLeaves},
		dimension{"depth", &r.Depth, depth, model.MaxDepth})
}

func (r *Headroom) growFor(m *model.Model) error {
	for _, d := range r.dimensions(m) {
		if *d.size = max(*d.size, d.needed); *d.size > d.limit {
			return fmt.Errorf("headroom for %d %s is over the limit of %d", *d.size, d.name, d.limit)
		}
	}
	return nil
}

const maxOutputs = model.MaxClasses + 1

// DefaultHeadroom leaves headroom for two to nine more classes. It goes by eights, so
// that a model with one more class mostly gets the same program by itself.
func DefaultHeadroom(m *model.Model) Headroom {
	return Headroom{Classes: min((m.Outputs()+2+7)&^7, maxOutputs)}
}

// SomeHeadroom asks ParseHeadroom for twice the classes, and half as much again of the rest.
const SomeHeadroom = "some"

// ParseHeadroom reads a list such as "units=48,classes=8", or SomeHeadroom, for a valid
// model. A forest has trees, leaves and depth. The empty text is no headroom.
func ParseHeadroom(text string, m *model.Model) (Headroom, error) {
	var headroom Headroom
	dimensions := headroom.dimensions(m)
	for _, d := range dimensions {
		if *d.size = d.needed; text == SomeHeadroom && d.name == "classes" {
			*d.size = min(2*d.needed, d.limit)
		} else if text == SomeHeadroom {
			*d.size = min((3*d.needed+1)/2, d.limit)
		}
	}
	if text == SomeHeadroom {
		return headroom, nil
	}
	for pair := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == ' ' }) {
		if err := reserve(dimensions, pair); err != nil {
			return headroom, err
		}
	}
	return headroom, nil
}

func reserve(dimensions []dimension, pair string) error {
	name, number, _ := strings.Cut(pair, "=")
	size, err := strconv.Atoi(number)
	var have []string
	known := false
	for _, d := range dimensions {
		have = append(have, fmt.Sprintf("%s=%d", d.name, d.needed))
		if d.name == name && size >= d.needed {
			*d.size, known = size, true
		}
	}
	if err != nil || !known {
		return fmt.Errorf("cannot reserve %q; the model has %s, and headroom is at least that",
			pair, strings.Join(have, ","))
	}
	return nil
}
