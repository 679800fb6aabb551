// Package native runs a bundle on the host, with AVX2 where the processor has
// it and with the same results where it does not.
//
// An Engine is the firmware: a flow table of a fixed size, and a verdict for
// every packet. A Classifier reads whole captures and reports every flow once.
package native

import (
	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
)

// Build returns the bundle of a compiled model. It has no files of its own,
// since the kernels are part of this package.
func Build(c *compiler.Compiled, frame bundle.Frame) (*bundle.Bundle, error) {
	return bundle.New(bundle.Native, c, frame)
}
