// Package targets is the table of what a model can be compiled for. All that
// knows one target lies in that target's folder.
package targets

import (
	"context"
	"fmt"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2"
	"github.com/wiresum/wiresum/targets/bmv2/frontend"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/targets/xdp"
)

// Target makes firmware, and runs it.
type Target interface {
	bundle.Linker
	Describe() device.Description
	// Budget says why the target cannot hold a program, before any table is built.
	Budget(p *ir.Program) error
	// Open starts a private place to run a bundle.
	Open(ctx context.Context, b *bundle.Bundle) (*device.Instance, error)
}

// Tools choose among the programs that build and run a target. The zero Tools are wiresum's own.
type Tools struct {
	Frontend frontend.Kind
	Switch   bmv2.Switch
}

func all(tools Tools) []Target {
	return []Target{bmv2.Target(tools), np5.Target{}, xdp.Target{}, native.Target{}}
}

// Names lists the targets, for people.
func Names() string {
	var names []string
	for _, t := range all(Tools{}) {
		names = append(names, string(t.Name()))
	}
	return strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
}

// Find returns the target with a name.
func Find(name bundle.Target, tools Tools) (Target, error) {
	for _, t := range all(tools) {
		if t.Name() != name {
			continue
		}
		if _, isP4 := t.(bmv2.Target); tools.Switch != "" && !isP4 {
			return nil, fmt.Errorf("the bundle is for %s, and a switch runs bundles for %s", name, bundle.BMv2)
		}
		return t, nil
	}
	return nil, fmt.Errorf("there is no target %q; choose %s", name, Names())
}

// Current returns the bundle itself or, if an earlier release compiled it, its
// program and entries inside the firmware of today.
func Current(ctx context.Context, b *bundle.Bundle) (*bundle.Bundle, error) {
	if b.Kind.Multiplies() {
		return nil, fmt.Errorf("the bundle of %s runs on a controller, and on no device", b.Kind)
	} else if !b.Outdated() {
		return b, nil
	}
	target, err := Find(b.Target, Tools{})
	if err != nil {
		return nil, err
	}
	return b.Linked(ctx, target)
}
