package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
)

type tcpTrainFlags struct {
	options            tcptrainer.Options
	output, checkpoint string
	trials             int
}

func tcpTrainCommand(c *console) *cobra.Command {
	f := tcpTrainFlags{options: tcptrainer.DefaultOptions()}
	cmd := &cobra.Command{
		Use:   "train RUNS... -o MODEL",
		Short: "Train a graph network on simulated runs",
		Long: `Train one model of round-trip time, rate and queue use. Some runs are held out,
and the epoch that predicts them best is kept. With --checkpoint, the same command
resumes an interrupted training.`,
		Example: "  wiresum tcp train runs --checkpoint training.json -o tcp-model.json",
		Args:    arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if s := &f.options.Shape; !s.LinearInput && !cmd.Flags().Changed("hidden-size") {
				s.Hidden = max(s.Hidden, len(s.Features()))
			}
			if err := f.options.Validate(); err != nil {
				return err
			}
			if f.trials < 0 {
				return errors.New("--search must not be negative")
			}
			// A resumed training keeps its opening. What is wrong with the checkpoint shows when it resumes.
			if opening, err := tcptrainer.OpeningOf(f.checkpoint); err == nil && !cmd.Flags().Changed("opening") {
				f.options.Shape.Opening = opening
			}
			examples, err := tcptrainer.ReadExamples(cmd.Context(), args, f.options.Shape, c.progress("analyzing"))
			if err != nil {
				return err
			}
			r, err := f.train(cmd.Context(), c, examples)
			if errors.Is(err, context.Canceled) && f.checkpoint != "" {
				return errors.New("interrupted; the same command resumes")
			} else if err != nil {
				return err
			}
			return report(c, r, r.print)
		},
	}
	f.register(cmd.Flags())
	require(cmd, "output")
	return cmd
}

func (f *tcpTrainFlags) register(flags *pflag.FlagSet) {
	o, s := &f.options, &f.options.Shape
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "write the model to this `file`")
	flags.StringVar(&f.checkpoint, "checkpoint", "", "save each epoch to this `file`, and resume from it if it exists")
	flags.IntVar(&f.trials, "search", 0, "first try `N` choices of cell, size, steps, rate and decay, and train the best")
	flags.IntVar((*int)(&s.Representation), "representation", int(s.Representation), "of a network as a graph: 1, 2 or 3")
	flags.StringVar((*string)(&s.Cell), "cell", string(s.Cell), "gru, lstm or residual")
	flags.IntVar(&s.Opening, "opening", s.Opening,
		"`packets` that each prediction simulates; 0 for the shortest opening")
	flags.IntVar(&s.Hidden, "hidden-size", s.Hidden, "width of a node's state")
	flags.IntVar(&s.Steps, "unroll", s.Steps, "rounds of messages in each layer")
	flags.IntVar(&s.Layers, "layers", s.Layers, "cells with weights of their own")
	flags.BoolVar(&s.LinearInput, "linear-layer-input", s.LinearInput, "put a layer before the cells")
	flags.BoolVar(&s.Bounded, "last-layer-sigmoid", s.Bounded, "bound the corrections")
	flags.Float64Var(&s.Dropout, "dropout", s.Dropout, "`share` dropped after the input and readout layers")
	flags.Float64Var(&s.CellDropout, "dropout-cell", s.CellDropout, "`share` dropped after each layer of cells")
	flags.IntVar(&o.Epochs, "epochs", o.Epochs, "passes over the runs")
	flags.IntVar(&o.BatchSize, "batch-size", o.BatchSize, "topologies in a batch")
	flags.Float64Var(&o.LearningRate, "learning-rate", o.LearningRate, "of Adam, at its highest")
	flags.Float64Var(&o.RateFactor, "lr-scheduler-factor", o.RateFactor, "`share` of the learning rate that is left at the end")
	flags.Float64Var(&o.WeightDecay, "weight-decay", o.WeightDecay, "decoupled from the gradient")
	flags.Float64Var(&o.Clip, "gradient-clipping", o.Clip, "the longest gradient; 0 for no limit")
	flags.Float64Var(&o.Split, "train-test-split", o.Split, "`share` of the runs to train on")
	flags.StringVar((*string)(&o.Loss), "loss", string(o.Loss), "mae, mse or huber")
	flags.Uint64Var(&o.Seed, "seed", o.Seed, "the random seed")
}

type tcpTrainReport struct {
	Model             string             `json:"model"`
	Runs              int                `json:"runs"`
	Options           tcptrainer.Options `json:"options"`
	Trials            []tcptrainer.Trial `json:"trials,omitempty"`
	tcptrainer.Errors                    // on the runs held out
	Baseline          tcptrainer.Errors  `json:"baseline"`
}

func (f *tcpTrainFlags) train(ctx context.Context, c *console, examples []tcptrainer.Example) (r *tcpTrainReport, err error) {
	r = &tcpTrainReport{Model: f.output, Runs: len(examples)}
	r.Options, err = tcptrainer.Search(ctx, examples, f.options, f.trials, func(trial tcptrainer.Trial) {
		r.Trials = append(r.Trials, trial)
		fmt.Fprintf(c.log, "trial %d of %d, %s: %s\n", len(r.Trials), f.trials, searchedFlags(trial.Options), describeErrors(trial.Errors))
	})
	if err != nil {
		return nil, err
	}
	training, err := tcptrainer.NewTraining(examples, r.Options)
	if err != nil {
		return nil, err
	}
	if err := training.Run(ctx, f.checkpoint, func(errs tcptrainer.Errors) {
		fmt.Fprintf(c.log, "epoch %d of %d: %s\n", training.Epoch, r.Options.Epochs, describeErrors(errs))
	}); err != nil {
		return nil, err
	}
	m, errs := training.Model()
	r.Errors, r.Baseline = errs, training.Baseline()
	return r, save(ctx, m, f.output)
}

func searchedFlags(o tcptrainer.Options) string {
	return fmt.Sprintf("--cell %s --hidden-size %d --unroll %d --learning-rate %g --weight-decay %g",
		o.Shape.Cell, o.Shape.Hidden, o.Shape.Steps, o.LearningRate, o.WeightDecay)
}

func describeErrors(e tcptrainer.Errors) string {
	return fmt.Sprintf("RTT %s, rate %s, queue use %.2f points", percent(e.RTT), percent(e.Rate), 100*e.Use)
}

func (r *tcpTrainReport) print(w io.Writer) {
	fmt.Fprintf(w, "Trained with %s. Wrote %s.\n\n", searchedFlags(r.Options), r.Model)
	fmt.Fprint(w, "mean error on the runs held out"+tcpErrorColumns)
	printTCPErrors(w, "model", r.Errors, 2)
	printTCPErrors(w, "without the graph network", r.Baseline, 2)
}
