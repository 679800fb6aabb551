package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/featurecsv"
	"github.com/wiresum/wiresum/traffic"
)

// labelsFlag is a file of labels and how to read it, if flows are not labelled by their folders.
type labelsFlag struct {
	path string
	traffic.LabelOptions
}

func (l *labelsFlag) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&l.path, "labels", "", "label flows by the 5-tuples in this CSV or Zeek `file`, not by folder")
	flags.StringVar(&l.LabelColumn, "label-column", "", "with --labels, take the classes from the column of this `name`")
	flags.StringVar(&l.Rest, "rest", "", "with --labels, give this `class` to the flows that no row labels")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if l.path == "" && l.LabelOptions != (traffic.LabelOptions{}) {
			return errors.New("--label-column and --rest need --labels")
		}
		return nil
	}
}

// find lists the captures under paths, with their labels.
func (l labelsFlag) find(c *console, paths ...string) (*traffic.Corpus, error) {
	corpus, err := wiresum.FindCaptures(c.warn, l.path, l.LabelOptions, paths...)
	if err == nil {
		corpus.Progress = c.progress("reading")
	}
	return corpus, err
}

func (l labelsFlag) isTable(paths []string) bool {
	return l.path == "" && len(paths) == 1 && featurecsv.IsTable(paths[0])
}

// dataset reads labelled captures for the declared window, or the declared columns of a table.
func (l labelsFlag) dataset(ctx context.Context, c *console, d *model.Declaration, paths ...string) (*traffic.Dataset, error) {
	if l.isTable(paths) {
		return interruptible(ctx, func() (*traffic.Dataset, error) { return featurecsv.Read(paths[0], d) })
	}
	corpus, err := l.find(c, paths...)
	if err != nil {
		return nil, err
	}
	return interruptible(ctx, func() (*traffic.Dataset, error) { return corpus.Dataset(accuracy.Steps(d.Window)) })
}

func printRepairs(w io.Writer, r traffic.Repairs) {
	names := []string{"duplicates left out", "merged by offload", "split into segments", "SYNs reordered", "times moved"}
	for i, n := range []int{r.Duplicates, r.Merged, r.Segments, r.Reordered, r.Retimed} {
		if n > 0 {
			fmt.Fprintf(w, "%s\t%d\n", names[i], n)
		}
	}
}
