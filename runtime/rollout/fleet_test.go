package rollout_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// newFleet returns three devices on the first model, with sw as the canary.
func newFleet(t *testing.T, sw switchtest.Switch) rollout.Fleet {
	fleet := rollout.Fleet{Devices: []device.Device{livetest.Deploy(t, sw)}}
	for range 2 {
		fleet.Devices = append(fleet.Devices, livetest.Deploy(t, switchtest.Start(t, sw.Kind, switchtest.Options{})))
	}
	return fleet
}

func wantFates(t *testing.T, fleet rollout.Fleet, outcomes []rollout.Outcome,
	live *bundle.Bundle, fates ...rollout.Fate) {
	t.Helper()
	for i, outcome := range outcomes {
		if outcome.Fate != fates[i] || outcome.Device != fleet.Devices[i].Name() {
			t.Errorf("device %d: got %+v, want %s", i, outcome, fates[i])
		}
		if outcome.Fate != rollout.Uncertain {
			wantLive(t, fleet.Devices[i], nil, live)
			if version := stateOf(t, fleet.Devices[i]).Live.Version; version != outcome.Version {
				t.Errorf("device %d has version %d, and the outcome says %d", i, version, outcome.Version)
			}
		}
	}
}

func TestFleet(t *testing.T) {
	switchtest.EachArbitration(t, func(t *testing.T, sw switchtest.Switch) {
		fleet, first := newFleet(t, sw), livetest.First(t)
		fleet.Canary = rollout.Canary{Soak: time.Millisecond, MinVerdicts: 10}
		outcomes, err := fleet.Update(t.Context(), second, rollout.Options{})
		wantError(t, err, "the canary failed", "made 0 verdicts")
		wantFates(t, fleet, outcomes, first, rollout.Staged, rollout.Staged, rollout.Staged)

		livetest.NewWire(t, sw).Background()
		fleet.Canary = rollout.Canary{Soak: 300 * time.Millisecond, MaxShift: 0.2, MinVerdicts: 1}
		outcomes, err = fleet.Update(t.Context(), livetest.Model(1, "x", "y", "z"), rollout.Options{})
		if wantError(t, err, "went from", "limit is 20.0 points"); !errors.Is(err, rollout.ErrCanaryFailed) {
			t.Errorf("%v is no failed canary", err)
		}
		wantFates(t, fleet, outcomes, first, rollout.Reverted, rollout.Staged, rollout.Staged)

		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		fleet.Progress = func(phase string) {
			if strings.Contains(phase, "new model") {
				interrupt()
			}
		}
		outcomes, err = fleet.Update(ctx, second, rollout.Options{})
		wantError(t, err, "canceled")
		wantFates(t, fleet, outcomes, first, rollout.Reverted, rollout.Staged, rollout.Staged)

		update(t, fleet.Devices[1], third)
		fleet.Canary.MaxShift, fleet.Progress = 1, nil
		config := &device.Config{
			Policy:     device.DefaultPolicy,
			Treatments: map[string]device.Treatment{"unknown": {}, "new": {Steer: true, Port: 1}},
		}
		outcomes, err = fleet.Update(t.Context(), third, rollout.Options{Config: config})
		must.Do(t, err)
		wantFates(t, fleet, outcomes, third, rollout.Updated, rollout.Unchanged, rollout.Updated)
		if !slices.ContainsFunc(stateOf(t, fleet.Devices[1]).Classes, func(c device.Class) bool { return c.Steer }) {
			t.Error("the unchanged device did not get the config")
		}
		outcomes, err = fleet.Rollback(t.Context())
		must.Do(t, err)
		wantFates(t, fleet, outcomes, first, rollout.RolledBack, rollout.RolledBack, rollout.RolledBack)
	})
}

func TestAFleetIsRevertedWhenADeviceDies(t *testing.T) {
	for phase, fates := range map[string][]rollout.Fate{
		"staging on 3 devices":    {rollout.Staged, rollout.Staged, rollout.Uncertain},
		"going live on 2 devices": {rollout.Reverted, rollout.Reverted, rollout.Uncertain},
	} {
		switchtest.EachArbitration(t, func(t *testing.T, doomed switchtest.Switch) {
			fleet := newFleet(t, doomed)
			slices.Reverse(fleet.Devices)
			fleet.Progress = func(now string) {
				if now == phase {
					must.Do(t, doomed.Close())
				}
			}
			outcomes, err := fleet.Update(t.Context(), second, rollout.Options{})
			wantError(t, err, "1 of 3 devices failed", doomed.Addr())
			wantFates(t, fleet, outcomes, livetest.First(t), fates...)
		})
	}
}

func TestAFleetNeverFlipsToABankThatSomeoneRewrote(t *testing.T) {
	fleet := newFleet(t, switchtest.Start(t, bmv2.Embedded, switchtest.Options{}))
	fleet.Progress = func(phase string) {
		if phase == "going live on 2 devices" {
			if !stateOf(t, fleet.Devices[0]).Config().Treatments["a"].Drop {
				t.Error("the canary went live without its rules")
			}
			update(t, fleet.Devices[2], third)
		}
	}
	config := &device.Config{Treatments: map[string]device.Treatment{"a": {Drop: true}}}
	outcomes, err := fleet.Update(t.Context(), second, rollout.Options{Config: config})
	wantError(t, err, "someone else has updated")
	if left := stateOf(t, fleet.Devices[0]).Config().Treatments; len(left) > 0 || outcomes[0].SettingsChanged != 0 {
		t.Errorf("the canary was rolled back as %+v, with the rules %v", outcomes[0], left)
	}
	wantFates(t, fleet, outcomes[:2], livetest.First(t), rollout.Reverted, rollout.Reverted)
	wantLive(t, fleet.Devices[2], nil, third)
}
