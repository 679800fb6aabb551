package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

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
			declare, err := f.declarer(c, d, r.Declaration)
			if err != nil {
				return err
			}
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
				return declare(r.Declaration)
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

// declarer returns what saves the declaration beside the table. The user did
// not ask for that file, so one that they have edited is never replaced.
func (f *featuresFlags) declarer(c *console, d *model.Declaration, path string) (func(path string) error, error) {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || model.IsDerived(path) {
		return d.SaveDerived, nil
	} else if err != nil {
		return nil, err
	}
	if named, err := os.Stat(f.features); err == nil && os.SameFile(named, old) {
		return d.Save, nil // it stays the user's own
	}
	if own, err := model.LoadDeclaration(path); err == nil && own.SameInputs(d) {
		return func(string) error {
			if len(d.Classes) > 0 && !slices.Equal(own.Classes, d.Classes) {
				c.warn(fmt.Sprintf("%s was edited, and is kept; the table's classes are %q", path, d.Classes))
			}
			return nil
		}, nil
	}
	return nil, fmt.Errorf("will not replace %s, which was edited or is not from this release's `features`; "+
		"use it with --features, move it away, or choose another -o", path)
}

type featuresReport struct {
	Path        string `json:"table"`
	Declaration string `json:"declaration"`
	featurecsv.Summary
}
