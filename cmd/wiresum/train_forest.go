package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/forest"
	"github.com/wiresum/wiresum/trainer/mlp"
)

func forestFlags(cmd *cobra.Command, options *forest.Options) {
	flags := cmd.Flags()
	flags.IntVar(&options.Trees, "trees", 0, "a forest's `number` of trees (default 32)")
	flags.IntVar(&options.Depth, "depth", 0, "the most `tests` on the way to a leaf (default 16)")
	flags.IntVar(&options.Leaves, "leaves", 0, "the largest `number` of leaves in a tree (default 128)")
}

// chooseTrainer checks the flags of a kind of model. Those that both kinds
// have are in the network's options.
func chooseTrainer(cmd *cobra.Command, kind model.Kind, network mlp.Options, trees forest.Options) (accuracy.Trainer, error) {
	only(cmd, model.MLP, "preset", "hidden", "steps", "ports")
	only(cmd, model.Forest, "trees", "depth", "leaves")
	switch kind {
	case model.MLP:
		return mlpTrainer(network), cmp.Or(checkKind(cmd, kind), network.Validate())
	case model.Forest:
		trees.Window, trees.Seed = network.Window, network.Seed
		if network.Threshold != nil {
			trees.Threshold = *network.Threshold
		}
		return forestTrainer(trees), cmp.Or(checkKind(cmd, kind), trees.Validate())
	}
	return nil, fmt.Errorf("there is no model kind %q; choose %s or %s", kind, model.MLP, model.Forest)
}

func forestTrainer(options forest.Options) accuracy.Trainer {
	return func(ctx context.Context, data *traffic.Dataset, progress func(done, total int)) (*model.Model, error) {
		own := options
		own.Progress = progress
		return forest.Train(ctx, data, own)
	}
}
