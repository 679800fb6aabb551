package accuracy

import (
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
	"github.com/wiresum/wiresum/trainer/background"
)

// outcome is what became of one flow.
type outcome struct {
	class              int
	fixed, float       model.Verdict
	midstream, oneWay  []model.Verdict // of the views that the flow has
	changes, settledBy int
	settledAt          int // 0 unless the flow got a class for good
	onFirstPayload     bool
	reversed           bool
}

// judge runs flows through a model, compiled with the defaults.
type judge struct {
	model    *model.Model
	compiled *compiler.Compiled
	machine  *ref.Machine
	lanes    int
}

func newJudge(m *model.Model) (*judge, error) {
	c, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		return nil, err
	}
	return &judge{m, c, ref.NewMachine(c.Program, c.Contents), c.Program.StateLanes()}, nil
}

func (j *judge) verdict(flow *traffic.Flow, steps []traffic.Step) model.Verdict {
	course, _ := j.machine.Evaluate(flow.AppendObservations(nil, steps))
	return course.Verdict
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
	var course model.Course
	for i := 0; i < len(packets) && !course.Settled; i++ {
		j.machine.Follow(j.model.Settling(), &course, accumulators, &packets[i])
		verdict := course.Verdict
		if course.Settled && verdict != model.Unknown {
			o.settledAt, o.onFirstPayload = i+1, packets[i].Position == 1
		}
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
	f := Foreign{Name: name, As: map[string]int{}}
	for _, sample := range samples {
		f.add(j.model, j.lastVerdict(&sample))
	}
	return f
}

func (f *Foreign) add(m *model.Model, verdict model.Verdict) {
	if f.Flows++; verdict != model.Unknown {
		f.Accepted++
		f.As[verdict.Name(m.Classes)]++
	}
}

// unseen tries the model on the background that training never meets, apart from what looks like the data.
func (j *judge) unseen(data *traffic.Dataset) (*Foreign, error) {
	if data.Columns != nil {
		return nil, nil
	}
	recorded, err := background.Unseen()
	if err != nil {
		return nil, err
	}
	protocols, err := background.Foreign(recorded, j.model.Classes, data)
	var samples []traffic.Sample
	for _, flow := range slices.Concat(protocols...) {
		samples = append(samples, traffic.Sample{Flow: *flow})
	}
	f := j.foreign(fmt.Sprintf("%d recorded protocols", len(protocols)), samples)
	if class := label.Class(j.model.Classes, label.CatchAll); class >= 0 { // which is meant to take them
		f.Accepted -= f.As[j.model.Classes[class]]
		delete(f.As, j.model.Classes[class])
	}
	return &f, err
}
