package main

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model/featurecsv"
	"github.com/wiresum/wiresum/runtime/rollout"
)

type verifyFlags struct {
	options     conformance.Options
	program     programFlags
	connection  connectionFlags
	labels      labelsFlag
	series      seriesFlags
	address     string
	junit, html string
}

func verifyCommand(c *console) *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify BUNDLE DATA...",
		Short: "Run the firmware, and compare it with fixed point and float",
		Long: `Run the bundle's firmware on every packet, and compare it with the fixed-point
reference, accumulators included, and with the float model. One mismatch fails.
DATA may also be captures without labels, or a labelled CSV of features, on which
no target can run: only float and fixed point are then compared. For the
bundle of a TCP model, DATA is simulated runs, and for that of an LSTM, a series.
That of a window policy needs none.`,
		Args: orPolicyBundle(arguments(2, math.MaxInt)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if bundle.IsPolicy(args[0]) {
				return f.verifyPolicy(cmd, c, args[0])
			}
			if bundle.IsFixed(args[0]) {
				return f.verifyFixed(cmd, c, args[0], args[1:])
			}
			result, err := f.verify(cmd, c, args[0], args[1:])
			if errors.Is(err, rollout.ErrCheckFailed) {
				return failedCheck{err}
			} else if err != nil {
				return err
			}
			if f.junit != "" {
				err = atomicfile.Stream(f.junit, result.WriteJUnit)
			}
			if f.html != "" {
				err = errors.Join(err, atomicfile.Stream(f.html, result.WriteHTML))
			}
			if err := errors.Join(err, report(c, result, func(w io.Writer) { printVerification(w, result) })); err != nil {
				return err
			}
			if !result.Passed {
				return failedCheck{result.Err()}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.options.Switch), "switch", "", "start this switch for a bmv2 bundle: `embedded` (the default), or bmv2 from PATH")
	flags.StringVar(&f.address, "device", "", "use the running device at `HOST:PORT`; an empty one is given the bundle")
	flags.BoolVar(&f.options.Replace, "replace", false, "deploy the bundle to --device, over whatever it runs")
	flags.Float64Var(&f.options.MinAgreement, "min-agreement", 0, "fail if a smaller `share` of flows agrees with float")
	flags.Float64Var(&f.options.MinMacroF1, "min-macro-f1", 0, "fail below this `score` on DATA's labels")
	flags.StringVar(&f.junit, "junit", "", "also write the checks to this JUnit XML `file`")
	flags.StringVar(&f.html, "html", "", "also write the whole report to this `file`, as one web page")
	f.labels.register(cmd)
	f.series.register(flags, "for an LSTM: ")
	f.program.register(cmd)
	f.connection.register(cmd)
	return cmd
}

func (f *verifyFlags) verify(cmd *cobra.Command, c *console, dir string, data []string) (*conformance.Report, error) {
	b, changed, err := bundle.OpenChanged(dir)
	if err != nil {
		return nil, err
	}
	if f.options.Changed = changed; len(data) == 1 && featurecsv.IsTable(data[0]) {
		return f.verifyTable(cmd, c, b, data[0])
	}
	corpus, err := f.labels.find(c, data...)
	if err != nil {
		return nil, err
	}
	if b, err = f.program.link(cmd.Context(), c, b); err != nil {
		return nil, err
	}
	if f.address != "" {
		if len(changed) > 0 {
			return nil, failedCheck{fmt.Errorf("%s: %s changed after compiling, so the bundle does not go near a live device", dir, changed[0])}
		}
		client, err := f.connection.dial(f.address)
		if err != nil {
			return nil, err
		}
		defer client.Close()
		f.options.Device, f.options.Exact = client, f.program.own() || f.program.frontend != ""
	}
	f.options.Progress = c.progress("verifying")
	return conformance.Verify(readingContext(cmd.Context(), data), b, corpus, f.options)
}

func (f *verifyFlags) verifyTable(cmd *cobra.Command, c *console, b *bundle.Bundle, path string) (*conformance.Report, error) {
	if f.address != "" || f.program.own() || f.program.frontend != "" {
		return nil, fmt.Errorf("%s has no packets to run on a device or a program; give captures", path)
	}
	table, err := f.labels.dataset(cmd.Context(), c, path, b.Model.Declaration())
	if err != nil {
		return nil, err
	}
	return conformance.VerifyTable(cmd.Context(), b, table, f.options)
}
