package main

import (
	"cmp"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/model/ggnn"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
)

func tcpEvalCommand(c *console) *cobra.Command {
	var (
		modelPath, plots string
		importance       bool
	)
	cmd := &cobra.Command{
		Use:   "eval RUNS...",
		Short: "Compare predictions with simulated runs",
		Long: `Compare a model, the estimate that it corrects, and a closed form with runs.
Errors of RTT and rate are relative. Those of queue use are absolute, in points,
over the queues that carry data.`,
		Example: "  wiresum tcp eval examples/tcp/ns3/D2.jsonl.gz --importance --plots plots",
		Args:    arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := wiresum.LoadTCP(cmp.Or(modelPath, wiresum.EmbeddedTCP))
			if err != nil {
				return err
			}
			examples, err := tcptrainer.ReadExamples(cmd.Context(), args, m.Shape, c.progress("analyzing"))
			if err != nil {
				return err
			}
			r, err := tcptrainer.Assess(m, examples, importance)
			if err != nil {
				return err
			}
			found := ggnn.Range{}
			for _, e := range examples {
				found.Include(e.Analysis)
			}
			for _, warning := range m.Range.Outside(found) {
				c.warn(warning)
			}
			if plots != "" {
				if err := r.SaveCharts(plots); err != nil {
					return err
				}
			}
			return report(c, r, func(w io.Writer) { printTCPEval(w, r) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&modelPath, "model", "", "use this `file`, not the embedded model")
	flags.BoolVar(&importance, "importance", false, "also rank the features, by shuffling each")
	flags.StringVar(&plots, "plots", "", "also draw SVG charts into this `directory`")
	return cmd
}

const tcpErrorColumns = "\tRTT\trate\tqueue use\n"

func printTCPErrors(w io.Writer, title string, e tcptrainer.Errors, decimals int) {
	fmt.Fprintf(w, "%s\t%.*f%%\t%.*f%%\t%.*f points\n", title, decimals, 100*e.RTT, decimals, 100*e.Rate, decimals, 100*e.Use)
}

func printTCPEval(w io.Writer, r *tcptrainer.Report) {
	fmt.Fprintf(w, "%d topologies, with %d flows and %d queues that carry data.\n", r.Topologies, r.Flows, r.Queues)
	if r.Skipped > 0 {
		fmt.Fprintf(w, "%d more flows delivered nothing, and are left out.\n", r.Skipped)
	}
	fmt.Fprint(w, "\nerror"+tcpErrorColumns)
	printTCPErrors(w, "mean", r.Errors, 2)
	printTCPErrors(w, "median", r.Median, 2)
	printTCPErrors(w, "90th percentile", r.Percentile90, 2)
	printTCPErrors(w, "mean without the graph network", r.Baseline, 2)
	printTCPErrors(w, "mean of base RTT and fair share", r.ClosedForm, 2)
	if c := r.Coverage; c != nil {
		fmt.Fprintf(w, "within the 90%% intervals\t%.1f%%\t%.1f%%\t%.1f%%\n", 100*c.RTT, 100*c.Rate, 100*c.Use)
	}
	fmt.Fprint(w, "\nhops\tflows\tRTT\trate\n")
	for _, row := range r.ByPathLength {
		fmt.Fprintf(w, "%d\t%d\t%s\t%s\n", row.Hops, row.Flows, percent(row.RTT), percent(row.Rate))
	}
	if r.Importance != nil {
		fmt.Fprint(w, "\nerror added by shuffling"+tcpErrorColumns)
	}
	for _, row := range r.Importance {
		printTCPErrors(w, row.Feature, row.Errors, 2)
	}
}
