package main

import (
	"fmt"
	"io"

	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/model/rwnd"
)

func printResult(w io.Writer, result conformance.Result) {
	if result.Err() == nil {
		fmt.Fprint(w, "PASS")
	} else {
		fmt.Fprint(w, "FAIL")
	}
	switch r := result.(type) {
	case *conformance.Report:
		printVerification(w, r)
	case *conformance.RwndReport:
		fmt.Fprintf(w, ": %d mismatches in %d packets, on %s.\n", r.Mismatches, r.Packets, r.EngineDetail)
		if r.First != "" {
			fmt.Fprintf(w, "  %s\n", r.First)
		}
		fmt.Fprintf(w, "\nwindow lowered\t%d packets\nstates\t%d of %d visited\n", r.Lowered, r.States, rwnd.Rows)
		fmt.Fprintf(w, "same window as float\t%s of states\n", percent(r.FloatAgreement))
	case *conformance.TCPReport:
		fmt.Fprintf(w, ": %d topologies on %s, with %d values saturated.\n\n", r.Topologies, r.EngineDetail, r.Saturated)
		fmt.Fprint(w, tcpErrorColumns)
		printTCPErrors(w, "mean error of float", r.Float, 4)
		printTCPErrors(w, "mean error of fixed point", r.Fixed, 4)
		printTCPErrors(w, "largest difference", r.Difference, 4)
	case *conformance.LSTMReport:
		fmt.Fprintf(w, ": %d forecasts of %q on %s, with %d values saturated.\n\n",
			r.Forecasts, r.Port, r.EngineDetail, r.Saturated)
		fmt.Fprintf(w, "MSE of float\t%.6g\nMSE of fixed point\t%.6g\nMSE of the last value\t%.6g\n",
			r.FloatMSE, r.FixedMSE, r.LastMSE)
		fmt.Fprintf(w, "largest difference\t%.2g of the range\n", r.Difference)
	}
}

func printVerification(w io.Writer, r *conformance.Report) {
	if r.TargetRan() {
		printTargetRun(w, r)
	} else {
		fmt.Fprintf(w, ", but no target ran: a table has no packets. Float is compared with %s.\n\n", r.EngineDetail)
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
	fmt.Fprintf(w, ": %d mismatches in %d packets, on %s.\n", r.Mismatches, r.Packets, r.EngineDetail)
	for _, mismatch := range r.FirstMismatches {
		fmt.Fprintf(w, "  %s\n", mismatch)
	}
	fmt.Fprintf(w, "\nclassified\t%d packets, of %d flows in %d captures\n", r.Classified, r.Flows, r.Captures)
	printSkipped(w, r.Skipped)
	if r.Rewritten > 0 {
		fmt.Fprintf(w, "rewritten\t%d frames of other link types, which were sent on Ethernet\n", r.Rewritten)
	}
	if r.Forwarded > 0 {
		fmt.Fprintf(w, "through ordinary ports\t%d packets, with an action for each class\n", r.Forwarded)
	}
	fmt.Fprintf(w, "coverage\t%s of flows held one of %d slots throughout\n", percent(r.Coverage), r.Slots)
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
