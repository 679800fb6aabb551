package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/conformance/rwndlab"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

const tolerableLag = 0.005 // seconds

func congestionLabCommand(c *console) *cobra.Command {
	var (
		e            rwndlab.Experiment
		model, sizes string
		seed         uint64
	)
	cmd := &cobra.Command{
		Use:   "lab [SCENARIO]",
		Short: "Compare completion times with and without a policy",
		Long: `Send the same flows with CUBIC alone, with other congestion controls, under each
fixed window, under the controller's loop and under the exported tables.

SCENARIO is a file, or one of ` + scenarioNames + `;
the default is deep. The linux engine runs real TCP in private network namespaces,
in real time, and needs root. The builtin engine simulates CUBIC.`,
		Example: `  wiresum congestion lab shallow
  sudo wiresum congestion lab deep --engine linux --arms bbr,tables -o results`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if e.Scenario, err = openScenario(append(args, defaultScenario)[0], sizes); err != nil {
				return err
			}
			if e.Policy, err = wiresum.LoadPolicy(model); err != nil {
				return err
			}
			if cmd.Flags().Changed("seed") {
				e.Scenario.Seed = seed
			}
			e.Progress = c.progress("running")
			result, err := e.Run(cmd.Context())
			if err == nil && e.Directory != "" {
				err = result.Plot(e.Directory)
			}
			if err != nil {
				return err
			}
			if result.Lag > tolerableLag {
				c.warn(fmt.Sprintf("in one run flows started %.0f ms late on average, so a busy machine distorts these times; use fewer --jobs", 1000*result.Lag))
			}
			return report(c, result, func(w io.Writer) { printLab(w, result) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&e.Engine), "engine", string(rwndlab.Builtin), "builtin or linux")
	flags.StringVar(&model, "model", wiresum.EmbeddedPolicy, modelUsage)
	flags.StringVar(&sizes, "sizes", "", sizesUsage)
	flags.StringSliceVar(&e.Arms, "arms", nil, "compare cubic only with these of bbr, dctcp, fixed, loop, tables, or any window as in fixed-4K")
	flags.DurationVar(&e.Interval, "interval", rwndtrain.DefaultInterval, "time between the loop's steps")
	flags.IntVar(&e.Runs, "runs", 5, "paired runs")
	flags.Uint64Var(&seed, "seed", 0, "of the first run (default: the scenario's)")
	flags.IntVar(&e.Jobs, "jobs", 4, "runs at a time, each in a network of its own")
	flags.StringVarP(&e.Directory, "output", "o", "", "keep the runs and plot their CDFs in this `directory`; runs that it holds are not repeated")
	return cmd
}

func printLab(w io.Writer, r *rwndlab.Report) {
	first := r.Arms[0]
	fmt.Fprintf(w, "Mean completion times in %d paired runs on the %s engine, and their ratios\nto CUBIC alone with 95%% confidence intervals.\n\n", r.Runs, r.Engine)
	fmt.Fprintf(w, "\t%d under 1 MB\t%d of 1 to 10 MB\t%d over 10 MB\tall %d flows\n", first.Small.Flows, first.Medium.Flows, first.Large.Flows, first.All.Flows)
	for i, a := range r.Arms {
		fmt.Fprint(w, a.Name)
		for _, t := range []rwndlab.Times{a.Small, a.Medium, a.Large, a.All} {
			switch {
			case t.Flows == 0:
				fmt.Fprint(w, "\t-")
			case i == 0:
				fmt.Fprintf(w, "\t%#.3g s", t.Mean)
			case r.Runs == 1:
				fmt.Fprintf(w, "\t%#.3g s  %.2f", t.Mean, t.Ratio)
			default:
				fmt.Fprintf(w, "\t%#.3g s  %.2f ± %.2f", t.Mean, t.Ratio, t.Margin)
			}
		}
		fmt.Fprintln(w)
	}
}
