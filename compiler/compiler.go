// Package compiler quantizes a model and lowers it to the IR. It knows no target.
package compiler

import (
	"cmp"
	"fmt"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// Lowering is a way to express a network in the IR.
type Lowering string

// The lowerings.
const (
	// Fused packs the accumulators into lanes and decides by table. No weight
	// or threshold is in the program, so a retrained model changes rows alone.
	Fused Lowering = "fused"
	// Paper is the method of Pant et al.: a counter per neuron, a branch on
	// each weight's sign, and the output layer and its margin in the code.
	Paper Lowering = "paper"
)

// Options are the choices of a compilation. The zero Options are the defaults.
type Options struct {
	Lowering Lowering `json:"lowering"`
	Format   Format   `json:"format"`
	// NoRescale makes a weight that does not fit the format an error.
	NoRescale bool `json:"no_rescale,omitempty"`
	// Room makes the program large enough for later, larger models.
	Room Room `json:"room"`
}

// Compiled is a model as a program and its tables' rows.
type Compiled struct {
	Model    *model.Model
	Options  Options // with the defaults filled in
	Layers   []QuantizedLayer
	Rescales []Rescale
	Program  *ir.Program
	Contents ir.Contents
}

// Compile compiles a model. The same input gives the same result.
func Compile(m *model.Model, options Options) (*Compiled, error) {
	c := &Compiled{Model: m, Options: options}
	for _, pass := range []func() error{
		m.Validate,
		c.completeOptions,
		c.quantize,
		c.lower,
		c.check,
	} {
		if err := pass(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Compiled) completeOptions() error {
	o := &c.Options
	o.Lowering, o.Format = cmp.Or(o.Lowering, Fused), cmp.Or(o.Format, DefaultFormat)
	o.Room = o.Room.atLeast(roomOf(c.Model))
	switch {
	case o.Lowering != Fused && o.Lowering != Paper:
		return fmt.Errorf("there is no lowering %q; choose %s or %s", o.Lowering, Fused, Paper)
	case o.Room.Units > model.MaxUnits || o.Room.Classes > model.MaxClasses:
		return fmt.Errorf("room for %d units and %d classes is over the limits of %d and %d", o.Room.Units, o.Room.Classes, model.MaxUnits, model.MaxClasses)
	}
	return o.Format.validate()
}

// check catches the compiler's own faults: no model should fail it.
func (c *Compiled) check() error {
	err := c.Program.Check()
	if err == nil {
		err = c.Program.CheckContents(c.Contents)
	}
	if err != nil {
		return fmt.Errorf("internal error, please report it: %w", err)
	}
	return nil
}
