package conformance

import (
	"slices"

	"github.com/wiresum/wiresum/compiler"
)

// maxRounded is the share of verdicts that rounding may change, unless Options.MinAgreement sets the goal.
const maxRounded = 0.01

// byRounding reports whether too few bits are among the causes of a disagreement.
// The steps of an activation's table follow from the bits, but a sign for tanh is a choice of method.
func (s *flowStudy) byRounding(causes []string) bool {
	return slices.Contains(causes, "rounding") ||
		slices.Contains(causes, "activation") && s.compiled.Options.Tanh != compiler.TanhAsSign
}

func (r *Report) judgeRounding() {
	compared, advice := r.Flows-r.FlowsDisplaced, ""
	changed := share(r.Rounded, compared)
	if changed > maxRounded {
		advice = ", and may change 1%; compile with more --bits, or set another goal with --min-agreement"
	}
	r.check("rounding keeps the verdicts", advice == "", "rounding changes the verdicts of %s of %d flows%s",
		percent(changed), compared, advice)
}
