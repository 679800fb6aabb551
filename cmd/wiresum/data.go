package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/featurecsv"
	"github.com/wiresum/wiresum/traffic"
)

// labelsFlag is the path of a table of labels, if flows are not labelled by their folders.
type labelsFlag string

func (l *labelsFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(l), "labels", "", "label flows by the 5-tuples in this CSV `file`, instead of by their folders")
}

// find lists the captures under paths, with their labels.
func (l labelsFlag) find(c *console, paths ...string) (*traffic.Corpus, error) {
	return wiresum.FindCaptures(c.warn, string(l), paths...)
}

// dataset reads labelled captures for the declared window, or the declared columns of a table.
func (l labelsFlag) dataset(ctx context.Context, c *console, d *model.Declaration, paths ...string) (*traffic.Dataset, error) {
	if l == "" && len(paths) == 1 && featurecsv.IsTable(paths[0]) {
		return interruptible(ctx, func() (*traffic.Dataset, error) { return featurecsv.Read(paths[0], d) })
	}
	corpus, err := l.find(c, paths...)
	if err != nil {
		return nil, err
	}
	return interruptible(ctx, func() (*traffic.Dataset, error) { return corpus.Dataset(accuracy.Steps(d.Window)) })
}
