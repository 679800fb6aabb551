package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/encoding/prototext"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
)

// programFlags choose the P4 that a bmv2 bundle is run in, and its compiler.
type programFlags struct {
	frontend, program, json, p4info string
}

func (f *programFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.frontend, "frontend", "", "compile the P4 afresh with `builtin` or p4c (default: the bundle's pipeline, or builtin for --program)")
	flags.StringVar(&f.program, "program", "", "your own P4 `FILE`, which includes the bundle's classifier.p4")
	flags.StringVar(&f.json, "bmv2-json", "", "that program already compiled: its BMv2 JSON `FILE`")
	flags.StringVar(&f.p4info, "p4info", "", "and its P4Info `FILE`, in protobuf text")
	cmd.MarkFlagsRequiredTogether("bmv2-json", "p4info")
	cmd.MarkFlagsMutuallyExclusive("bmv2-json", "program")
	cmd.MarkFlagsMutuallyExclusive("bmv2-json", "frontend")
}

// own reports whether the user gave a program of their own.
func (f *programFlags) own() bool { return f.program != "" || f.json != "" }

// link returns the bundle with the pipeline that the flags ask for.
func (f *programFlags) link(ctx context.Context, c *console, b *bundle.Bundle) (*bundle.Bundle, error) {
	switch {
	case !f.own() && f.frontend == "":
		return b, nil
	case b.Target != bundle.BMv2:
		return nil, errors.New("--frontend, --program and --bmv2-json need a bundle for bmv2")
	case f.json != "":
		pipeline, err := f.readPipeline()
		if err != nil {
			return nil, err
		}
		return bmv2.WithPipeline(b, pipeline)
	}
	linked, warnings, err := bmv2.Link(ctx, b, f.kind(), f.program)
	for _, warning := range warnings {
		c.warn(warning)
	}
	return linked, err
}

func (f *programFlags) kind() frontend.Kind {
	return cmp.Or(frontend.Kind(f.frontend), frontend.Builtin)
}

func (f *programFlags) readPipeline() (*frontend.Pipeline, error) {
	pipeline := &frontend.Pipeline{P4Info: &p4configv1.P4Info{}}
	text, err := os.ReadFile(f.p4info)
	if err != nil {
		return nil, err
	}
	if err := prototext.Unmarshal(text, pipeline.P4Info); err != nil {
		return nil, fmt.Errorf("%s is no P4Info in protobuf text: %w", f.p4info, err)
	}
	pipeline.JSON, err = os.ReadFile(f.json)
	return pipeline, err
}
