package targets_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

func compiled() *compiler.Compiled {
	return must.Be(compiler.Compile(modeltest.Paper(1), compiler.Options{}))
}

// edited is a target whose firmware has one more byte in one file.
type edited struct {
	targets.Target
	file string
}

func (e edited) Link(ctx context.Context, b *bundle.Bundle) error {
	err := e.Target.Link(ctx, b)
	b.Files[e.file] = append(b.Files[e.file], '\n')
	return err
}

func eachTarget(t *testing.T, test func(*testing.T, targets.Target)) {
	for _, name := range []bundle.Target{bundle.BMv2, bundle.NP5, bundle.XDP, bundle.Native} {
		t.Run(string(name), func(t *testing.T) { test(t, must.Get(targets.Find(name, targets.Tools{}))(t)) })
	}
}

func TestTheProgramHashCoversAllThatIsLoadedAndNoRows(t *testing.T) {
	eachTarget(t, func(t *testing.T, target targets.Target) {
		b := must.Get(bundle.New(t.Context(), target, compiled(), bundle.Frame{}))(t)
		retrained := must.Be(compiler.Compile(modeltest.Paper(2), compiler.Options{}))
		if must.Get(bundle.New(t.Context(), target, retrained, bundle.Frame{}))(t).ProgramHash() != b.ProgramHash() {
			t.Error("other rows make another program")
		}
		if must.Get(bundle.New(t.Context(), target, compiled(), bundle.Frame{Slots: 8}))(t).ProgramHash() ==
			b.ProgramHash() {
			t.Error("another flow table makes the same program")
		}
		for file := range b.Files {
			other := must.Get(b.Linked(t.Context(), edited{target, file}))(t)
			if differs := b.Signature().Differences(other.Signature()) != nil; differs ==
				strings.HasSuffix(file, ".hex") {
				t.Errorf("with %s edited, another program is %t", file, differs)
			}
		}
	})
}

func TestADeviceWithOtherFirmwareIsNotLeftAsUnchanged(t *testing.T) {
	eachTarget(t, func(t *testing.T, target targets.Target) {
		if target.Name() == bundle.XDP {
			xdptest.Require(t)
		}
		b := must.Get(bundle.New(t.Context(), target, compiled(), bundle.Frame{Slots: 64}))(t)
		instance := must.Get(target.Open(t.Context(), b))(t)
		d := instance.Device
		if instance.Server != nil {
			defer instance.Server.Close()
			d = must.Get(p4rt.Dial(instance.Server.Addr(), p4rt.Options{}))(t)
		} else if d == nil {
			t.Skip("the target has no device")
		}
		defer d.Close()
		must.Get(rollout.Deploy(t.Context(), d, b, rollout.Options{}))(t)

		newer := must.Get(b.Linked(t.Context(), edited{target, target.Describe().Source}))(t)
		if _, err := rollout.Deploy(t.Context(), d, newer, rollout.Options{}); !errors.Is(err,
			rollout.ErrOtherProgram) {
			t.Errorf("deploy: %v", err)
		}
		if status := must.Get(rollout.Inspect(t.Context(), d, newer, nil))(t); status.Drift == nil {
			t.Error("status sees no drift")
		}
		if !must.Get(rollout.Deploy(t.Context(), d, newer, rollout.Options{Replace: true}))(t).Installed {
			t.Error("deploy --replace loaded nothing")
		}
	})
}
