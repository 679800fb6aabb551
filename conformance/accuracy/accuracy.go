// Package accuracy measures how well a model classifies. It always judges the
// quantized model, as the fixed-point reference runs it, and counts the verdict
// "unknown" as wrong.
package accuracy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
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

// Evaluate scores a model on data, whose classes it matches by name. The
// baseline always answers with the most common class.
func Evaluate(m *model.Model, data *traffic.Dataset) (*Report, error) {
	if data.Columns != nil && len(data.Columns) != m.Inputs() {
		return nil, fmt.Errorf("the table has %d columns, and the model %d inputs", len(data.Columns), m.Inputs())
	}
	j, err := newJudge(m)
	if err != nil {
		return nil, err
	}
	var outcomes []outcome
	var foreign []Foreign
	flows := make([]int, len(m.Classes))
	for dataClass, name := range data.Classes {
		samples := samplesOf(data, dataClass)
		class := label.Class(m.Classes, name)
		if class < 0 {
			foreign = append(foreign, j.foreign(name, samples))
			continue
		}
		for _, sample := range samples {
			outcomes = append(outcomes, j.outcome(class, &sample))
		}
		flows[class] += len(samples)
	}
	if len(outcomes) == 0 {
		return nil, fmt.Errorf("the data (%s) has none of the model's classes (%s)", strings.Join(data.Classes, ", "), strings.Join(m.Classes, ", "))
	}
	commonest := model.VerdictFor(slices.Index(flows, slices.Max(flows)))
	for i := range outcomes {
		outcomes[i].baseline = commonest
	}
	r := summarize(m, outcomes, "most common class")
	r.Foreign = foreign
	own := *data
	own.Samples = slices.DeleteFunc(slices.Clone(data.Samples), func(s traffic.Sample) bool { return label.Class(m.Classes, data.Classes[s.Class]) < 0 })
	r.Unseen, err = j.unseen(&own)
	return r, err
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

func settling(m *model.Model, outcomes []outcome) Settling {
	var packets []int
	right, first := 0, 0
	for _, o := range outcomes {
		if o.settledAt == 0 {
			continue
		}
		if packets = append(packets, o.settledAt); o.fixed == model.VerdictFor(o.class) {
			right++
		}
		if o.onFirstPayload {
			first++
		}
	}
	n := len(packets)
	s := Settling{Margin: m.Decision.Settle, Settled: share(n, len(outcomes)), Right: share(right, n), OnFirstPayload: share(first, n)}
	if slices.Sort(packets); n > 0 {
		s.Median, s.By = packets[n/2], packets[n-1-n/20]
	}
	return s
}

// summarize needs at least one outcome.
func summarize(m *model.Model, outcomes []outcome, baselineName string) *Report {
	classes := m.Classes
	n := len(classes)
	whole, midstream, oneWay, baseline := newConfusion(n), newConfusion(n), newConfusion(n), newConfusion(n)
	agreeing := 0
	for _, o := range outcomes {
		whole.add(o.class, o.fixed)
		baseline.add(o.class, o.baseline)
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
	r := &Report{
		Score: whole.score(), Interval: whole.interval(), Settling: settling(m, outcomes),
		Midstream: midstream.score(), OneWay: oneWay.score(),
		Baseline:  Baseline{baselineName, baseline.score()},
		Stability: stability(outcomes), FloatAgreement: share(agreeing, len(outcomes)),
	}
	for class, name := range classes {
		s := whole.class(class)
		s.Name = name
		r.Classes = append(r.Classes, s)
	}
	return r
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
