package rollout_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/livetest"
	"github.com/wiresum/wiresum/internal/testing/switchtest"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// scripted gives counters from a list: its next entry is the verdicts of two classes so far, a flow for each.
type scripted struct {
	device.Device
	counts [][2]uint64
}

func (s *scripted) Counters(context.Context) (*device.Counters, error) {
	n := s.counts[0]
	s.counts = s.counts[1:]
	classes := map[device.ClassID]device.ClassCounters{1: {Verdicts: n[0]}, 2: {Verdicts: n[1]}}
	return &device.Counters{FlowsStarted: n[0] + n[1], Classes: classes}, nil
}

func TestALenientCanaryIsJudgedOrSaidNotToBe(t *testing.T) {
	for name, c := range map[string]struct {
		counts           [][2]uint64
		unjudged, failed bool
	}{
		"idle":         {counts: [][2]uint64{{0, 0}}, unjudged: true},
		"quiet":        {counts: [][2]uint64{{1, 1}, {5, 5}}, unjudged: true},
		"falls quiet":  {counts: [][2]uint64{{1, 1}, {51, 51}, {51, 51}, {51, 52}}, unjudged: true},
		"within noise": {counts: [][2]uint64{{1, 1}, {51, 51}, {51, 51}, {116, 86}}},
		"shifted":      {counts: [][2]uint64{{1, 1}, {501, 501}, {501, 501}, {1201, 801}}, failed: true},
	} {
		t.Run(name, func(t *testing.T) {
			fleet := newFleet(t, switchtest.Start(t, bmv2.Embedded, switchtest.Options{}))
			fleet.Devices[0] = &scripted{fleet.Devices[0], c.counts}
			fleet.Canary = rollout.Canary{Soak: time.Nanosecond, MaxShift: 0.1, MinVerdicts: 100, Lenient: true}
			var phases []string
			fleet.Progress = func(phase string) { phases = append(phases, phase) }
			outcomes, err := fleet.Update(t.Context(), livetest.Model(2, "a", "b", "c"), rollout.Options{})
			if errors.Is(err, rollout.ErrCanaryFailed) != c.failed ||
				(outcomes[2].Fate == rollout.Updated) == c.failed {
				t.Errorf("got %+v, %v", outcomes, err)
			}
			said := slices.IndexFunc(phases, func(p string) bool { return strings.Contains(p, "could not be judged") })
			if said >= 0 != c.unjudged || said > slices.Index(phases, "going live on 2 devices") {
				t.Errorf("it said %q", phases)
			}
		})
	}
}
