package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

func compileCommand(c *console) *cobra.Command {
	var (
		o      wiresum.CompileOptions
		output string
		idle   time.Duration
		dumpIR bool
		labels labelsFlag
	)
	cmd := &cobra.Command{
		Use:   "compile MODEL --target TARGET -o BUNDLE",
		Short: "Quantize a model and build its firmware",
		Long: `Quantize a model to sign-magnitude tables and build addition-only firmware.
BUNDLE is a directory; for bmv2, the P4 is BUNDLE/main.p4.

The target fixed is for LSTM and TCP models, and a window policy compiles for bmv2
and xdp. As MODEL, "protocols", "tcp" and "congestion" name the embedded ones.`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkKind(cmd, wiresum.KindOf(args[0])); err != nil {
				return err
			}
			if o.IdleMicroseconds = idle.Microseconds(); o.IdleMicroseconds <= 0 || o.Slots <= 0 || o.Format.Bits <= 0 {
				return errors.New("--idle, --slots and --bits must be positive")
			}
			if !cmd.Flags().Changed("frac") {
				o.Format = compiler.FormatOf(o.Format.Bits)
			}
			if o.Warn = c.warn; dumpIR && c.json {
				o.DumpIR = c.log
			} else if dumpIR {
				o.DumpIR = c.out
			}
			o.Labels, o.LabelOptions = labels.path, labels.LabelOptions
			compiled, err := wiresum.Compile(cmd.Context(), args[0], output, o)
			if err != nil && !errors.Is(err, wiresum.ErrNoFormat) {
				return err
			}
			r := newCompileReport(output, compiled, o.Format.Bits)
			return cmp.Or(report(c, r, r.print), err)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "write the bundle to this `directory`")
	flags.StringVar((*string)(&o.Target), "target", "", targets.Names()+"; fixed for an LSTM or a TCP model")
	flags.StringVar((*string)(&o.Lowering), "lowering", string(compiler.Fused), "fused, or paper for the method of Pant et al.")
	flags.IntVar(&o.Format.Bits, "bits", compiler.DefaultFormat.Bits, "bits of a weight, with its sign")
	flags.IntVar(&o.Format.Frac, "frac", 0, "of those, the bits after the point (default: all but three)")
	flags.StringVar((*string)(&o.Tanh), "tanh", "", "stand-in for tanh: `table`, or sign (the default for the paper's model)")
	flags.BoolVar(&o.NoRescale, "no-rescale", false, "fail if a weight does not fit, instead of rescaling its layer")
	flags.IntVar(&o.Slots, "slots", bundle.DefaultSlots, "size of the flow table, a power of two")
	flags.DurationVar(&idle, "idle", bundle.DefaultIdle, "quiet time that ends a UDP flow, and lets a TCP connection lose its slot")
	flags.StringVar((*string)(&o.Frontend), "frontend", string(frontend.Builtin), "P4 compiler for bmv2: builtin or p4c")
	flags.StringVar(&o.Reserve, "reserve", "", "leave `headroom` for larger models: alone, or as in --reserve=units=48,classes=8 or trees=40,leaves=256,depth=12")
	flags.Lookup("reserve").NoOptDefVal = compiler.SomeHeadroom
	flags.StringVar(&o.Like, "like", "", "keep the target, formats and headroom of this `BUNDLE`, so that an update can replace it")
	flags.StringVar(&o.Fit, "fit", "", "choose the narrowest format that meets --min-agreement on the flows of `DATA`")
	flags.Float64Var(&o.MinAgreement, "min-agreement", 0, "with --fit, the `share` of flows that must agree with float")
	flags.StringVar(&o.SettleOn, "settle-on", "", "calibrate the settling margin on labelled `DATA` that the model was not trained on")
	labels.register(cmd)
	flags.BoolVar(&dumpIR, "dump-ir", false, "print the IR after each pass")
	cmd.MarkFlagsRequiredTogether("fit", "min-agreement")
	for _, chosen := range []string{"bits", "frac", "like"} {
		cmd.MarkFlagsMutuallyExclusive("fit", chosen)
	}
	only(cmd, bundle.Classifier, "lowering", "bits", "frac", "tanh", "no-rescale", "slots", "idle", "reserve", "like",
		"fit", "settle-on", "labels", "label-column", "rest", "dump-ir", "frontend")
	only(cmd, bundle.Rwnd, "frontend")
	only(cmd, bundle.TCP, "bits")
	only(cmd, bundle.LSTM, "bits")
	require(cmd, "output")
	cmd.MarkFlagsOneRequired("target", "like")
	for _, kept := range []string{"lowering", "tanh", "bits", "frac", "slots", "idle", "reserve"} {
		cmd.MarkFlagsMutuallyExclusive("like", kept)
	}
	return cmd
}
