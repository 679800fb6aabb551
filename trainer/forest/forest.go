// Package forest trains a random forest on statistics of a flow so far.
package forest

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/trees"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

// Options are the choices of a training. The zero Options are the defaults.
type Options struct {
	Trees  int
	Depth  int // at most
	Leaves int // of a tree, at most
	Window int // packets
	// Threshold is the lead that a class needs. All trees together have about one vote.
	Threshold float64
	// Statistics replaces traffic.StandardStatistics. A table brings its own.
	Statistics traffic.Statistics
	Seed       uint64

	// Progress, if set, is called after every tree.
	Progress func(done, total int)
}

const (
	defaultTrees  = 32
	defaultDepth  = 16
	defaultLeaves = 128
)

// voteBits is the precision of a tree's vote. The compiler's default format holds it exactly.
const voteBits = 10

// Train fits a model to data, in which every class must have a flow. Flows
// should keep a few windows of steps, so that training can also start in their
// middle. The same data and options give the same model on any number of cores.
func Train(ctx context.Context, data *traffic.Dataset, options Options) (*model.Model, error) {
	if data.Columns != nil {
		options.Statistics = data.Columns
	}
	m, err := options.blankModel(data.Classes)
	if err != nil {
		return nil, err
	}
	if err := views.Check(data); err != nil {
		return nil, err
	}
	grown, err := trees.Train(ctx, examples(m, data, options.Seed), options.growth())
	if err != nil {
		return nil, err
	}
	m.Trees = make([]model.Tree, len(grown))
	for i, tree := range grown {
		m.Trees[i] = store(tree, math.Ldexp(1, -voteBits-bits.Len(uint(len(grown)))))
	}
	return m, nil
}

// Validate finds the mistakes that Train would, before any data is read.
func (o Options) Validate() error {
	_, err := o.blankModel([]string{"a", "b"})
	return err
}

func (o Options) growth() trees.Options {
	return trees.Options{
		Trees: cmp.Or(o.Trees, defaultTrees), Depth: cmp.Or(o.Depth, defaultDepth), Leaves: cmp.Or(o.Leaves, defaultLeaves),
		Balance: true, Seed: o.Seed, Progress: o.Progress,
	}
}

// blankModel returns a valid model, with one tree that votes for nothing.
func (o Options) blankModel(classes []string) (*model.Model, error) {
	switch g := o.growth(); {
	case g.Trees < 1 || g.Trees > model.MaxTrees:
		return nil, fmt.Errorf("%d trees; there must be 1 to %d", g.Trees, model.MaxTrees)
	case g.Depth < 1 || g.Depth > model.MaxDepth:
		return nil, fmt.Errorf("a depth of %d; it must be 1 to %d", g.Depth, model.MaxDepth)
	case g.Leaves < 2 || g.Leaves > model.MaxLeaves:
		return nil, fmt.Errorf("%d leaves; there must be 2 to %d", g.Leaves, model.MaxLeaves)
	}
	m := &model.Model{
		Kind: model.Forest, Classes: slices.Clone(classes), Window: cmp.Or(o.Window, model.DefaultWindow),
		Statistics: slices.Clone(o.Statistics), Decision: model.Decision{Rule: model.Margin, Threshold: o.Threshold},
		Trees: []model.Tree{{Leaves: [][]float64{make([]float64, len(classes))}}},
	}
	if len(m.Statistics) == 0 {
		m.Statistics = traffic.StandardStatistics()
	}
	return m, m.Validate()
}

// store rounds votes to a step, and thresholds down: statistics are whole numbers.
func store(tree trees.Tree, step float64) model.Tree {
	stored := model.Tree{Nodes: make([]model.Node, len(tree.Nodes)), Leaves: tree.Leaves}
	for i, node := range tree.Nodes {
		stored.Nodes[i] = model.Node{Input: node.Input, Threshold: uint32(node.Threshold), Below: node.Below, Above: node.Above}
	}
	for _, votes := range stored.Leaves {
		for class, vote := range votes {
			votes[class] = math.Round(vote/step) * step
		}
	}
	return stored
}
