package main

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/tensor"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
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

// onlyFlags refuses the flags that mean nothing for the fixed target.
func onlyFlags(cmd *cobra.Command, allowed ...string) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "json" && !slices.Contains(allowed, flag.Name) {
			err = fmt.Errorf("--%s does not apply to the %s target", flag.Name, bundle.Fixed)
		}
	})
	return err
}

type fixedCompileReport struct {
	Bundle  string          `json:"bundle"`
	Target  bundle.Target   `json:"target"`
	Weights int             `json:"weights"`
	Bits    int             `json:"bits"`
	Values  compiler.Format `json:"values"`
}

func (f *compileFlags) compileFixed(cmd *cobra.Command, c *console, path, output string) error {
	if f.target != bundle.Fixed {
		return errors.New("a TCP model multiplies, so it cannot run for each packet; choose --target fixed")
	}
	if err := onlyFlags(cmd, "output", "target", "bits"); err != nil {
		return err
	}
	m, err := loadTCPModel(path)
	if err != nil {
		return err
	}
	network, err := tensor.Quantize(m.Shape.Program(), m.Weights, f.options.Format.Bits)
	if err != nil {
		return err
	}
	var b bundle.FixedBundle
	if b.Model, err = m.Encode(); err != nil {
		return err
	}
	if b.Network, err = network.Encode(); err != nil {
		return err
	}
	if err := b.Save(output); err != nil {
		return err
	}
	r := fixedCompileReport{Bundle: output, Target: bundle.Fixed, Bits: f.options.Format.Bits, Values: tensor.ValueFormat()}
	for _, w := range network.Weights {
		r.Weights += len(w.Words)
	}
	return report(c, r, func(w io.Writer) {
		fmt.Fprintf(w, "Compiled for fixed, with %d weights of %d bits and values of %s bits. Wrote %s.\n", r.Weights, r.Bits, r.Values, output)
	})
}

func (f *verifyFlags) verifyFixed(cmd *cobra.Command, c *console, dir string, runs []string) error {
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
	if f.junit != "" {
		err = atomicfile.Stream(f.junit, r.WriteJUnit)
	}
	if err := errors.Join(err, report(c, r, func(w io.Writer) { printFixedVerification(w, r) })); err != nil || r.Passed {
		return err
	}
	return failedCheck{r.Err()}
}

func printFixedVerification(w io.Writer, r *conformance.FixedReport) {
	outcome := "PASS"
	if !r.Passed {
		outcome = "FAIL"
	}
	fmt.Fprintf(w, "%s: %d topologies on the integer evaluator, with %d values saturated.\n\n", outcome, r.Topologies, r.Saturated)
	fmt.Fprint(w, tcpErrorColumns)
	printTCPErrors(w, "mean error of float", r.Float, 4)
	printTCPErrors(w, "mean error of fixed point", r.Fixed, 4)
	printTCPErrors(w, "largest difference", r.Difference, 4)
}
