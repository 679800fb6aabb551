package conformance

import (
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// flowStudy follows each flow through the float model, beside the target.
type flowStudy struct {
	model    *model.Model
	splitter traffic.Splitter
	open     []followedFlow // of the current capture

	flows, displaced, agreeing int
	packets, packetsAgreeing   int
	labelled                   *accuracy.Tally
	errors                     *errorStudy
}

type followedFlow struct {
	float         *model.Run
	floatVerdict  model.Verdict
	fixed, target ref.Result // as of the last packet that had a slot
	displaced     bool       // it missed a packet, or began again after an eviction
}

func newFlowStudy(compiled *compiler.Compiled) *flowStudy {
	return &flowStudy{model: compiled.Model, labelled: accuracy.NewTally(compiled.Model.Classes), errors: newErrorStudy(compiled)}
}

func (s *flowStudy) observe(p *traffic.Packet, fixed, target ref.Result) {
	if p.Skip != traffic.NotSkipped {
		return
	}
	index, number, observation := s.splitter.Split(p)
	if index == len(s.open) {
		s.open = append(s.open, followedFlow{})
	}
	flow := &s.open[index]
	if number == 1 {
		*flow = followedFlow{float: s.model.NewRun()}
	}
	if fixed.Skip == traffic.NotSkipped {
		flow.fixed, flow.target = fixed, target
	}
	if flow.displaced = flow.displaced || int(fixed.Packets) != number; flow.displaced || number > s.model.Window {
		return
	}
	flow.float.Observe(&observation)
	flow.floatVerdict = flow.float.Trace().Verdict
	if s.packets++; flow.floatVerdict == target.Verdict {
		s.packetsAgreeing++
	}
}

func (s *flowStudy) endCapture(capture traffic.Capture) {
	label := slices.Index(s.model.Classes, capture.Class)
	for _, flow := range s.open {
		s.flows++
		if label >= 0 && flow.target.Verdict.Class() < len(s.model.Classes) {
			s.labelled.Add(label, flow.target.Verdict)
		}
		if flow.displaced {
			s.displaced++
			continue
		}
		if flow.floatVerdict == flow.target.Verdict {
			s.agreeing++
		}
		s.errors.add(capture.Class, flow.float.Trace(), flow.fixed.Accumulators)
	}
	s.splitter, s.open = traffic.Splitter{}, nil
}

func (s *flowStudy) finish(r *Report) {
	r.Flows, r.FlowsDisplaced = s.flows, s.displaced
	r.FloatAgreement, r.PacketAgreement = share(s.agreeing, s.flows-s.displaced), share(s.packetsAgreeing, s.packets)
	r.Errors, r.Causes = s.errors.table(), s.errors.causes
	if score := s.labelled.Score(); score.Flows > 0 {
		r.Accuracy, r.Confusion = &score, s.labelled.Classes()
	}
}

// share is 0 of nothing, since JSON has no NaN.
func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
