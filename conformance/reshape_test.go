//go:build linux

package conformance_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/conformance"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/np5"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
)

func TestALiveDeviceTakesModelsOfOtherShapes(t *testing.T) {
	dial := func(t *testing.T, address string) device.Device {
		client, err := p4rt.Dial(address, p4rt.Options{})
		must.Do(t, err)
		t.Cleanup(func() { client.Close() })
		return client
	}
	switchtest.Each(t, func(t *testing.T, s switchtest.Switch) { reshape(t, dial(t, s.Addr()), buildP4) })
	t.Run("np5", func(t *testing.T) {
		simulator, err := np5.Start(t.Context(), device.ServerOptions{})
		must.Do(t, err)
		defer simulator.Close()
		reshape(t, dial(t, simulator.Addr()), buildNP5)
	})
	t.Run("xdp", func(t *testing.T) {
		xdptest.Require(t)
		d, err := xdpdevice.Unattached()
		must.Do(t, err)
		defer d.Close()
		reshape(t, d, buildXDP)
	})
}

// reshape deploys the first model of each series and updates to the others. The
// banks alternate, so rows are added to a used bank, and deleted from one.
func reshape(t *testing.T, d device.Device, build func(rapid.TB, *compiler.Compiled) *bundle.Bundle) {
	first, small, large := modeltest.Forest(1, 4, 4, 3), modeltest.Forest(2, 2, 2, 2), modeltest.Forest(3, 6, 5, 5)
	deep := func(seed uint64, units, classes int) *model.Model {
		return modeltest.Deep(seed, true, units, classes, model.ReLU, model.ReLU)
	}
	corpus := madeUpCorpus(t, 1, 30)
	for _, series := range []struct {
		headroom compiler.Headroom
		models   []*model.Model
	}{
		{compiler.Headroom{Trees: 6, Leaves: 32, Depth: 5, Classes: 5}, []*model.Model{first, small, large, large, first}},
		{compiler.Headroom{Units: 3, LaterUnits: [model.MaxLayers - 2]int{3}, Classes: 4}, []*model.Model{deep(1, 2, 4), deep(2, 3, 2)}},
	} {
		for i, m := range series.models {
			compiled, err := compiler.Compile(m, compiler.Options{Headroom: series.headroom})
			must.Do(t, err)
			b, roll := build(t, compiled), rollout.Update
			if i == 0 {
				roll = rollout.Deploy
			}
			result, err := roll(t.Context(), d, b, rollout.Options{Replace: i == 0, Force: true})
			must.Do(t, err)
			r, err := conformance.Verify(t.Context(), b, corpus, conformance.Options{Device: d, Exact: true, MinCoverage: new(0.9)})
			must.Do(t, err)
			if !r.Passed || r.Classified == 0 || result.Version != uint32(i+1) {
				t.Fatalf("%s %d: %v, with %d packets classified by version %d", m.Kind, i+1, r.Err(), r.Classified, result.Version)
			}
		}
	}
}
