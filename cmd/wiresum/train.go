package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/featurecsv"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/forest"
	"github.com/wiresum/wiresum/trainer/mlp"
)

func trainCommand(c *console) *cobra.Command {
	var (
		output, kind string
		features     string
		from         string
		labels       labelsFlag
		classes      []string
		threshold    float64
		network      mlp.Options
		trees        forest.Options
		study        accuracy.Options
	)
	cmd := &cobra.Command{
		Use:   "train DATA... -o MODEL",
		Short: "Train a classifier on a folder of captures per class",
		Long: `Train a classifier on all of DATA, and estimate its accuracy by training again
with a part held out: once with random flows, and once with whole captures,
which is the harder and more honest test. Scores are of the quantized model,
and the verdict "unknown" counts as wrong. DATA may also be mixed captures with
--labels, or a labelled CSV of features.

With --from, add the new classes of DATA to a model of the default preset,
without the data that it was trained on. It keeps its shape, so "compile --like"
and "update" take it. Flows of its own classes teach what the new ones are not.`,
		Example: `  wiresum train captures -o model.json
  wiresum train unknown.pcap --labels labels.csv --from protocols -o model.json`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range []string{"hidden", "window", "steps", "trees", "leaves", "depth"} {
				if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "0" { // which the trainers take for the default
					return fmt.Errorf("--%s must be at least 1", name)
				}
			}
			if cmd.Flags().Changed("threshold") {
				network.Threshold = &threshold
			}
			old, err := extensible(cmd, from)
			if err != nil {
				return err
			}
			inputs, err := trainingInputs(c, args[0], features, model.Kind(kind))
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("window") {
				inputs.Window = network.Window
			} else if old != nil {
				inputs.Window = old.Window
			}
			network.Window, trees.Statistics = inputs.Window, inputs.Inputs()
			trainer, err := chooseTrainer(cmd, model.Kind(kind), network, trees)
			if err != nil {
				return err
			}
			data, err := labels.dataset(cmd.Context(), c, inputs, args...)
			if err == nil && classes != nil {
				err = data.Keep(classes)
			}
			if err != nil {
				return err
			} else if len(data.Classes) > model.MaxClasses {
				return fmt.Errorf("%d classes, and a model has at most %d; choose some with --classes", len(data.Classes), model.MaxClasses)
			}
			warnOfCut(c, model.Kind(kind) == model.MLP && network.Preset == mlp.Default, data.CutFlows(), len(data.Samples))
			study.Seed, study.Warn, study.Progress = network.Seed, c.warn, c.progress("training")
			var result *accuracy.Study
			var extension *accuracy.Extension
			if old == nil {
				result, err = accuracy.Train(cmd.Context(), data, trainer, study)
			} else {
				result, extension, err = extend(cmd.Context(), old, data, network, study)
			}
			if err != nil {
				return err
			}
			if err := save(cmd.Context(), result.Model, output); err != nil {
				return err
			}
			trained := newTrainReport(output, data, study.Folds, result)
			trained.Extension = extension
			return report(c, trained, trained.print)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write the model to this `file`")
	flags.StringVar(&from, "from", "", "add the classes to this `MODEL`, such as protocols")
	flags.StringVar(&kind, "kind", string(model.MLP), "the kind of model: mlp or forest")
	flags.StringVar((*string)(&network.Preset), "preset", string(mlp.Default), "default; sizes, which reads no payload; or paper for 50 size bins, tanh and softmax")
	flags.BoolVar(&network.Ports, "ports", false, "let the model see the lower port of a flow")
	flags.StringSliceVar(&classes, "classes", nil, "learn only these `classes`, and take the others for foreign traffic")
	flags.IntVar(&network.Hidden, "hidden", 0, "hidden `units`, up to 64 (default 32; 64 for over 24 classes; 8 for the paper's preset)")
	flags.IntVar(&network.Window, "window", model.DefaultWindow, "settle a flow's verdict after this many `packets` at most")
	flags.Float64Var(&threshold, "threshold", 0, "the lead in score that a class needs (default 0.25; 0 for a forest); for the paper's preset, a probability (default 0.1)")
	flags.IntVar(&network.Steps, "steps", 0, "steps of gradient descent (default 1500, and 60 more a class for the default preset)")
	flags.IntVar(&study.Folds, "folds", 0, "cross-validate with `K` folds, instead of holding out one quarter")
	flags.BoolVar(&study.LeaveOut, "leave-out", false, "also train without each class, and count its flows that are accepted")
	flags.Uint64Var(&network.Seed, "seed", 0, "seed of the training and of the splits")
	flags.StringVar(&features, "features", "", "the `file` that declares a table's columns, or a forest's statistics")
	labels.register(cmd)
	forestFlags(cmd, &trees)
	require(cmd, "output")
	return cmd
}

// trainingInputs returns the declaration that --features names, or that goes with a table.
func trainingInputs(c *console, data, features string, kind model.Kind) (*model.Declaration, error) {
	switch isTable := featurecsv.IsTable(data); {
	case features == "" && isTable:
		return featurecsv.Declared(data, c.warn)
	case features == "":
		return model.StandardDeclaration(), nil
	case !isTable && kind != model.Forest:
		return nil, errors.New("on captures, --features needs --kind forest; a network has the features of its preset")
	}
	return model.LoadDeclaration(features)
}

func mlpTrainer(options mlp.Options) accuracy.Trainer {
	return func(ctx context.Context, data *traffic.Dataset, progress func(done, total int)) (*model.Model, error) {
		own := options
		own.Progress = progress
		return mlp.Train(ctx, data, own)
	}
}

type trainReport struct {
	Path     string   `json:"model"`
	Classes  []string `json:"classes"`
	Captures int      `json:"captures"`
	Flows    int      `json:"flows"`
	Folds    int      `json:"folds"`
	MacroF1  *float64 `json:"macro_f1"` // by flow
	*accuracy.Study
	Extension *accuracy.Extension `json:"extension,omitempty"`
}

func newTrainReport(path string, data *traffic.Dataset, folds int, study *accuracy.Study) trainReport {
	r := trainReport{
		Path: path, Classes: study.Model.Classes, Captures: len(data.Captures), Flows: len(data.Samples),
		Folds: folds, Study: study,
	}
	if study.ByFlow != nil {
		r.MacroF1 = &study.ByFlow.MacroF1
	}
	return r
}

func (r trainReport) print(w io.Writer) {
	source := fmt.Sprintf("%d captures", r.Captures)
	if r.Captures == 0 {
		source = "a table"
	}
	if e := r.Extension; e != nil {
		fmt.Fprintf(w, "Added %s to a model of %d classes, from %d flows. Wrote %s.\n",
			strings.Join(e.Added, ", "), len(e.Old), r.Flows, r.Path)
	} else {
		fmt.Fprintf(w, "Trained on %d flows of %d classes, from %s. Wrote %s.\n",
			r.Flows, len(r.Classes), source, r.Path)
	}
	method := "one quarter"
	if r.Folds > 0 {
		method = fmt.Sprintf("%d folds", r.Folds)
	}
	for _, split := range []struct {
		unit   string
		scores *accuracy.Report
	}{{"flows", r.ByFlow}, {"captures", r.ByCapture}} {
		if split.scores == nil {
			fmt.Fprintf(w, "\nNo %s were held out: no class has two.\n", split.unit)
			continue
		}
		fmt.Fprintf(w, "\nWith %s held out (%s):\n\n", split.unit, method)
		printAccuracy(w, split.scores)
	}
	if r.Extension != nil {
		printExtension(w, r.Extension)
	}
	printUnseen(w, r.Unseen)
	printForeign(w, r.LeftOut)
}
