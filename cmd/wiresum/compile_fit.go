package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/conformance/fit"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// fitFlags have compile choose the format, in place of --bits and --frac.
type fitFlags struct {
	data         string
	minAgreement float64
}

func (f *fitFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.data, "fit", "", "choose the narrowest format that meets --min-agreement on the flows of `DATA`")
	cmd.Flags().Float64Var(&f.minAgreement, "min-agreement", 0, "with --fit, the `share` of flows that must agree with float")
	cmd.MarkFlagsRequiredTogether("fit", "min-agreement")
	for _, chosen := range []string{"bits", "frac", "like"} {
		cmd.MarkFlagsMutuallyExclusive("fit", chosen)
	}
}

func (f *fitFlags) compile(ctx context.Context, c *console, flags *compileFlags, m *model.Model, output string) error {
	corpus, err := traffic.Find(c.warn, f.data)
	if err != nil {
		return err
	}
	if _, err := flags.complete(m); err != nil {
		return err
	}
	var r fitReport
	if r.Fit, err = fit.Search(ctx, m, flags.options, corpus, f.minAgreement, budgets[flags.target]...); err != nil {
		return err
	}
	if r.Fit.Chosen == nil {
		best := slices.MaxFunc(r.Fit.Trials, func(a, b fit.Trial) int { return cmp.Compare(a.Agreement, b.Agreement) })
		missed := fmt.Errorf("no format agrees with float on %g of the flows; the best is %s, with %d bits; `wiresum verify` tells what else than rounding changes verdicts",
			f.minAgreement, percent(best.Agreement), best.Bits)
		return cmp.Or[error](report(c, r, r.print), failedCheck{missed})
	}
	if r.Fit.Lucky {
		c.warn("wider formats miss the goal, so this one meets it by luck; do not expect the same of other flows")
	}
	flags.options.Format = r.Fit.Chosen.Format
	if r.compileReport, err = flags.compile(ctx, c, m, output); err != nil {
		return err
	}
	return report(c, r, r.print)
}

type fitReport struct {
	*compileReport             // nil if no format meets the goal
	Fit            *fit.Result `json:"fit"`
}

func (r *fitReport) print(w io.Writer) {
	if r.compileReport != nil {
		r.compileReport.print(w)
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "Agreement with float on %d flows, for a goal of %s:\n\n", r.Fit.Flows, percent(r.Fit.MinAgreement))
	fmt.Fprint(w, "bits\tfrac\ttables\tper flow\tdisagree\tagreement\n")
	for _, t := range r.Fit.Trials {
		note := ""
		if r.Fit.Chosen != nil && t == *r.Fit.Chosen {
			note = "  chosen"
		} else if r.Fit.Meets(t) {
			note = "  meets it"
		}
		fmt.Fprintf(w, "%d\t%d\t%.1f KiB\t%d bits\t%d\t%s%s\n", t.Bits, t.Frac, float64(t.TableBits)/8/1024, t.StateBits, t.Disagreeing, percent(t.Agreement), note)
	}
	if r.compileReport != nil {
		fmt.Fprint(w, "\nOther flows can agree less, above all if the model was trained on these: verify on some.\n")
	}
}
