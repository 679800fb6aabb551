// Package native runs a bundle on the host, with AVX2 where the processor has
// it and with the same results where it does not.
//
// An Engine is the firmware: a flow table of a fixed size, and a verdict for
// every packet. A Classifier reads whole captures and reports every flow once.
package native

import (
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets/native/internal/kernel"
)

// Build returns the bundle of a compiled model. It has no files of its own,
// since the kernels are part of this package.
func Build(c *compiler.Compiled, frame bundle.Frame) (*bundle.Bundle, error) {
	return bundle.New(bundle.Native, c, frame)
}

// newMachine runs the bundle's own program, unless that has its trees as boxes
// for a switch: a processor would have to try each box, so they are compiled again.
func newMachine(b *bundle.Bundle, set *kernel.Set, flows int) (*kernel.Machine, error) {
	if !slices.ContainsFunc(b.Program.Stages, func(s ir.Stage) bool { return s.Kind() == ir.Match{}.Kind() }) {
		return kernel.New(b.Program, b.Contents, set, flows)
	}
	compiled, err := compiler.Compile(b.Model, b.Options)
	if err != nil {
		return nil, err
	}
	return kernel.New(compiled.Program, compiled.Contents, set, flows)
}
