package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

func evalCommand(c *console) *cobra.Command {
	var labels labelsFlag
	cmd := &cobra.Command{
		Use:   "eval MODEL DATA...",
		Short: "Score a model on labelled captures, or on a CSV of features",
		Long: `Score the quantized model on DATA, which it should not have been trained on:
on whole flows, on flows joined late, and on one direction. The verdict
"unknown" counts as wrong. For a folder that is no class of the model, count
the flows that are wrongly accepted as one.`,
		Args: arguments(2, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			m, err := wiresum.LoadClassifier(args[0])
			if err != nil {
				return err
			}
			scores, err := evaluate(cmd.Context(), c, m, labels, args[1:])
			if err != nil {
				return err
			}
			return report(c, scores, func(w io.Writer) {
				printAccuracy(w, scores)
				printStability(w, scores.Stability)
				printUnseen(w, scores.Unseen)
				printForeign(w, scores.Foreign)
			})
		},
	}
	labels.register(cmd)
	return cmd
}

func evaluate(ctx context.Context, c *console, m *model.Model, labels labelsFlag, paths []string) (*accuracy.Report, error) {
	if labels.isTable(paths) {
		data, err := labels.dataset(ctx, c, m.Declaration(), paths...)
		if err != nil {
			return nil, err
		}
		return interruptible(ctx, func() (*accuracy.Report, error) { return accuracy.Evaluate(m, data) })
	}
	corpus, err := labels.find(c, paths...)
	if err != nil {
		return nil, err
	}
	scores, flows, cut, err := accuracy.EvaluateCorpus(ctx, m, corpus)
	warnOfCut(c, m.ReadsPayload(), cut, flows)
	return scores, err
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
	fmt.Fprintf(w, "\nWith %d flows, the macro-F1 of whole flows lies between %.3f and %.3f, 19 times in 20.\n", r.Flows, r.Interval[0], r.Interval[1])
	printSettling(w, r.Settling)
	printConfusion(w, r.Classes)
	fmt.Fprintf(w, "\nFixed and float give the same last verdict on %s of flows.\n", percent(r.FloatAgreement))
}

func printSettling(w io.Writer, s accuracy.Settling) {
	if s.Settled > 0 {
		fmt.Fprintf(w, "%s of flows settle on a class, and %s of those rightly.\n", percent(s.Settled), percent(s.Right))
		fmt.Fprintf(w, "%s of them do so on their first payload, half by packet %d, and 95%% by packet %d.\n", percent(s.OnFirstPayload), s.Median, s.By)
	}
}

func printUnseen(w io.Writer, f *accuracy.Foreign) {
	if f != nil && f.Flows > 0 {
		fmt.Fprintf(w, "\nForeign traffic: %s of %d flows, from %s that training never meets, get a class%s.\n",
			percent(float64(f.Accepted)/float64(f.Flows)), f.Flows, f.Name, inBrackets(counts(f.As)))
	}
}

func inBrackets(text string) string {
	if text == "" {
		return ""
	}
	return " (" + text + ")"
}

func counts(flows map[string]int) string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(flows)) {
		parts = append(parts, fmt.Sprintf("%s %d", name, flows[name]))
	}
	return strings.Join(parts, ", ")
}

// widestConfusion is the most classes whose matrix fits a terminal.
const widestConfusion = 10

func printClasses(w io.Writer, classes []accuracy.ClassScore) {
	fmt.Fprint(w, "\nclass\tflows\tprecision\trecall\tF1\ttaken for\n")
	for own, class := range classes {
		errs := map[string]int{model.UnknownName: class.Unknown}
		for other, flows := range class.Verdicts {
			errs[classes[other].Name] = flows
		}
		maps.DeleteFunc(errs, func(name string, flows int) bool { return flows == 0 || name == classes[own].Name })
		if class.Flows > 0 {
			fmt.Fprintf(w, "%s\t%d\t%.3f\t%.3f\t%.3f\t%s\n", class.Name, class.Flows, class.Precision, class.Recall, class.F1, counts(errs))
		}
	}
}

func printConfusion(w io.Writer, classes []accuracy.ClassScore) {
	if len(classes) > widestConfusion {
		printClasses(w, classes)
		return
	}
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
		fmt.Fprintf(w, "%s\t%d\t%d\t%s\n", class.Name, class.Flows, class.Accepted, counts(class.As))
	}
}

// warnOfCut tells of flows whose capture lacks bytes that the model reads.
func warnOfCut(c *console, readsPayload bool, cut, flows int) {
	if readsPayload && cut > 0 {
		c.warn(fmt.Sprintf("%d of %d flows were captured without all of their first %d payload bytes, so the model goes by the rest; "+
			"a snap length of 192 keeps them", cut, flows, traffic.HeadSize))
	}
}
