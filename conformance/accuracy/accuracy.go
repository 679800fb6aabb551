// Package accuracy measures how well a model classifies. It always judges the
// quantized model, as the fixed-point reference runs it, and counts the verdict
// "unknown" as wrong.
package accuracy

import (
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// missedPackets is how late a flow is joined for the mid-stream score. A flow
// of less than twice as many packets is joined halfway.
const missedPackets = 12

// Steps returns how many steps of each flow a data set should keep, to train
// and score a model with this window: flows are also joined late, and seen in
// one direction.
func Steps(window int) int { return 3*window + missedPackets }

// Report is the result of scoring flows that a model was not trained on.
type Report struct {
	Score // of whole flows, by their settled verdict or else their last
	// Interval holds the macro-F1 of many more such flows, 19 times in 20.
	Interval  [2]float64   `json:"macro_f1_interval"`
	Classes   []ClassScore `json:"classes"` // in the model's order
	Midstream Score        `json:"midstream"`
	OneWay    Score        `json:"one_way"` // each direction counts as a flow
	Baseline  Baseline     `json:"baseline"`
	Stability Stability    `json:"stability"`
	Settling  Settling     `json:"settling"`
	// FloatAgreement is the share of flows whose last verdict is the float model's.
	FloatAgreement float64 `json:"float_agreement"`
	// Foreign lists the classes that the model lacks. They are in no other figure.
	Foreign []Foreign `json:"foreign,omitempty"`
	// Unseen is recorded protocols that no training meets. It is nil for a table.
	Unseen *Foreign `json:"unseen,omitempty"`
}

// Baseline is the score of a simple method on the same flows.
type Baseline struct {
	Name string `json:"name"`
	Score
}

// Stability is how verdicts move inside the window.
type Stability struct {
	// Changes is the mean number of packets that alter a flow's verdict.
	Changes float64 `json:"changes_per_flow"`
	// Reversed is the share of flows that went from one class to another.
	Reversed float64 `json:"reversed"`
	// SettledBy is the packet from which 95% of flows have their last verdict. It is 0 for a table.
	SettledBy int `json:"settled_by"`
}

// Settling is how verdicts become final, and so can be acted on.
type Settling struct {
	Margin  float64 `json:"margin"`  // 0 if the model has none
	Settled float64 `json:"settled"` // the share of flows that get a class for good
	Right   float64 `json:"right"`   // the share of those whose class is right
	// Of those, the share that its first payload settles, and the packets by which half and 95% have settled.
	OnFirstPayload float64 `json:"on_first_payload"`
	Median         int     `json:"median_packet"`
	By             int     `json:"by_packet"`
}

// Foreign counts the flows of a class that the model was not trained on.
type Foreign struct {
	Name     string `json:"name"`
	Flows    int    `json:"flows"`
	Accepted int    `json:"accepted"` // given a class instead of unknown
	// As counts those by the class that took them: a catch-all class is meant to.
	As map[string]int `json:"as"`
}

func samplesOf(data *traffic.Dataset, class int) []traffic.Sample {
	var samples []traffic.Sample
	for _, sample := range data.Samples {
		if sample.Class == class {
			samples = append(samples, sample)
		}
	}
	return samples
}

// totals is what a report needs of every flow.
type totals struct {
	whole        confusion
	settledAt    []int // flows, by packet
	right, first int   // of those
}

func newTotals(m *model.Model) *totals {
	return &totals{whole: newConfusion(len(m.Classes)), settledAt: make([]int, m.Window+1)}
}

func (t *totals) add(o *outcome) {
	if t.whole.add(o.class, o.fixed); o.settledAt == 0 {
		return
	}
	if t.settledAt[o.settledAt]++; o.fixed == model.VerdictFor(o.class) {
		t.right++
	}
	if o.onFirstPayload {
		t.first++
	}
}

func (t *totals) settling(margin float64) Settling {
	settled := 0
	for _, flows := range t.settledAt {
		settled += flows
	}
	s := Settling{Margin: margin, Settled: share(settled, t.whole.score().Flows), Right: share(t.right, settled), OnFirstPayload: share(t.first, settled)}
	before := 0
	for packet, flows := range t.settledAt {
		if before <= settled/2 && flows > 0 {
			s.Median = packet
		}
		if before < settled-settled/20 {
			s.By = packet
		}
		before += flows
	}
	return s
}

// summarize needs at least one outcome. They may be a sample of the flows in the totals.
func summarize(m *model.Model, t *totals, outcomes []outcome, baseline Baseline) *Report {
	midstream, oneWay, agreeing := newConfusion(len(m.Classes)), newConfusion(len(m.Classes)), 0
	for _, o := range outcomes {
		for _, verdict := range o.midstream {
			midstream.add(o.class, verdict)
		}
		for _, verdict := range o.oneWay {
			oneWay.add(o.class, verdict)
		}
		if o.fixed == o.float {
			agreeing++
		}
	}
	return &Report{
		Score: t.whole.score(), Interval: t.whole.interval(), Settling: t.settling(m.Decision.Settle),
		Classes: (&Tally{m.Classes, t.whole}).Classes(), Midstream: midstream.score(), OneWay: oneWay.score(),
		Baseline: baseline, Stability: stability(outcomes), FloatAgreement: share(agreeing, len(outcomes)),
	}
}

func stability(outcomes []outcome) Stability {
	var settledBy []int
	changes, reversed := 0, 0
	for _, o := range outcomes {
		changes += o.changes
		settledBy = append(settledBy, o.settledBy)
		if o.reversed {
			reversed++
		}
	}
	slices.Sort(settledBy)
	flows := len(outcomes)
	return Stability{share(changes, flows), share(reversed, flows), settledBy[flows-1-flows/20]}
}
