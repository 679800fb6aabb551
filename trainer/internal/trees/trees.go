// Package trees learns random forests of CART trees from rows of numbers. The
// same data and options give the same trees.
package trees

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model"
)

// Tree is a model.Tree whose thresholds need not be whole numbers.
type Tree = model.TreeOf[float64]

type node = model.NodeOf[float64]

// Forest is one or more trees whose votes are added.
type Forest []Tree

// Data is labelled rows: at least one, all of one length, and finite.
type Data struct {
	Rows    [][]float64
	Labels  []int // of each row, from 0
	Classes int
	// Groups, if set, numbers the rows' sources, such as flows, from 0 without
	// gaps. A tree is grown on all of a group's rows or on none.
	Groups []int
}

// Options are the size of a forest and the randomness in it.
type Options struct {
	Trees  int // at least one
	Depth  int // 0 for no limit
	Leaves int // of each tree; 0 for no limit
	// Inputs is how many inputs, drawn at random, each node chooses from. Those
	// that are constant there do not count. 0 is the square root of all.
	Inputs int
	// Balance scales each class's votes, until rows that a tree never saw are
	// given the class about as often as they have it.
	Balance bool
	Seed    uint64

	// Progress, if set, is called after every tree.
	Progress func(done, total int)
}

// Train grows each tree on a bootstrap sample, as Breiman does. Without
// Balance, the forest's scores are probabilities.
func Train(ctx context.Context, data Data, options Options) (Forest, error) {
	if data.Groups == nil {
		for row := range data.Rows {
			data.Groups = append(data.Groups, row)
		}
	}
	g, unseen := newGrower(data, options), newOutOfBag(data)
	var forest Forest
	for len(forest) < options.Trees {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		in, out := g.bootstrap()
		tree := g.grow(in)
		if options.Balance {
			unseen.vote(tree, out)
		}
		recount(tree, data)
		if forest = append(forest, tree); options.Progress != nil {
			options.Progress(len(forest), options.Trees)
		}
	}
	weights := unseen.balance()
	floats.Scale(1/float64(len(forest)), weights)
	for _, tree := range forest {
		for _, votes := range tree.Leaves {
			floats.Mul(votes, weights)
		}
	}
	return forest, nil
}

// bootstrap draws groups with replacement, and weighs rows by how often theirs came up.
func (g *grower) bootstrap() (in, out []int) {
	draws := make([]int, slices.Max(g.data.Groups)+1)
	for range draws {
		draws[g.random.IntN(len(draws))]++
	}
	for row, group := range g.data.Groups {
		if g.weights[row] = draws[group]; draws[group] > 0 {
			in = append(in, row)
		} else {
			out = append(out, row)
		}
	}
	return in, out
}

// recount sets a tree's votes from all rows. Those that it was grown without
// show which leaves are less pure than they seemed.
func recount(tree Tree, data Data) {
	for _, votes := range tree.Leaves {
		clear(votes)
	}
	for i, row := range data.Rows {
		tree.Leaves[tree.Leaf(row)][data.Labels[i]]++
	}
	for _, votes := range tree.Leaves {
		floats.Scale(1/floats.Sum(votes), votes)
	}
}

// outOfBag holds each row's votes from the trees that were grown without it.
type outOfBag struct {
	data  Data
	votes [][]float64 // nil for a row that has none
}

func newOutOfBag(data Data) *outOfBag { return &outOfBag{data, make([][]float64, len(data.Rows))} }

func (o *outOfBag) vote(tree Tree, rows []int) {
	for _, row := range rows {
		if o.votes[row] == nil {
			o.votes[row] = make([]float64, o.data.Classes)
		}
		floats.Add(o.votes[row], tree.Leaves[tree.Leaf(o.data.Rows[row])])
	}
}

// balance returns a weight for each class, and uses up the votes. A class of
// near copies gets all the votes for its own rows and stray ones for others,
// while a varied class wins narrowly, so plain votes favour the first.
//
// The weights are the likeliest if a class's chance is in proportion to a power
// of its weighted votes. Iterative scaling finds them.
func (o *outOfBag) balance() []float64 {
	const (
		power      = 3
		strayVote  = 1e-3 // keeps every class possible
		rounds     = 30
		mostWeight = 2.0 // a class of one group is never right out of bag, and would grow without end
	)
	for _, votes := range o.votes {
		for class, vote := range votes {
			votes[class] = math.Pow(vote+strayVote, power)
		}
	}
	odds, mostOdds := slices.Repeat([]float64{1}, o.data.Classes), math.Pow(mostWeight, power)
	for range rounds {
		rows, given := make([]float64, len(odds)), make([]float64, len(odds))
		for row, votes := range o.votes {
			if votes != nil {
				rows[o.data.Labels[row]]++
				floats.AddScaled(given, 1/floats.Dot(votes, odds), votes)
			}
		}
		for class := range odds {
			if rows[class] > 0 {
				odds[class] = min(max(rows[class]/given[class], 1/mostOdds), mostOdds)
			}
		}
	}
	for class := range odds {
		odds[class] = math.Pow(odds[class], 1.0/power)
	}
	return odds
}
