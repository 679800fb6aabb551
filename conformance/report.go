package conformance

import (
	"fmt"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/conformance/accuracy"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/traffic"
)

// Report is the outcome of a verification.
type Report struct {
	Outcome

	Target   bundle.Target     `json:"target"`
	Lowering compiler.Lowering `json:"lowering"`
	Format   compiler.Format   `json:"format"`

	// The target against the fixed-point reference.
	Captures        int                  `json:"captures"`
	Packets         int                  `json:"packets"`
	Classified      int                  `json:"classified"`
	Skipped         map[traffic.Skip]int `json:"skipped"`
	Rewritten       int                  `json:"rewritten"` // frames of another link type, which a device was sent on Ethernet
	Forwarded       int                  `json:"forwarded"` // also sent through ordinary ports
	Mismatches      int                  `json:"mismatches"`
	FirstMismatches []Mismatch           `json:"first_mismatches,omitempty"`

	// The target against float, on the flows that held a slot throughout.
	Flows              int            `json:"flows"`
	FlowsDisplaced     int            `json:"flows_displaced"`     // that did not
	FlowsCut           int            `json:"flows_cut,omitempty"` // that the capture has without all their first payload bytes
	Coverage           float64        `json:"coverage"`            // the share that did
	Slots              int            `json:"slots"`
	FloatAgreement     float64        `json:"float_agreement"`  // of last verdicts
	PacketAgreement    float64        `json:"packet_agreement"` // of all verdicts inside the window
	Causes             Causes         `json:"causes"`
	Rounded            int            `json:"flows_changed_by_rounding"` // of weights, or of an activation to its table
	Disagreeing        int            `json:"flows_disagreeing"`
	FirstDisagreements []Disagreement `json:"first_disagreements,omitempty"`
	ByPacket           []PacketScore  `json:"by_packet"`

	// Fixed point against float, on the same flows.
	Errors []ClassErrors `json:"errors"`
	Proof

	// The target against the labels, on all flows of the model's classes.
	Accuracy  *accuracy.Score       `json:"accuracy,omitempty"`
	Confusion []accuracy.ClassScore `json:"confusion,omitempty"`

	// What the model costs.
	Numbers   []LayerNumbers `json:"numbers"`
	Resources ir.Resources   `json:"resources"`
}

// Mismatch is a packet on which the target and the reference differ.
type Mismatch struct {
	Capture string `json:"capture"`
	Packet  int    `json:"packet"` // from 1, as Wireshark counts
	Flow    string `json:"flow,omitempty"`
	ref.Difference
}

func (m Mismatch) String() string {
	flow := ""
	if m.Flow != "" {
		flow = ", flow " + m.Flow
	}
	return fmt.Sprintf("%s, packet %d%s, stage %s", m.Capture, m.Packet, flow, &m.Difference)
}

// maxListed is enough to see a pattern; one fault repeats on every later packet of its flow.
const maxListed = 10

func (r *Report) count(capture string, number int, p *traffic.Packet, want ref.Result, difference *ref.Difference) {
	r.Packets++
	if want.Skip == traffic.NotSkipped {
		r.Classified++
	} else {
		r.Skipped[want.Skip]++
	}
	if difference != nil {
		r.mismatch(capture, number, p, difference)
	}
}

func (r *Report) mismatch(capture string, number int, p *traffic.Packet, difference *ref.Difference) {
	if r.Mismatches++; len(r.FirstMismatches) == maxListed {
		return
	}
	m := Mismatch{Capture: capture, Packet: number, Difference: *difference}
	if p.Skip == traffic.NotSkipped {
		m.Flow = p.Key.String()
	}
	r.FirstMismatches = append(r.FirstMismatches, m)
	r.evidence += m.String() + "\n"
}

func (r *Report) judge(options Options) {
	if first := ""; r.TargetRan() {
		r.check("packets were classified", r.Classified > 0, "%d of %d packets were classified", r.Classified, r.Packets)
		if r.Mismatches > 0 {
			first = "; the first: " + r.FirstMismatches[0].String()
		}
		r.check("target equals fixed point", r.Mismatches == 0, "%d mismatches in %d packets on %s%s", r.Mismatches, r.Packets, r.EngineDetail, first)
		advice, covered := "", r.Coverage >= options.minCoverage() || r.Flows == 0
		if !covered {
			advice = fmt.Sprintf(", and %s must; compile with more --slots than %d", percent(options.minCoverage()), r.Slots)
		}
		r.check("coverage", covered, "%s of %d flows held a slot throughout%s", percent(r.Coverage), r.Flows, advice)
	}
	r.check("errors are within the proven bounds", r.BeyondBounds == 0, "%d of %d flows lie beyond what was proven", r.BeyondBounds, r.Flows-r.FlowsDisplaced)
	if options.MinAgreement > 0 {
		r.check("agreement with float", r.FloatAgreement >= options.MinAgreement, "agreement with float is %.4f, and must be at least %g", r.FloatAgreement, options.MinAgreement)
	} else {
		r.judgeRounding()
	}
	if options.MinMacroF1 > 0 {
		var score accuracy.Score
		if r.Accuracy != nil {
			score = *r.Accuracy
		}
		r.check("accuracy", score.MacroF1 >= options.MinMacroF1, "macro-F1 is %.4f on %d of %d flows, and must be at least %g", score.MacroF1, score.Flows, r.Flows, options.MinMacroF1)
	}
}
