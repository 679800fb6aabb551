package main

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/tensor"
	"github.com/wiresum/wiresum/conformance/fit"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/targets"
)

type compileReport struct {
	Bundle string        `json:"bundle,omitzero"`
	Target bundle.Target `json:"target,omitzero"`
	*classifierCost
	*policyCost
	*networkCost
	Program bundle.Hash `json:"program_hash,omitzero"`
	Model   bundle.Hash `json:"model_hash,omitzero"`
	Files   []string    `json:"files,omitempty"`
	Fit     *fit.Result `json:"fit,omitzero"`
}

type classifierCost struct {
	compiler.Options
	bundle.Frame
	ir.Resources
	Rescales []compiler.Rescale `json:"rescales,omitempty"`
}

type policyCost struct {
	States  int      `json:"states"`
	Windows []uint32 `json:"windows"`
}

type networkCost struct {
	Weights int             `json:"weights"`
	Bits    int             `json:"bits"`
	Values  compiler.Format `json:"values"`
}

func newCompileReport(dir string, c *wiresum.Compilation, bits int) *compileReport {
	if c.Bundle == nil {
		return &compileReport{Fit: c.Fit}
	}
	r := &compileReport{Bundle: dir, Target: c.Target, Files: slices.Sorted(maps.Keys(c.Files)), Fit: c.Fit}
	switch c.Kind {
	case bundle.Classifier:
		r.classifierCost = &classifierCost{c.Options, c.Frame, c.Program.Resources(c.Contents), c.Rescales}
	case bundle.Rwnd:
		r.policyCost = &policyCost{rwnd.Rows, c.Policy.Windows}
	default:
		r.networkCost = &networkCost{c.Weights, bits, tensor.ValueFormat()}
		return r
	}
	r.Program, r.Model = c.ProgramHash(), c.ModelHash()
	return r
}

func (r *compileReport) print(w io.Writer) {
	switch {
	case r.policyCost != nil:
		fmt.Fprintf(w, "Compiled the policy for %s, to a table of %d states. Wrote %s.\n", r.Target, r.States, r.Bundle)
	case r.networkCost != nil:
		fmt.Fprintf(w, "Compiled for fixed, with %d weights of %d bits and values of %s bits. Wrote %s.\n",
			r.Weights, r.Bits, r.Values, r.Bundle)
	case r.classifierCost != nil:
		r.printClassifier(w)
	}
	if r.Fit != nil {
		printFit(w, r.Fit)
	}
}

func (r *compileReport) printClassifier(w io.Writer) {
	fmt.Fprintf(w, "Compiled for %s, %s, with weights of %s bits. Wrote %s.\n\n", r.Target, r.Lowering, r.Format, r.Bundle)
	fmt.Fprintf(w, "tables\t%d, with %d entries and %.1f KiB a bank\n", r.Tables, r.Entries, float64(r.TableBits)/8/1024)
	fmt.Fprintf(w, "per flow\t%d bits of model state, in each of %d slots\n", r.StateBits, r.Slots)
	fmt.Fprintf(w, "per packet\t%d lookups and %d additions\n", r.Lookups, r.Additions)
	if target, err := targets.Find(r.Target, targets.Tools{}); err == nil && target.Describe().Source != "" {
		fmt.Fprintf(w, "firmware\t%s, %s\n", filepath.Join(r.Bundle, target.Describe().Source), target.Describe().Language)
	}
	if r.Fit != nil {
		fmt.Fprintln(w)
	}
}

func printFit(w io.Writer, r *fit.Result) {
	fmt.Fprintf(w, "Agreement with float on %d flows, for a goal of %s:\n\n", r.Flows, percent(r.MinAgreement))
	fmt.Fprint(w, "bits\tfrac\ttables\tper flow\tdisagree\tagreement\n")
	for _, t := range r.Trials {
		note := ""
		if r.Chosen != nil && t == *r.Chosen {
			note = "  chosen"
		} else if r.Meets(t) {
			note = "  meets it"
		}
		fmt.Fprintf(w, "%d\t%d\t%.1f KiB\t%d bits\t%d\t%s%s\n",
			t.Bits, t.Frac, float64(t.TableBits)/8/1024, t.StateBits, t.Disagreeing, percent(t.Agreement), note)
	}
	if r.Chosen != nil {
		fmt.Fprint(w, "\nOther flows can agree less, above all if the model was trained on these: verify on some.\n")
	}
}
