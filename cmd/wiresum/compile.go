package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/targets/xdp"
)

// compileFlags are all that decides a bundle, apart from the model.
type compileFlags struct {
	target        bundle.Target
	options       compiler.Options
	frame         bundle.Frame
	frontend      frontend.Kind
	reserve, like string
}

// build makes a target's firmware of a compiled model.
func (f *compileFlags) build(ctx context.Context, compiled *compiler.Compiled) (*bundle.Bundle, error) {
	switch f.target {
	case bundle.BMv2:
		return bmv2.Build(ctx, compiled, f.frame, f.frontend)
	case bundle.NP5:
		return np5.Build(compiled, f.frame)
	case bundle.XDP:
		return xdp.Build(compiled, f.frame)
	case bundle.Native:
		return native.Build(compiled, f.frame)
	}
	return nil, fmt.Errorf("there is no target %q; choose %s", f.target, targetNames)
}

// budgets refuse a model that is too large for a target, before any table is built.
var budgets = map[bundle.Target][]compiler.Budget{
	bundle.BMv2: {bmv2.Budget},
	bundle.NP5:  {np5.Budget},
	bundle.XDP:  {xdp.Budget},
}

const targetNames = "bmv2, np5, xdp or native"

func compileCommand(c *console) *cobra.Command {
	var (
		f       compileFlags
		fitting fitFlags
		output  string
		idle    time.Duration
	)
	cmd := &cobra.Command{
		Use:   "compile MODEL --target TARGET -o BUNDLE",
		Short: "Quantize a model and build its firmware",
		Long: `Quantize a model to sign-magnitude tables and build addition-only firmware.
BUNDLE is a directory; for bmv2, the P4 is BUNDLE/main.p4.

The target fixed is for LSTM and TCP models, and a window policy compiles for bmv2
and xdp. As MODEL, "tcp" and "congestion" name the embedded ones.`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if isPolicy(args[0]) {
				return f.compilePolicy(cmd, c, args[0], output)
			}
			if f.target == bundle.Fixed || multiplies(args[0]) {
				return f.compileFixed(cmd, c, args[0], output)
			}
			if f.frame.IdleMicroseconds = idle.Microseconds(); f.frame.IdleMicroseconds <= 0 || f.frame.Slots <= 0 || f.options.Format.Bits <= 0 {
				return errors.New("--idle, --slots and --bits must be positive")
			}
			if !cmd.Flags().Changed("frac") {
				f.options.Format = compiler.FormatOf(f.options.Format.Bits)
			}
			m, err := model.Load(args[0])
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("fit") {
				return fitting.compile(cmd.Context(), c, &f, m, output)
			}
			compiled, err := f.compile(cmd.Context(), c, m, output)
			if err != nil {
				return err
			}
			return report(c, compiled, compiled.print)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write the bundle to this `directory`")
	flags.StringVar((*string)(&f.target), "target", "", targetNames+"; fixed for an LSTM or a TCP model")
	flags.StringVar((*string)(&f.options.Lowering), "lowering", string(compiler.Fused), "fused, or paper for the method of Pant et al.")
	flags.IntVar(&f.options.Format.Bits, "bits", compiler.DefaultFormat.Bits, "bits of a weight, with its sign")
	flags.IntVar(&f.options.Format.Frac, "frac", 0, "of those, the bits after the point (default: all but three)")
	flags.StringVar((*string)(&f.options.Tanh), "tanh", "", "stand-in for tanh: `table`, or sign (the default for the paper's model)")
	flags.BoolVar(&f.options.NoRescale, "no-rescale", false, "fail if a weight does not fit, instead of rescaling its layer")
	flags.IntVar(&f.frame.Slots, "slots", bundle.DefaultSlots, "size of the flow table, a power of two")
	flags.DurationVar(&idle, "idle", bundle.DefaultIdle, "quiet time after which a flow can lose its slot")
	flags.StringVar((*string)(&f.frontend), "frontend", string(frontend.Builtin), "P4 compiler for bmv2: builtin or p4c")
	flags.StringVar(&f.reserve, "reserve", "", "leave `room` for larger models: alone, or as in --reserve=units=48,classes=8 or trees=40,leaves=256,depth=12")
	flags.Lookup("reserve").NoOptDefVal = compiler.SomeRoom
	flags.StringVar(&f.like, "like", "", "keep the target, formats and room of this `BUNDLE`, so that an update can replace it")
	fitting.register(cmd)
	require(cmd, "output")
	cmd.MarkFlagsOneRequired("target", "like")
	for _, kept := range []string{"lowering", "tanh", "bits", "frac", "slots", "idle", "reserve"} {
		cmd.MarkFlagsMutuallyExclusive("like", kept)
	}
	return cmd
}

func (f *compileFlags) compile(ctx context.Context, c *console, m *model.Model, output string) (*compileReport, error) {
	old, err := f.complete(m)
	if err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(m, f.options, budgets[f.target]...)
	if err != nil {
		return nil, err
	}
	b, err := f.build(ctx, compiled)
	if err != nil {
		return nil, err
	}
	if old != nil {
		if differences := old.Signature().Differences(b.Signature()); differences != nil {
			return nil, fmt.Errorf("the model does not fit the program of %s: %s", f.like, strings.Join(differences, "; "))
		}
	}
	for _, rescale := range compiled.Rescales {
		c.warn(rescale.String())
	}
	return &compileReport{
		Bundle: output, Target: b.Target, Options: b.Options, Frame: b.Frame, Rescales: compiled.Rescales,
		Program: b.ProgramHash(), Model: b.ModelHash(), Resources: b.Program.Resources(b.Contents), Files: slices.Sorted(maps.Keys(b.Files)),
	}, b.Save(output)
}

// complete applies --reserve or --like, and returns the bundle that the latter names.
func (f *compileFlags) complete(m *model.Model) (old *bundle.Bundle, err error) {
	if f.like == "" {
		f.options.Room, err = compiler.ParseRoom(f.reserve, m)
		return nil, err
	}
	if old, err = bundle.Open(f.like); err != nil {
		return nil, err
	}
	old.Options.NoRescale = f.options.NoRescale
	f.target, f.options, f.frame = cmp.Or(f.target, old.Target), old.Options, old.Frame
	return old, nil
}

type compileReport struct {
	Bundle string        `json:"bundle"`
	Target bundle.Target `json:"target"`
	compiler.Options
	bundle.Frame
	ir.Resources
	Program  bundle.Hash        `json:"program_hash"`
	Model    bundle.Hash        `json:"model_hash"`
	Rescales []compiler.Rescale `json:"rescales,omitempty"`
	Files    []string           `json:"files,omitempty"`
}

func (r *compileReport) print(w io.Writer) {
	fmt.Fprintf(w, "Compiled for %s, %s, with weights of %s bits. Wrote %s.\n\n", r.Target, r.Lowering, r.Format, r.Bundle)
	fmt.Fprintf(w, "tables\t%d, with %d entries and %.1f KiB a bank\n", r.Tables, r.Entries, float64(r.TableBits)/8/1024)
	fmt.Fprintf(w, "per flow\t%d bits of model state, in each of %d slots\n", r.StateBits, r.Slots)
	fmt.Fprintf(w, "per packet\t%d lookups and %d additions\n", r.Lookups, r.Additions)
	if r.Target == bundle.BMv2 {
		fmt.Fprintf(w, "P4\t%s\n", filepath.Join(r.Bundle, bmv2.MainFile))
	}
	if r.Target == bundle.XDP {
		fmt.Fprintf(w, "eBPF\t%s, listed in %s\n", filepath.Join(r.Bundle, xdp.ObjectFile), xdp.ListingFile)
	}
	if r.Target == bundle.NP5 {
		fmt.Fprintf(w, "source\t%s, for wiresum's own model of the NP-5\n", filepath.Join(r.Bundle, np5.MainFile))
	}
}
