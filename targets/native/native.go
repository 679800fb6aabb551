// Package native runs a bundle on the host, with AVX2 where the processor has
// it and with the same results where it does not.
//
// An Engine is the firmware: a flow table of a fixed size, and a verdict for
// every packet. A Classifier reads whole captures and reports every flow once.
//
// Both gather the packets that the model must see into batches, and internal/kernel runs each stage
// of the IR over a whole batch. A flow may thus settle while later packets of it wait in the same
// batch. Verdicts are therefore handed out afterwards, in order, and those that come too late are dropped.
package native

import (
	"context"
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/native/internal/kernel"
)

// Target implements targets.Target.
type Target struct{}

// Name implements targets.Target.
func (Target) Name() bundle.Target { return bundle.Native }

// Describe implements targets.Target.
func (Target) Describe() device.Description { return device.Description{} }

// Budget implements targets.Target. The compiler's own limits are the host's.
func (Target) Budget(*ir.Program) error { return nil }

// Link implements targets.Target. It adds no files, since the kernels are part of this package.
func (Target) Link(_ context.Context, b *bundle.Bundle) error {
	if b.Kind != bundle.Classifier {
		return fmt.Errorf("%s does not compile for %s", b.Kind, bundle.Native)
	}
	return nil
}

// Open implements targets.Target.
func (Target) Open(_ context.Context, b *bundle.Bundle) (*device.Instance, error) {
	e, err := New(b)
	if err != nil {
		return nil, err
	}
	return &device.Instance{Name: "native", Detail: fmt.Sprintf("the native engine (%s)", e.Kernel()), Engine: e}, nil
}

// Build returns the bundle of a compiled model.
func Build(c *compiler.Compiled, f bundle.Frame) (*bundle.Bundle, error) {
	return bundle.New(context.Background(), Target{}, c, f)
}

// newMachine runs the bundle's own program, unless that has its trees as boxes
// for a switch: a processor would have to try each box, so they are compiled again.
func newMachine(b *bundle.Bundle, set *kernel.Set, flows int) (*kernel.Machine, error) {
	if err := b.Classifies(); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(b.Program.Stages, func(s ir.Stage) bool { return s.Kind() == ir.Match{}.Kind() }) {
		return kernel.New(b.Program, b.Contents, set, flows)
	}
	compiled, err := compiler.Compile(b.Model, b.Options)
	if err != nil {
		return nil, err
	}
	return kernel.New(compiled.Program, compiled.Contents, set, flows)
}
