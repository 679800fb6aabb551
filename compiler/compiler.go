// Package compiler quantizes a model and lowers it to the IR. It knows no target.
//
// A layer multiplies inputs by weights, but its inputs take few values. So the compiler works out
// each product in advance, as a row of a table, and leaves firmware to look rows up and add them.
//
// Compile runs in passes. Lowering decides the shape of the program: events.go for a first layer
// over features, signnetwork.go for one hidden layer of signs, network.go for deeper networks, and
// forest.go for trees. The shape is held against the budgets before any table is filled, so that a
// model that is too large is refused quickly. Filling then rounds the weights into rows.
//
// The shape depends on the model's sizes and on the format, never on the weights. Lanes are as wide as
// the worst weights could need, so a retrained model is only other rows for the same program.
// bound.go proves how far those rows can stray from the float model.
package compiler

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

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

// Tanh is what firmware has in place of tanh.
type Tanh string

// The stand-ins.
const (
	TanhAsSign  Tanh = "sign"  // no lookup, and far from tanh unless the sums are large
	TanhAsTable Tanh = "table" // two lookups per unit, and close
)

// Options are the choices of a compilation. The zero Options are the defaults.
type Options struct {
	Lowering Lowering `json:"lowering"`
	Format   Format   `json:"format"`
	// Tanh is by default a table, unless the model or the lowering is the paper's.
	Tanh Tanh `json:"tanh,omitempty"`
	// NoRescale makes a weight that does not fit the format an error.
	NoRescale bool `json:"no_rescale,omitempty"`
	// Headroom makes the program large enough for later, larger models.
	Headroom Headroom `json:"room"`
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

// Compile compiles a model. The same input gives the same result. A model that
// is over a budget is refused before any table is built.
func Compile(m *model.Model, options Options, budgets ...Budget) (*Compiled, error) {
	b := newBuilder(m, options)
	c := b.Compiled
	for _, pass := range []func() error{
		m.Validate,
		c.completeOptions,
		b.lower,
		func() error { return c.checkBudgets(append(budgets, hostBudget)) },
		b.fillTables,
		c.check,
	} {
		if err := pass(); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func newBuilder(m *model.Model, options Options) *builder {
	return &builder{Compiled: &Compiled{
		Model: m, Options: options, Layers: make([]QuantizedLayer, max(1, len(m.Layers))),
		Program: &ir.Program{Window: m.Window}, Contents: ir.Contents{},
	}}
}

func (c *Compiled) completeOptions() error {
	o := &c.Options
	o.Lowering, o.Format = cmp.Or(o.Lowering, Fused), cmp.Or(o.Format, DefaultFormat)
	hasTanh := slices.ContainsFunc(c.Model.Layers, func(l model.Layer) bool { return l.Activation == model.Tanh })
	if o.Tanh == "" && hasTanh {
		if o.Tanh = TanhAsTable; c.Model.SignForTanh || o.Lowering == Paper {
			o.Tanh = TanhAsSign
		}
	}
	switch {
	case o.Lowering != Fused && o.Lowering != Paper:
		return fmt.Errorf("there is no lowering %q; choose %s or %s", o.Lowering, Fused, Paper)
	case o.Tanh != "" && o.Tanh != TanhAsSign && o.Tanh != TanhAsTable:
		return fmt.Errorf("tanh cannot be a %q; choose %s or %s", o.Tanh, TanhAsSign, TanhAsTable)
	}
	return errors.Join(o.Headroom.growFor(c.Model), o.Format.validate())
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
