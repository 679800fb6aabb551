package main

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/mlp"
)

// extensible opens the model that --from names, and returns nil without that flag.
func extensible(cmd *cobra.Command, name string) (*model.Model, error) {
	if !cmd.Flags().Changed("from") {
		return nil, nil
	}
	for flag := range strings.FieldsSeq("kind preset ports hidden window threshold features leave-out") {
		if cmd.Flags().Changed(flag) {
			return nil, fmt.Errorf("--%s does not go with --from, which keeps the model as it is made", flag)
		}
	}
	m, err := wiresum.LoadClassifier(name)
	if err != nil {
		return nil, err
	}
	if err := mlp.Extensible(m); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return m, nil
}

func extend(
	ctx context.Context, old *model.Model, data *traffic.Dataset, network mlp.Options, study accuracy.Options,
) (*accuracy.Study, *accuracy.Extension, error) {
	added, err := mlp.Added(old, data)
	if err != nil {
		return nil, nil, err
	}
	trainer := func(ctx context.Context, data *traffic.Dataset, progress func(done, total int)) (*model.Model, error) {
		own := network
		own.Progress = progress
		return mlp.Extend(ctx, old, data, own)
	}
	return accuracy.Extend(ctx, old, added, data, trainer, study)
}

func printExtension(w io.Writer, e *accuracy.Extension) {
	var all accuracy.Movement
	var untried []string
	var table strings.Builder
	for _, m := range e.Old {
		all.Flows, all.Before, all.After = all.Flows+m.Flows, all.Before+m.Before, all.After+m.After
		if m.Flows == 0 {
			untried = append(untried, m.Name)
		} else if m.Before != m.After || len(m.LostTo) > 0 {
			fmt.Fprintf(&table, "%s\t%d\t%d\t%d\t%s\n", m.Name, m.Flows, m.Before, m.After, counts(m.LostTo))
		}
	}
	share := func(part, whole int) string { return percent(float64(part) / float64(whole)) }
	if all.Flows > 0 {
		fmt.Fprintf(w, "\nOld classes: %s of %d flows in the data and the background were right, and %s are now.\n",
			share(all.Before, all.Flows), all.Flows, share(all.After, all.Flows))
	}
	if table.Len() > 0 {
		fmt.Fprint(w, "\nclass\tflows\tright before\tright now\tlost to\n", &table)
	}
	if len(untried) > 0 {
		fmt.Fprintf(w, "\nThere were no flows to try of %s; run \"wiresum diff\" on a capture that has some.\n",
			strings.Join(untried, ", "))
	}
	if f := e.UnseenBefore; f.Flows > 0 {
		fmt.Fprintf(w, "\nThe old model gave a class to %s of the foreign traffic below.\n", share(f.Accepted, f.Flows))
	}
}
