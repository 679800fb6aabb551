package telemetry

import (
	"fmt"
	"testing"
	"time"

	"github.com/wiresum/wiresum/runtime/device"
)

func TestDriftIsReportedOnceAndNotLearnt(t *testing.T) {
	var current trend
	var now time.Time
	var unknown, known uint64
	for i, step := range []struct {
		unknown, known uint64 // flows in a minute
		model          byte
		restart        bool
		want           string
	}{
		{},
		{unknown: 100, known: 900}, // the baseline
		{unknown: 150, known: 850},
		{unknown: 9, known: 21}, // chance explains it
		{unknown: 20},           // too few, so the window goes on
		{unknown: 480, known: 500, want: "drift a 0.50 0.87, drift unknown 0.50 0.13, "},
		{unknown: 500, known: 500},
		{restart: true},
		{unknown: 130, known: 870, want: "steady a 0.87 0.87, steady unknown 0.13 0.13, "},
		{model: 1},
		{model: 1, unknown: 900, known: 100}, // another model has another baseline
		{model: 1, unknown: 900, known: 100},
	} {
		if now, unknown, known = now.Add(time.Minute), unknown+step.unknown, known+step.known; step.restart {
			unknown, known = 0, 0
		}
		state := &device.State{Rules: device.Rules{Classes: []device.Class{{ID: 1, Name: "a"}}}}
		state.Headers[0].Hash[0] = step.model
		classes := map[device.ClassID]device.ClassCounters{0: {Verdicts: unknown}, 1: {Verdicts: known}}
		sample := &Sample{now, state, &device.Counters{FlowsStarted: unknown + known, Classes: classes}}
		var events []Event
		current, events = current.advance(sample, time.Minute, DefaultMaxDrift)
		got := ""
		for _, e := range events {
			got += fmt.Sprintf("%s %s %.2f %.2f, ", e.Kind, e.Drift.Class, e.Drift.Share, e.Drift.Baseline)
		}
		if got != step.want {
			t.Errorf("minute %d: got %q, want %q", i, got, step.want)
		}
	}
}
