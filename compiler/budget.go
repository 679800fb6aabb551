package compiler

import (
	"fmt"
	"sort"
	"strings"
	"sync"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// Budget says why a target cannot hold a program.
type Budget func(*ir.Program) error

// maxCells keeps a bundle's entries within what can be read back.
const maxCells = 1 << 25

func hostBudget(p *ir.Program) error {
	if cells := p.Cells(); cells > maxCells {
		return fmt.Errorf("the tables would hold %d numbers, and the limit is %d", cells, maxCells)
	}
	return nil
}

// overBudget searches for its advice only when it is read, since callers that try several rooms drop it.
type overBudget struct {
	cause  error
	advice func() string
}

func (e *overBudget) Error() string { return e.cause.Error() + "; " + e.advice() }

func (e *overBudget) Unwrap() error { return e.cause }

func firstExcess(p *ir.Program, budgets []Budget) error {
	for _, budget := range budgets {
		if err := budget(p); err != nil {
			return err
		}
	}
	return nil
}

func (c *Compiled) checkBudgets(budgets []Budget) error {
	if err := firstExcess(c.Program, budgets); err != nil {
		return &overBudget{err, sync.OnceValue(func() string { return c.whatFits(budgets) })}
	}
	return nil
}

// whatFits names the most trees, or the widest layers, that the budgets allow.
func (c *Compiled) whatFits(budgets []Budget) string {
	headroom := c.Options.Headroom
	if c.Model.Kind == model.Forest {
		trees := c.most(headroom.Trees, budgets, func(r *Headroom, trees int) { r.Trees = trees })
		if trees == 0 {
			return "use fewer leaves, classes or statistics, or reserve less"
		}
		return fmt.Sprintf("at most %d trees of %d leaves and depth %d fit, not %d: "+
			"use fewer or smaller trees, or reserve less", trees, headroom.Leaves, headroom.Depth, headroom.Trees)
	}
	hidden := len(c.Model.Layers) - 1
	narrow := func(r *Headroom, units int) {
		for layer := range hidden {
			*r.units(layer) = min(*r.units(layer), units)
		}
	}
	units := c.most(model.MaxUnits, budgets, narrow)
	if units == 0 {
		return "use fewer layers, classes, inputs or bins, or reserve less"
	}
	narrow(&headroom, units)
	var widths []string
	for layer := range hidden {
		widths = append(widths, fmt.Sprint(*headroom.units(layer)))
	}
	return fmt.Sprintf("at most %s hidden units fit: use fewer units or inputs, or reserve less",
		strings.Join(widths, " + "))
}

// most returns the greatest size below tooLarge at which the program fits, or 0.
// A program follows from the headroom alone, so the model need not shrink with it.
func (c *Compiled) most(tooLarge int, budgets []Budget, resize func(r *Headroom, size int)) int {
	return sort.Search(tooLarge-1, func(i int) bool {
		b := newBuilder(c.Model, c.Options)
		resize(&b.Options.Headroom, i+1)
		return b.lower() != nil || firstExcess(b.Program, budgets) != nil
	})
}
