package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// A flag that applies only to some kinds of model lists them under this annotation.
const kindsAnnotation = "kinds"

// only has checkKind refuse some flags for any kind but one. It may be called for several kinds.
func only[Kind ~string](cmd *cobra.Command, kind Kind, flags ...string) {
	for _, name := range flags {
		kinds := cmd.Flags().Lookup(name).Annotations[kindsAnnotation]
		cobra.CheckErr(cmd.Flags().SetAnnotation(name, kindsAnnotation, append(kinds, string(kind))))
	}
}

// checkKind fails if a flag was given that does not apply to a kind.
func checkKind[Kind ~string](cmd *cobra.Command, kind Kind) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if kinds := flag.Annotations[kindsAnnotation]; kinds != nil && !slices.Contains(kinds, string(kind)) {
			err = fmt.Errorf("--%s does not apply to %v", flag.Name, kind)
		}
	})
	return err
}

// registerProgram adds the flags that choose the P4 in which a bmv2 bundle is run.
func registerProgram(cmd *cobra.Command, p *bmv2.Program) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&p.Frontend), "frontend", "",
		"compile the P4 afresh with `builtin` or p4c (default: the bundle's pipeline, or builtin for --program)")
	flags.StringVar(&p.Source, "program", "", "your own P4 `FILE`, which includes the bundle's classifier.p4")
	flags.StringVar(&p.JSON, "bmv2-json", "", "that program already compiled: its BMv2 JSON `FILE`")
	flags.StringVar(&p.P4Info, "p4info", "", "and its P4Info `FILE`, in protobuf text")
	cmd.MarkFlagsRequiredTogether("bmv2-json", "p4info")
	cmd.MarkFlagsMutuallyExclusive("bmv2-json", "program")
	cmd.MarkFlagsMutuallyExclusive("bmv2-json", "frontend")
	only(cmd, bundle.Classifier, "frontend", "program", "bmv2-json")
}

// require marks flags that a command cannot do without.
func require(cmd *cobra.Command, flags ...string) {
	for _, flag := range flags {
		cobra.CheckErr(cmd.MarkFlagRequired(flag))
	}
}
