package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model/ggnn"
)

// embeddedTCPModel stands for the embedded model, where a command takes a file.
const embeddedTCPModel = "tcp"

func loadTCPModel(path string) (*ggnn.Model, error) {
	if path == embeddedTCPModel {
		return ggnn.Embedded()
	}
	return ggnn.Load(path)
}

func isTCPModel(path string) bool { return path == embeddedTCPModel || ggnn.IsFile(path) }

func exportTCP(c *console, path, output string) error {
	m, err := loadTCPModel(path)
	if err != nil {
		return err
	}
	if err := atomicfile.Write(output, m.ONNX()); err != nil {
		return err
	}
	r := struct {
		Model string     `json:"model"`
		Shape ggnn.Shape `json:"shape"`
	}{output, m.Shape}
	return report(c, r, func(w io.Writer) {
		fmt.Fprintf(w, "Wrote %s. Its inputs come from \"wiresum tcp predict --onnx-inputs\".\n", output)
	})
}

func (f *verifyFlags) verifyTCP(cmd *cobra.Command, c *console, dir string, runs []string) error {
	if err := onlyFlags(cmd, "junit"); err != nil {
		return err
	}
	fixed, err := conformance.OpenFixedTCP(dir)
	if err != nil {
		return err
	}
	examples, err := tcpExamples(cmd.Context(), c, runs)
	if err != nil {
		return err
	}
	r := fixed.Verify(examples)
	return reportFixed(c, f.junit, &r.FixedOutcome, r, func(w io.Writer) { printTCPVerification(w, r) })
}

func printTCPVerification(w io.Writer, r *conformance.FixedReport) {
	fmt.Fprintf(w, "%d topologies on the integer evaluator, with %d values saturated.\n\n", r.Topologies, r.Saturated)
	fmt.Fprint(w, tcpErrorColumns)
	printTCPErrors(w, "mean error of float", r.Float, 4)
	printTCPErrors(w, "mean error of fixed point", r.Fixed, 4)
	printTCPErrors(w, "largest difference", r.Difference, 4)
}
