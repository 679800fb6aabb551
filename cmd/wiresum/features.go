package main

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/featurecsv"
	"github.com/wiresum/wiresum/traffic"
)

type featuresFlags struct {
	output                  string
	model, preset, features string
	window                  int
	labels                  labelsFlag
	table                   featurecsv.Options
}

func featuresCommand(c *console) *cobra.Command {
	var f featuresFlags
	cmd := &cobra.Command{
		Use:   "features DATA... -o CSV",
		Short: "Write the features of each flow, as the firmware computes them",
		Long: `Write a row per flow with exactly the inputs that the firmware computes, and its
label in the column "class". Beside flows.csv goes flows.features.json, the
declaration that "import --features" takes for a model trained on the table.
DATA may also be captures without labels.`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			d, err := f.declaration()
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("window") {
				d.Window = f.window
			}
			if err := d.Validate(); err != nil {
				return err
			}
			corpus, err := f.labels.find(c, args...)
			if err != nil {
				return err
			}
			r := featuresReport{Path: f.output, Declaration: featurecsv.DeclarationPath(f.output)}
			if err := atomicfile.Stream(f.output, func(w io.Writer) (err error) {
				if r.Summary, err = featurecsv.Write(readingContext(cmd.Context(), args), w, corpus, d, f.table); err != nil {
					return err
				}
				if r.Flows == 0 {
					return errors.New("there is no TCP or UDP flow; `wiresum flows` says what was skipped")
				}
				if len(r.Classes) > 0 {
					d.Classes = r.Classes
				}
				return d.Save(r.Declaration)
			}); err != nil {
				return err
			}
			return report(c, r, func(w io.Writer) {
				fmt.Fprintf(w, "Wrote %d rows of %d features to %s, and their declaration to %s.\n", r.Rows, r.Inputs, r.Path, r.Declaration)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.output, "output", "o", "", "write the table to this `file`")
	flags.StringVar(&f.preset, "preset", "standard", "standard for counts, sums and sizes, payload for those and 16 bytes, or paper for 50 size bins")
	flags.StringVar(&f.model, "model", "", "write the inputs of the model in this `file`")
	flags.StringVar(&f.features, "features", "", "write the inputs that this `file` declares")
	flags.IntVar(&f.window, "window", model.DefaultWindow, "cover this many `packets` of a flow")
	flags.BoolVar(&f.table.Keys, "keys", false, "begin each row with its capture, flow, packet and 5-tuple")
	flags.BoolVar(&f.table.Prefixes, "prefixes", false, "write a row for each packet in the window, with --keys")
	f.labels.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("preset", "model", "features")
	cmd.MarkFlagsMutuallyExclusive("window", "model")
	require(cmd, "output")
	return cmd
}

func (f *featuresFlags) declaration() (*model.Declaration, error) {
	switch {
	case f.model != "":
		m, err := wiresum.LoadClassifier(f.model)
		if err != nil {
			return nil, err
		}
		return m.Declaration(), nil
	case f.features != "":
		return model.LoadDeclaration(f.features)
	case f.preset == "paper":
		return &model.Declaration{Window: model.DefaultWindow, Features: traffic.PaperFeatures()}, nil
	case f.preset == "payload":
		return &model.Declaration{Window: model.DefaultWindow, Statistics: traffic.PayloadStatistics()}, nil
	case f.preset != "standard":
		return nil, fmt.Errorf("there is no preset %q; choose standard, payload or paper", f.preset)
	}
	return model.StandardDeclaration(), nil
}

type featuresReport struct {
	Path        string `json:"table"`
	Declaration string `json:"declaration"`
	featurecsv.Summary
}
