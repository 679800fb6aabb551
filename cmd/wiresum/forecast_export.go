package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model/lstm"
)

func exportLSTM(c *console, path, output string) error {
	m, err := lstm.Load(path)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(output, m.ONNX()); err != nil {
		return err
	}
	r := struct {
		Model string     `json:"model"`
		Port  string     `json:"port"`
		Shape lstm.Shape `json:"shape"`
	}{output, m.Port, m.Shape}
	return report(c, r, func(w io.Writer) {
		fmt.Fprintf(w, "Wrote %s. It takes rows of %d values of %q, oldest first, and gives the next.\n", output, m.Shape.Lags, m.Port)
	})
}

func (f *verifyFlags) verifyLSTM(cmd *cobra.Command, c *console, dir string, data []string) error {
	if err := onlyFlags(cmd, "junit", "time-column", "ignore", "date-order"); err != nil {
		return err
	}
	if len(data) != 1 {
		return errors.New("an LSTM is verified on one series")
	}
	fixed, err := conformance.OpenFixedLSTM(dir)
	if err != nil {
		return err
	}
	r, err := fixed.Verify(cmd.Context(), data[0], f.series.Options)
	if err != nil {
		return err
	}
	return reportFixed(c, f.junit, &r.FixedOutcome, r, func(w io.Writer) {
		fmt.Fprintf(w, "%d forecasts of %q on the integer evaluator, with %d values saturated.\n\n", r.Forecasts, r.Port, r.Saturated)
		fmt.Fprintf(w, "MSE of float\t%.6g\nMSE of fixed point\t%.6g\nMSE of the last value\t%.6g\n", r.FloatMSE, r.FixedMSE, r.LastMSE)
		fmt.Fprintf(w, "largest difference\t%.2g of the range\n", r.Difference)
	})
}
