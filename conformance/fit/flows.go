package fit

import (
	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// flow is the packets of a window, and what float makes of them.
type flow struct {
	packets []traffic.Observation
	float   model.Verdict
}

func readFlows(m *model.Model, corpus *traffic.Corpus) (flows []flow, err error) {
	err = corpus.Each(func(_ traffic.Capture, r *traffic.Reader) error {
		read, _, err := r.ReadFlows(m.Window)
		for _, f := range read {
			packets := f.AppendObservations(nil, f.Steps)
			flows = append(flows, flow{packets, m.Evaluate(packets).Verdict})
		}
		return err
	})
	return flows, err
}

// disagreeing counts the flows whose last verdict in fixed point is not float's.
// Only that one is needed, so each packet runs just the stages that accumulate.
func disagreeing(c *compiler.Compiled, flows []flow) (count int) {
	if c.Program.Settling().ByMargin {
		return disagreeingWhenSettled(c, flows)
	}
	front := *c.Program
	for i, stage := range c.Program.Stages {
		switch stage.(type) {
		case ir.Accumulate, ir.Track:
			front.Stages = c.Program.Stages[:i+1]
		}
	}
	accumulator, decider := ref.NewMachine(&front, c.Contents), ref.NewMachine(c.Program, c.Contents)
	for _, f := range flows {
		if _, accumulators := accumulator.Evaluate(f.packets); decider.Replay(accumulators) != f.float {
			count++
		}
	}
	return count
}

// disagreeingWhenSettled asks float at the packet that settles the flow in fixed point, as verify does.
func disagreeingWhenSettled(c *compiler.Compiled, flows []flow) (count int) {
	machine := ref.NewMachine(c.Program, c.Contents)
	for _, f := range flows {
		course, _ := machine.Evaluate(f.packets)
		run := c.Model.NewRun()
		for i := range course.Packets {
			run.Observe(&f.packets[i])
		}
		if run.Trace().Verdict != course.Verdict {
			count++
		}
	}
	return count
}
