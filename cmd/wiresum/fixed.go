package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/tensor"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/lstm"
)

// multiplies tells whether a model is one for the fixed target.
func multiplies(path string) bool { return isTCPModel(path) || lstm.IsFile(path) }

// loadNetwork returns the network of a model that multiplies, and its file as a bundle keeps it.
func loadNetwork(path string) (*dataflow.Program, dataflow.Weights, []byte, error) {
	if isTCPModel(path) {
		m, err := loadTCPModel(path)
		if err != nil {
			return nil, nil, nil, err
		}
		file, err := m.Encode()
		return m.Shape.Program(), m.Weights, file, err
	}
	m, err := lstm.Load(path)
	if err != nil {
		return nil, nil, nil, fmt.Errorf("%w; the fixed target is for LSTM and TCP models", err)
	}
	file, err := m.Encode()
	return m.Shape.Program(), m.Weights, file, err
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
		return errors.New("this model multiplies, so it cannot run for each packet; choose --target fixed")
	}
	if err := onlyFlags(cmd, "output", "target", "bits"); err != nil {
		return err
	}
	program, weights, file, err := loadNetwork(path)
	if err != nil {
		return err
	}
	network, err := tensor.Quantize(program, weights, f.options.Format.Bits)
	if err != nil {
		return err
	}
	b := bundle.FixedBundle{Model: file}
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

func (f *verifyFlags) verifyFixed(cmd *cobra.Command, c *console, dir string, data []string) error {
	if lstm.IsFile(filepath.Join(dir, bundle.FixedModelFile)) {
		return f.verifyLSTM(cmd, c, dir, data)
	}
	return f.verifyTCP(cmd, c, dir, data)
}

// reportFixed reports a result, whose text follows PASS or FAIL.
func reportFixed[T any](c *console, junit string, outcome *conformance.FixedOutcome, result T, text func(w io.Writer)) (err error) {
	if junit != "" {
		err = atomicfile.Stream(junit, outcome.WriteJUnit)
	}
	err = errors.Join(err, report(c, result, func(w io.Writer) {
		fmt.Fprint(w, map[bool]string{true: "PASS: ", false: "FAIL: "}[outcome.Passed])
		text(w)
	}))
	if err != nil || outcome.Passed {
		return err
	}
	return failedCheck{outcome.Err()}
}
