package main

import (
	"context"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

type trainedPolicy struct {
	Policy string     `json:"policy"`
	Table  rwnd.Table `json:"table"`
}

func congestionTrainCommand(c *console) *cobra.Command {
	var (
		o             rwndtrain.Options
		windows       []string
		output, sizes string
	)
	cmd := &cobra.Command{
		Use:   "train [SCENARIO...] -o POLICY",
		Short: "Learn a window policy in the built-in simulator",
		Long: `Learn a policy by actor-critic, and the forest that names a port's load. Without
scenarios, each episode draws a network of 20 to 500 Mbit/s, round trips of up
to 10 ms and 2 to 16 senders.

The default windows are the thesis's, for links of 1 Gbit/s. The embedded policy
is that of the second example, which searches for the shortest completion times.`,
		Example: `  wiresum congestion train --windows 4K,8K,16K,32K,64K,256K -o policy.json
  wiresum congestion train deep shallow fat-tree incast uncongested --reward time \
    --windows 4K,8K,16K,32K,64K,256K -o policy.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, text := range windows {
				window, err := rwnd.ParseWindow(text)
				if err != nil {
					return err
				}
				o.Windows = append(o.Windows, window)
			}
			if err := setScenarios(&o, args, sizes); err != nil {
				return err
			}
			if o.Reward == rwndtrain.Time && !cmd.Flags().Changed("episodes") {
				o.Episodes = 40 // since it runs them all for every try
			}
			o.Progress = c.progress("training")
			p, err := rwndtrain.Train(cmd.Context(), o)
			if err != nil {
				return err
			}
			if err := save(cmd.Context(), p, output); err != nil {
				return err
			}
			result := trainedPolicy{output, p.Table()}
			return report(c, result, result.print)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write the policy to this `file`")
	flags.StringSliceVar(&windows, "windows", []string{"4K", "128K", "1M", "8M", "32M"}, "the `SIZES` to choose from, rising")
	flags.StringVar((*string)(&o.Reward), "reward", string(rwndtrain.Share),
		"share, short, paper for the thesis's Algorithm 1, or time to search on completion times")
	flags.IntVar(&o.Episodes, "episodes", 600, "simulated runs to learn from; 40 with --reward time")
	flags.Uint64Var(&o.Seed, "seed", 1, "the random seed")
	flags.StringVar(&sizes, "sizes", "", sizesUsage)
	require(cmd, "output")
	return cmd
}

func setScenarios(o *rwndtrain.Options, names []string, sizes string) error {
	for _, name := range names {
		s, err := openScenario(name, sizes)
		if err != nil {
			return err
		}
		o.Scenarios = append(o.Scenarios, s)
	}
	s, err := openScenario(defaultScenario, sizes)
	if err == nil {
		o.Sizes = s.Sizes
	}
	return err
}

func (t trainedPolicy) print(w io.Writer) {
	fmt.Fprintf(w, "Wrote %s. Its windows on a port with high load:\n\nsent, from\t0", t.Policy)
	for _, edge := range rwnd.SentEdges() {
		fmt.Fprint(w, "\t", rwnd.FormatWindow(uint32(edge)))
	}
	fmt.Fprint(w, "\tleading")
	edges := rwnd.FlowEdges()
	for bin, from := range append([]uint64{1}, edges[:]...) {
		fmt.Fprintf(w, "\nflows, from %d", from)
		for stage := range uint8(rwnd.Stages) {
			fmt.Fprint(w, "\t", rwnd.FormatWindow(t.Table[rwnd.State{Stage: stage, Flows: uint8(bin), Load: rwnd.High}.Row()]))
		}
	}
	fmt.Fprintln(w)
}

func congestionClassifiersCommand(c *console) *cobra.Command {
	var seed uint64
	cmd := &cobra.Command{
		Use:   "classifiers [RECORDING...]",
		Short: "Compare a forest, an MLP and an SVM at naming a port's load",
		Long: `Train each classifier on every other run, and test it on the rest: on the load
of the same interval, which a plain rule defines, and on that of the next one.
A run is one port in a CSV from "run --record" or "lab --engine linux -o".
Without any, 48 are simulated.`,
		Args: arguments(0, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			runs, err := observedRuns(cmd.Context(), args, seed)
			if err != nil {
				return err
			}
			result, err := rwndtrain.Compare(cmd.Context(), runs, seed)
			if err != nil {
				return err
			}
			return report(c, result, func(w io.Writer) {
				loads := result.Loads
				fmt.Fprintf(w, "%d unseen intervals: %d Low, %d Medium, %d High and %d Congested.\n\n\tthis interval\tthe next\ttime\n", result.Intervals, loads[0], loads[1], loads[2], loads[3])
				for _, s := range result.Scores {
					fmt.Fprintf(w, "%s\t%s\t%s\t%.0f ns\n", s.Name, percent(s.Now), percent(s.Next), s.Nanoseconds)
				}
			})
		},
	}
	cmd.Flags().Uint64Var(&seed, "seed", 1, "the random seed")
	return cmd
}

func observedRuns(ctx context.Context, recordings []string, seed uint64) (runs [][]rwndtrain.Observation, err error) {
	for _, path := range recordings {
		ports, err := rwndtrain.ReadRecording(path)
		if err != nil {
			return nil, err
		}
		runs = append(runs, ports...)
	}
	if len(recordings) > 0 {
		return runs, nil
	}
	o := rwndtrain.Options{Seed: seed}
	if err := setScenarios(&o, nil, ""); err != nil {
		return nil, err
	}
	p, err := rwndtrain.Embedded()
	if err != nil {
		return nil, err
	}
	return o.Observe(ctx, p, 48)
}
