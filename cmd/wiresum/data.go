package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/internal/featurecsv"
	"github.com/wiresum/wiresum/traffic"
)

// labelsFlag is the path of a table of labels, if flows are not labelled by their folders.
type labelsFlag string

func (l *labelsFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar((*string)(l), "labels", "", "label flows by the 5-tuples in this CSV `file`, instead of by their folders")
}

// find lists the captures under paths, with their labels.
func (l labelsFlag) find(c *console, paths ...string) (*traffic.Corpus, error) {
	if i := slices.IndexFunc(paths, featurecsv.IsTable); i >= 0 {
		return nil, fmt.Errorf("%s is a table, and here captures are needed", paths[i])
	}
	corpus, err := traffic.Find(c.warn, paths...)
	if err != nil || l == "" {
		return corpus, err
	}
	return corpus, corpus.ReadLabels(string(l))
}
