package main

import (
	"errors"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
)

type verifyFlags struct {
	options     wiresum.VerifyOptions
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
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error { return f.verify(cmd, c, args[0], args[1:]) },
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&f.options.Switch), "switch", "", "start this switch for a bmv2 bundle: `embedded` (the default), or bmv2 from PATH")
	flags.StringVar(&f.address, "device", "", "use the running device at `HOST:PORT`; an empty one is given the bundle")
	flags.BoolVar(&f.options.Replace, "replace", false, "deploy the bundle to --device, over whatever it runs")
	flags.Float64Var(&f.options.MinAgreement, "min-agreement", 0,
		"fail if a smaller `share` of flows agrees with float (default: if rounding changes over 1%)")
	flags.Float64Var(&f.options.MinMacroF1, "min-macro-f1", 0, "fail below this `score` on DATA's labels")
	f.options.MinCoverage = flags.Float64("min-coverage", conformance.DefaultMinCoverage, "fail if a smaller `share` of flows holds a slot throughout")
	flags.StringVar(&f.junit, "junit", "", "also write the checks to this JUnit XML `file`")
	flags.StringVar(&f.html, "html", "", "also write the whole report to this `file`, as one web page")
	f.labels.register(cmd)
	f.series.register(flags, "for an LSTM: ")
	registerProgram(cmd, &f.options.Program)
	f.connection.register(cmd)
	only(cmd, bundle.Classifier, "switch", "device", "replace", "min-agreement", "min-macro-f1", "min-coverage", "html", "labels")
	only(cmd, bundle.Rwnd, "switch")
	only(cmd, bundle.LSTM, "time-column", "ignore", "date-order")
	return cmd
}

func (f *verifyFlags) verify(cmd *cobra.Command, c *console, dir string, data []string) error {
	b, changed, err := bundle.OpenChanged(dir)
	if err != nil {
		return err
	} else if err := checkKind(cmd, b.Kind); err != nil {
		return err
	}
	o := f.options
	o.Changed, o.Labels, o.LabelOptions, o.Series = changed, f.labels.path, f.labels.LabelOptions, f.series.Options
	o.Warn, o.Progress = c.warn, c.progress("verifying")
	if f.address != "" {
		if o.Device, err = f.connection.dial(f.address); err != nil {
			return err
		}
		defer o.Device.Close()
	}
	result, err := wiresum.Verify(readingContext(cmd.Context(), data), b, data, o)
	if err != nil {
		return err
	}
	if f.junit != "" {
		err = atomicfile.Stream(f.junit, result.WriteJUnit)
	}
	if r, ok := result.(*conformance.Report); ok {
		warnOfCut(c, b.Model.ReadsPayload(), r.FlowsCut, r.Flows)
		if f.html != "" {
			err = errors.Join(err, atomicfile.Stream(f.html, r.WriteHTML))
		}
	}
	err = errors.Join(err, report(c, result, func(w io.Writer) { printResult(w, result) }))
	if err != nil || result.Err() == nil {
		return err
	}
	return failedCheck{result.Err()}
}
