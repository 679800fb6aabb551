package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
)

func evalCommand(c *console) *cobra.Command {
	var labels labelsFlag
	cmd := &cobra.Command{
		Use:   "eval MODEL DATA",
		Short: "Score a model on labelled captures, or on a CSV of features",
		Long: `Score the quantized model on DATA, which it should not have been trained on:
on whole flows, on flows joined late, and on one direction. The verdict
"unknown" counts as wrong. For a folder that is no class of the model, count
the flows that are wrongly accepted as one.`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := model.Load(args[0])
			if err != nil {
				return err
			}
			data, err := labels.dataset(cmd.Context(), c, args[1], m.Declaration())
			if err != nil {
				return err
			}
			scores, err := interruptible(cmd.Context(), func() (*accuracy.Report, error) { return accuracy.Evaluate(m, data) })
			if err != nil {
				return err
			}
			return report(c, scores, func(w io.Writer) {
				printAccuracy(w, scores)
				printStability(w, scores.Stability)
				printForeign(w, scores.Foreign)
			})
		},
	}
	labels.register(cmd)
	return cmd
}

func printAccuracy(w io.Writer, r *accuracy.Report) {
	row := func(name string, s accuracy.Score) {
		if s.Flows > 0 {
			fmt.Fprintf(w, "%s\t%d\t%.3f\t%s\n", name, s.Flows, s.MacroF1, percent(s.Accuracy))
		}
	}
	fmt.Fprintln(w, "\tflows\tmacro-F1\taccuracy")
	row("whole flows", r.Score)
	row("joined mid-stream", r.Midstream)
	row("one direction", r.OneWay)
	row("baseline: "+r.Baseline.Name, r.Baseline.Score)
	printConfusion(w, r.Classes)
	fmt.Fprintf(w, "\nFixed and float give the same last verdict on %s of flows.\n", percent(r.FloatAgreement))
}

func printConfusion(w io.Writer, classes []accuracy.ClassScore) {
	fmt.Fprint(w, "\nclass \\ verdict")
	for _, class := range classes {
		fmt.Fprintf(w, "\t%s", class.Name)
	}
	fmt.Fprintf(w, "\t%s\tprecision\trecall\tF1\n", model.UnknownName)
	for _, class := range classes {
		if class.Flows == 0 {
			continue
		}
		fmt.Fprint(w, class.Name)
		for _, flows := range class.Verdicts {
			fmt.Fprintf(w, "\t%d", flows)
		}
		fmt.Fprintf(w, "\t%d\t%.3f\t%.3f\t%.3f\n", class.Unknown, class.Precision, class.Recall, class.F1)
	}
}

func printStability(w io.Writer, s accuracy.Stability) {
	if s.SettledBy == 0 {
		return // a table has no packets
	}
	fmt.Fprintf(w, "A verdict changes %.2f times per flow; %s of flows go from one class to another.\n", s.Changes, percent(s.Reversed))
	fmt.Fprintf(w, "95%% of flows have their last verdict by packet %d.\n", s.SettledBy)
}

func printForeign(w io.Writer, classes []accuracy.Foreign) {
	if len(classes) > 0 {
		fmt.Fprintln(w, "\nleft out of training\tflows\twrongly accepted\tas")
	}
	for _, class := range classes {
		var takers []string
		for _, name := range slices.Sorted(maps.Keys(class.As)) {
			takers = append(takers, fmt.Sprintf("%s %d", name, class.As[name]))
		}
		fmt.Fprintf(w, "%s\t%d\t%d\t%s\n", class.Name, class.Flows, class.Accepted, strings.Join(takers, ", "))
	}
}
