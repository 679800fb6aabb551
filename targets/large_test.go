package targets_test

import (
	"errors"
	"testing"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/modeltest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets"
	"github.com/wiresum/wiresum/targets/xdp/xdptest"
	"github.com/wiresum/wiresum/traffic"
)

func TestTheLibrariesDefaultsAreWithinTheBudgets(t *testing.T) {
	booster := modeltest.Forest(1, 1, 1, 16)
	booster.Statistics = traffic.StandardStatistics()
	network := modeltest.Deep(1, true, 1, 16, model.ReLU, model.ReLU)
	eachTarget(t, func(t *testing.T, target targets.Target) {
		if target.Name() == bundle.NP5 {
			t.Skip("its budgets are smaller")
		}
		for headroom, m := range map[compiler.Headroom]*model.Model{
			{Trees: 1600, Leaves: 64, Depth: 6}:                        booster, // XGBoost
			{Trees: 1600, Leaves: 31, Depth: 30}:                       booster, // LightGBM, at its deepest
			{Units: 256, LaterUnits: [model.MaxLayers - 2]int{0: 128}}: network,
		} {
			// A last budget that always refuses saves building the rows.
			_, err := compiler.Compile(m, compiler.Options{Headroom: headroom}, target.Budget, refuse)
			if !errors.Is(err, errRefused) {
				t.Errorf("%+v: %v", headroom, errors.Unwrap(err))
			}
		}
	})
}

var errRefused = errors.New("refused")

func refuse(*ir.Program) error { return errRefused }

// A deployment reads its rows back, and probes the device against the reference.
func TestWideLayersAndManyTreesRun(t *testing.T) {
	standard := modeltest.Forest(1, 3, 3, 2)
	standard.Statistics = traffic.StandardStatistics()
	for name, m := range map[string]*model.Model{
		"many statistics":  standard,
		"wide temporaries": modeltest.Deep(1, true, 256, 3, model.Sign),
		"wide state":       modeltest.Deep(1, false, 256, 3, model.Sign),
		"many levels":      modeltest.Forest(1, 600, 1, 2),
	} {
		var options compiler.Options
		if len(m.Trees) > 100 {
			options.Headroom.Depth = 16 // more levels in all than the kernel's verifier can keep branches
		}
		t.Run(name, func(t *testing.T) {
			eachTarget(t, func(t *testing.T, target targets.Target) {
				switch target.Name() {
				case bundle.XDP:
					xdptest.Require(t)
				case bundle.NP5, bundle.Native:
					t.Skip("this is about P4's words and the kernel's verifier")
				}
				c := must.Get(compiler.Compile(m, options, target.Budget))(t)
				b := must.Get(bundle.New(t.Context(), target, c, bundle.Frame{Slots: 64}))(t)
				instance := must.Get(target.Open(t.Context(), b))(t)
				d := instance.Device
				if instance.Server != nil {
					defer instance.Server.Close()
					d = must.Get(p4rt.Dial(instance.Server.Addr(), p4rt.Options{}))(t)
				}
				defer d.Close()
				must.Get(rollout.Deploy(t.Context(), d, b, rollout.Options{}))(t)
			})
		})
	}
}
