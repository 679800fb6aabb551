// Package xdp emits a compiled model as eBPF for Linux: an XDP program, and a
// TC program for what a host sends. It needs no C compiler and no kernel
// headers, and runs on any system.
package xdp

import (
	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/targets/xdp/internal/programs"
)

// The files of an xdp bundle.
const (
	ObjectFile  = "classifier.o"   // ELF, as libbpf and cilium/ebpf load it
	ListingFile = "classifier.lst" // the same, for people
)

// Budget is the compiler.Budget of this target.
func Budget(p *ir.Program) error { return programs.Budget(p) }

// Build compiles a model to a bundle. It refuses, with the budget exceeded,
// what would be too large for the kernel.
func Build(compiled *compiler.Compiled, frame bundle.Frame) (*bundle.Bundle, error) {
	b, err := bundle.New(bundle.XDP, compiled, frame)
	if err != nil {
		return nil, err
	}
	object, err := programs.Object(b)
	if err != nil {
		return nil, err
	}
	if b.Files[ObjectFile], err = object.ELF(); err != nil {
		return nil, err
	}
	b.Files[ListingFile] = object.Listing()
	return b, nil
}
