package telemetry

import (
	"maps"
	"slices"
	"time"

	"github.com/wiresum/wiresum/firmware/bundle"
)

// The defaults of Options.
const (
	DefaultDriftWindow = 5 * time.Minute
	DefaultMaxDrift    = 0.1
)

// Drift is a class's share of the verdicts, from 0 to 1, in the last window and as a rule.
type Drift struct {
	Class    string  `json:"class"`
	Share    float64 `json:"share"`
	Baseline float64 `json:"baseline"`
}

// trend is what the windows under one model have shown. Nobody changes it once it is made.
type trend struct {
	model    bundle.Hash
	start    *Sample // of the window that is being counted
	last     Mix     // the window before that
	baseline Mix     // all the windows in which nothing drifted
	drifting map[string]bool
}

// advance returns the trend after a sample, with an event for each class that begins or ceases to drift.
func (t trend) advance(s *Sample, window time.Duration, limit float64) (trend, []Event) {
	if model := s.State.Headers[s.State.Live.Bank].Hash; t.start == nil || model != t.model {
		return trend{model: model, start: s}, nil
	}
	mix, ok := s.Since(t.start)
	if !ok { // the device restarted, and its traffic is what it was
		t.start = s
		return t, nil
	} else if s.Time.Sub(t.start.Time) < window || mix.Flows < FewestFlows || mix.Total() == 0 {
		return t, nil
	}
	next := trend{t.model, s, mix, t.baseline, map[string]bool{}}
	for _, shift := range t.baseline.Shifts(mix, limit, true) {
		next.drifting[shift.Class] = true
	}
	var events []Event
	for _, class := range slices.Sorted(maps.Keys(t.baseline.Plus(mix).Verdicts)) {
		drift := &Drift{class, mix.Share(class), t.baseline.Share(class)}
		if is, was := next.drifting[class], t.drifting[class]; is && !was {
			events = append(events, Event{Kind: KindDrift, Drift: drift})
		} else if was && !is {
			events = append(events, Event{Kind: KindSteady, Drift: drift})
		}
	}
	if len(next.drifting) == 0 {
		next.baseline = t.baseline.Plus(mix)
	}
	return next, events
}
