// Package accuracy measures how well a model classifies. It always judges the
// quantized model, as the fixed-point reference runs it, and counts the verdict
// "unknown" as wrong.
package accuracy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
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
	Score                  // of whole flows, by their last verdict
	Classes   []ClassScore `json:"classes"` // in the model's order
	Midstream Score        `json:"midstream"`
	OneWay    Score        `json:"one_way"` // each direction counts as a flow
	Baseline  Baseline     `json:"baseline"`
	Stability Stability    `json:"stability"`
	// FloatAgreement is the share of flows whose last verdict is the float model's.
	FloatAgreement float64 `json:"float_agreement"`
	// Foreign lists the classes that the model lacks. They are in no other figure.
	Foreign []Foreign `json:"foreign,omitempty"`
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
	r := summarize(m.Classes, outcomes, "most common class")
	r.Foreign = foreign
	return r, nil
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

// outcome is what became of one flow.
type outcome struct {
	class                  int
	fixed, float, baseline model.Verdict
	midstream, oneWay      []model.Verdict // of the views that the flow has
	changes, settledBy     int
	reversed               bool
}

// judge runs flows through a model, compiled with the defaults.
type judge struct {
	model   *model.Model
	machine *ref.Machine
	lanes   int
}

func newJudge(m *model.Model) (*judge, error) {
	c, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		return nil, err
	}
	return &judge{m, ref.NewMachine(c.Program, c.Contents), c.Program.StateLanes()}, nil
}

func (j *judge) verdict(flow *traffic.Flow, steps []traffic.Step) model.Verdict {
	verdict, _ := j.machine.Evaluate(flow.AppendObservations(nil, steps))
	return verdict
}

func (j *judge) lastVerdict(sample *traffic.Sample) model.Verdict {
	if sample.Values == nil {
		return j.verdict(&sample.Flow, sample.Steps)
	}
	verdict, _ := j.machine.EvaluateInputs(sample.Values)
	return verdict
}

func (j *judge) outcome(class int, sample *traffic.Sample) outcome {
	if sample.Values != nil { // of a table, which has no packets to follow or to leave out
		return outcome{class: class, fixed: j.lastVerdict(sample), float: j.model.Apply(sample.Inputs()).Verdict}
	}
	flow := &sample.Flow
	o := j.follow(firstWindow(flow, j.model.Window))
	o.class = class
	if missed := min(missedPackets, len(flow.Steps)/2); missed > 0 {
		o.midstream = append(o.midstream, j.verdict(flow, flow.Steps[missed:]))
	}
	for _, lost := range []bool{false, true} {
		if steps := slices.DeleteFunc(slices.Clone(flow.Steps), func(s traffic.Step) bool { return s.FromHigh == lost }); len(steps) > 0 {
			o.oneWay = append(o.oneWay, j.verdict(flow, steps))
		}
	}
	return o
}

func firstWindow(flow *traffic.Flow, window int) []traffic.Observation {
	return flow.AppendObservations(nil, flow.Steps[:min(len(flow.Steps), window)])
}

// follow watches the verdict from packet to packet.
func (j *judge) follow(packets []traffic.Observation) outcome {
	o := outcome{float: j.model.Evaluate(packets).Verdict, settledBy: 1}
	accumulators, lastClass := make([]uint32, j.lanes), model.Unknown
	for i := range packets {
		verdict := j.machine.Step(accumulators, i == 0, &packets[i])
		if i > 0 && verdict != o.fixed {
			o.changes, o.settledBy = o.changes+1, i+1
		}
		if verdict != model.Unknown {
			o.reversed = o.reversed || lastClass != model.Unknown && lastClass != verdict
			lastClass = verdict
		}
		o.fixed = verdict
	}
	return o
}

func (j *judge) foreign(name string, samples []traffic.Sample) Foreign {
	f := Foreign{Name: name, Flows: len(samples), As: map[string]int{}}
	for _, sample := range samples {
		if verdict := j.lastVerdict(&sample); verdict != model.Unknown {
			f.Accepted++
			f.As[verdict.Name(j.model.Classes)]++
		}
	}
	return f
}

// summarize needs at least one outcome.
func summarize(classes []string, outcomes []outcome, baselineName string) *Report {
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
		Score: whole.score(), Midstream: midstream.score(), OneWay: oneWay.score(),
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
