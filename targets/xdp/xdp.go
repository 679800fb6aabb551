// Package xdp emits a compiled model as eBPF for Linux: an XDP program, and a
// TC program for what a host sends. It needs no C compiler and no kernel
// headers, and runs on any system.
//
// internal/programs writes the frame, instruction by instruction, and internal/infer the model, with
// several lanes to each 64-bit addition. internal/bpfcode is their assembler, and writes the ELF object.
// What the programs and their controller must agree on is declared once, in internal/xdpabi.
//
// Package xdpdevice is that controller. It pins what it loads, so the firmware outlives the process,
// and writes both banks through a mapping of their memory.
package xdp

import (
	"context"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/programs"
	"github.com/wiresum/wiresum/targets/xdp/internal/rwndcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
)

// Target implements targets.Target.
type Target struct{}

// Name implements targets.Target.
func (Target) Name() bundle.Target { return bundle.XDP }

// Describe implements targets.Target.
func (Target) Describe() device.Description {
	return device.Description{
		Source: xdpabi.Stem(bundle.Classifier) + ".lst", Language: "a listing of the eBPF in classifier.o",
	}
}

// Budget implements targets.Target.
func (Target) Budget(p *ir.Program) error { return programs.Budget(p) }

// Link implements targets.Target. It adds an ELF object, as libbpf and
// cilium/ebpf load it, and a listing of that for people.
func (Target) Link(_ context.Context, b *bundle.Bundle) error {
	write := programs.Object
	if b.Kind == bundle.Rwnd {
		write = rwndcode.Object
	}
	object, err := write(b)
	if err != nil {
		return err
	}
	stem := xdpabi.Stem(b.Kind)
	b.Files[stem+".lst"] = object.Listing()
	b.Files[stem+".o"], err = object.ELF()
	return err
}

// Open implements targets.Target.
func (Target) Open(context.Context, *bundle.Bundle) (*device.Instance, error) {
	d, err := xdpdevice.Unattached()
	return &device.Instance{Name: "kernel", Detail: "the Linux kernel (BPF_PROG_TEST_RUN)", Device: d}, err
}
