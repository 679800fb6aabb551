package main

import (
	"fmt"
	"io"

	"github.com/wiresum/wiresum/conformance"
)

func printVerification(w io.Writer, r *conformance.Report) {
	outcome := "PASS"
	if !r.Passed {
		outcome = "FAIL"
	}
	if r.TargetRan() {
		fmt.Fprintf(w, "%s: ", outcome)
		printTargetRun(w, r)
	} else {
		fmt.Fprintf(w, "%s, but no target ran: a table has no packets. Float is compared with %s.\n\n", outcome, r.EngineDetail)
		fmt.Fprintf(w, "same verdict as float\t%s of %d flows\n", percent(r.FloatAgreement), r.Flows)
	}
	fmt.Fprintf(w, "guaranteed the same\t%s of flows, by their float margin and the proven bounds\n", percent(r.Guaranteed))
	fmt.Fprintf(w, "flows changed by\trounding %d, the activation %d, the decision rule %d\n", r.Causes.Rounding, r.Causes.Activation, r.Causes.Rule)
	if r.Accuracy != nil {
		fmt.Fprintf(w, "macro-F1\t%.4f on these labels, which the model may have been trained on\n", r.Accuracy.MacroF1)
		if unscored := r.Flows - r.Accuracy.Flows; unscored > 0 {
			fmt.Fprintf(w, "not in that score\t%d flows, whose label is missing or no class of the model\n", unscored)
		}
	}
	if len(r.Errors) > 0 {
		printBounds(w, r.Bounds)
		printClassErrors(w, r.Errors)
	}
}

func printTargetRun(w io.Writer, r *conformance.Report) {
	fmt.Fprintf(w, "%d mismatches in %d packets, on %s.\n", r.Mismatches, r.Packets, r.EngineDetail)
	for _, mismatch := range r.FirstMismatches {
		fmt.Fprintf(w, "  %s\n", mismatch)
	}
	fmt.Fprintf(w, "\nclassified\t%d packets, of %d flows in %d captures\n", r.Classified, r.Flows, r.Captures)
	printSkipped(w, r.Skipped)
	if r.Forwarded > 0 {
		fmt.Fprintf(w, "through ordinary ports\t%d packets, with a treatment for each class\n", r.Forwarded)
	}
	if r.FlowsDisplaced > 0 {
		fmt.Fprintf(w, "without a slot at times\t%d flows, which are not compared with float\n", r.FlowsDisplaced)
	}
	fmt.Fprintf(w, "same verdict as float\t%s of flows at the end, %s of packets on the way\n", percent(r.FloatAgreement), percent(r.PacketAgreement))
}

func printBounds(w io.Writer, layers []conformance.LayerBound) {
	fmt.Fprint(w, "\nAbsolute error of each layer's sums, measured here and proven for every input:\n\nlayer\tmean\tlargest\tbound\n")
	for _, layer := range layers {
		fmt.Fprintf(w, "%s\t%.3g\t%.3g\t%.3g\n", layer.Layer, layer.Mean, layer.Largest, layer.Bound)
	}
}

func printClassErrors(w io.Writer, rows []conformance.ClassErrors) {
	fmt.Fprint(w, "\nRelative error of fixed point against float, mean and standard deviation:\n\nclass\tflows")
	for _, layer := range rows[0].Layers {
		fmt.Fprintf(w, "\t%s", layer.Layer)
	}
	for _, row := range rows {
		fmt.Fprintf(w, "\n%s\t%d", row.Class, row.Flows)
		for _, layer := range row.Layers {
			fmt.Fprintf(w, "\t%.3f%% ± %.3f", 100*layer.Mean, 100*layer.StdDev)
		}
	}
	fmt.Fprintln(w)
}
