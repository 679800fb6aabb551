package conformance

import (
	"cmp"
	"time"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

// flowStudy follows each flow through the float model, beside the target.
type flowStudy struct {
	compiled  *compiler.Compiled
	model     *model.Model
	explainer *compiler.Explainer
	splitter  traffic.Splitter
	capture   traffic.Capture // the current one
	open      []followedFlow  // by index

	rounded                  int
	flows, displaced, cut    int
	packets, packetsAgreeing int
	labelled                 *accuracy.Tally
	errors                   errorStudy
	bounds                   *boundStudy
	disagreements            disagreementStudy
	course                   courseStudy
}

type followedFlow struct {
	float         *model.Run
	verdicts      []verdictPair // after each packet of the window
	fixed, target ref.Result    // as of the last packet that had a slot
	displaced     bool          // it missed a packet, or began again after an eviction
	closed        bool
	remnant       bool // of a connection that ended long ago, and that the device still remembers
}

type verdictPair struct{ float, target model.Verdict }

func newFlowStudy(compiled *compiler.Compiled, idle time.Duration) *flowStudy {
	m := compiled.Model
	s := &flowStudy{
		compiled: compiled, model: m, explainer: compiled.Explainer(), labelled: accuracy.NewTally(m.Classes),
		errors: errorStudy{m, map[string][]moments{}}, bounds: newBoundStudy(compiled), course: newCourseStudy(m.Window),
	}
	s.splitter = traffic.Splitter{Idle: idle, End: s.end}
	return s
}

func (s *flowStudy) observe(at time.Duration, p *traffic.Packet, fixed, target ref.Result) {
	if p.Skip != traffic.NotSkipped {
		return
	}
	open := s.splitter.Split(at.Truncate(time.Microsecond), p)
	index, progress := int(open.Index), &open.Progress
	number, observation := int(progress.Packets), progress.Fields(p)
	if index == len(s.open) {
		s.open = append(s.open, followedFlow{})
	}
	flow := &s.open[index]
	if number == 1 {
		*flow = followedFlow{float: s.model.NewRun(), verdicts: flow.verdicts[:0], remnant: fixed.Packets > 1}
	}
	whole, wasSettled := int(fixed.Packets) == number, flow.fixed.Settled
	if flow.closed && !whole {
		return // a connection that has ended may lose its slot before its last ACK
	}
	if flow.closed = progress.Fins == traffic.Closed; fixed.Skip == traffic.NotSkipped {
		flow.fixed, flow.target = fixed, target
	}
	if flow.displaced = flow.displaced || !whole; flow.displaced || wasSettled || number > s.model.Window {
		return
	}
	if observation.Position == 1 && p.Head.Cut(p.Payload) {
		s.cut++
	}
	flow.float.Observe(&observation)
	verdicts := verdictPair{flow.float.Trace().Verdict, target.Verdict}
	flow.verdicts = append(flow.verdicts, verdicts)
	if s.packets++; verdicts.float == verdicts.target {
		s.packetsAgreeing++
	}
}

func (s *flowStudy) end(open *traffic.OpenFlow) {
	flow, name := &s.open[open.Index], s.capture.ClassOf(&open.Flow)
	class := label.Class(s.model.Classes, name)
	if s.count(class, flow.target.Verdict); flow.remnant {
		return // float has not seen what the device has
	} else if flow.displaced {
		s.displaced++
		return
	}
	s.course.add(class, flow.verdicts)
	which := Disagreement{Capture: s.capture.Name, Flow: open.Key.String(), Label: name}
	s.compare(which, flow.float.Trace(), flow.fixed.Accumulators, flow.target.Verdict)
}

// count takes a flow's class, or -1, and its last verdict.
func (s *flowStudy) count(class int, verdict model.Verdict) {
	if s.flows++; class >= 0 && verdict.Class() < len(s.model.Classes) {
		s.labelled.Add(class, verdict)
	}
}

// compare sets the three levels side by side, at the last packet that the model saw.
func (s *flowStudy) compare(which Disagreement, float model.Trace, accumulators []uint32, target model.Verdict) {
	fixed := s.explainer.Trace(accumulators)
	s.errors.add(cmp.Or(which.Label, float.Verdict.Name(s.model.Classes)), float, fixed)
	s.bounds.add(float, fixed)

	rule := s.model.Decision
	causes := s.disagreements.blame(float.Verdict, rule.Decide(s.explainer.WithOwnActivations(fixed)), rule.Decide(fixed.Scores), fixed.Verdict, target)
	if float.Verdict != target {
		which.Float, which.Target = float.Verdict.Name(s.model.Classes), target.Name(s.model.Classes)
		_, which.Lead = model.Lead(float.Scores)
		which.Causes = causes
		if s.byRounding(causes) {
			s.rounded++
		}
		s.disagreements.add(which)
	}
}

func (s *flowStudy) finish(r *Report) {
	compared := s.flows - s.displaced
	r.FlowsCut = s.cut
	r.Flows, r.FlowsDisplaced, r.Coverage = s.flows, s.displaced, share(compared, s.flows)
	r.Causes, r.Disagreeing, r.FirstDisagreements = s.disagreements.causes, s.disagreements.count, s.disagreements.first
	r.Rounded = s.rounded
	r.FloatAgreement, r.PacketAgreement = share(compared-r.Disagreeing, compared), share(s.packetsAgreeing, s.packets)
	r.ByPacket, r.Errors, r.Proof = s.course.table(), s.errors.table(), s.bounds.finish()
	r.Format, r.Numbers, r.Resources = s.compiled.Options.Format, numbersOf(s.compiled), s.compiled.Program.Resources(s.compiled.Contents)
	if score := s.labelled.Score(); score.Flows > 0 {
		r.Accuracy, r.Confusion = &score, s.labelled.Classes()
	}
}

// share is 0 of nothing, since JSON has no NaN.
func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
