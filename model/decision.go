package model

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Verdict is Unknown, or one more than the index of a class.
type Verdict uint8

// Unknown is the verdict when no class stands out.
const Unknown Verdict = 0

// UnknownName is how Unknown is printed.
const UnknownName = "unknown"

// VerdictFor returns the verdict that names the class with this index.
func VerdictFor(class int) Verdict { return Verdict(class + 1) }

// Class returns the index of the verdict's class, or -1 for Unknown.
func (v Verdict) Class() int { return int(v) - 1 }

// Name returns the verdict's name among classes.
func (v Verdict) Name(classes []string) string {
	switch {
	case v == Unknown:
		return UnknownName
	case v.Class() >= len(classes):
		return fmt.Sprintf("class #%d", v)
	}
	return classes[v.Class()]
}

// Rule is a way to turn scores into a verdict.
type Rule string

// The rules. Of equal scores, the first class leads.
const (
	// Softmax names a class if it alone has a probability of at least the threshold.
	Softmax Rule = "softmax"
	// Margin names the best class if it leads the second by at least the threshold.
	Margin Rule = "margin"
)

// Decision is a rule with its threshold.
type Decision struct {
	Rule      Rule    `json:"rule"`
	Threshold float64 `json:"threshold"`
	// Reject adds a last score, which stands for no class.
	Reject bool `json:"reject,omitempty"`
	// Settle is the settling margin: the lead that makes a verdict final. Zero is none.
	Settle float64 `json:"settle,omitempty"`
}

// Lead returns the index of the first greatest of two or more scores, and how far it leads the second.
func Lead(scores []float64) (best int, lead float64) {
	best, second := floats.MaxIdx(scores), math.Inf(-1)
	for class, score := range scores {
		if class != best {
			second = max(second, score)
		}
	}
	return best, scores[best] - second
}

// Sure reports whether a class leads by the settling margin.
func (d Decision) Sure(scores []float64) bool {
	_, lead := Lead(scores)
	return d.Settle > 0 && lead >= d.Settle && d.Decide(scores) != Unknown
}

// Decide returns the verdict for the scores of two or more classes.
func (d Decision) Decide(scores []float64) Verdict {
	best, lead := Lead(scores)
	standsOut := lead >= d.Threshold
	if d.Rule == Softmax {
		bar := floats.LogSumExp(scores) + math.Log(d.Threshold)
		standsOut = scores[best] >= bar && scores[best]-lead < bar
	}
	if !standsOut || d.Reject && best == len(scores)-1 {
		return Unknown
	}
	return VerdictFor(best)
}

// AsMargin returns the margin rule that stands in for d where there is no
// exponential. For a softmax threshold t it is |ln((1-t)/t)|: exact for two
// classes, and 2.197 for the paper's 0.1.
func (d Decision) AsMargin() Decision {
	if d.Rule != Margin {
		d.Rule, d.Threshold = Margin, math.Abs(math.Log((1-d.Threshold)/d.Threshold))
	}
	return d
}

func (d Decision) validate() error {
	switch {
	case d.Rule != Softmax && d.Rule != Margin:
		return fmt.Errorf("the decision rule is %q; it must be %s or %s", d.Rule, Softmax, Margin)
	case d.Rule == Softmax && (d.Threshold <= 0 || d.Threshold >= 1):
		return fmt.Errorf("the softmax threshold is %g; it must lie between 0 and 1", d.Threshold)
	case d.Threshold < 0 || notFinite(d.Threshold):
		return fmt.Errorf("the threshold is %g; it must be finite and not negative", d.Threshold)
	case d.Settle < 0 || notFinite(d.Settle):
		return fmt.Errorf("the settling margin is %g; it must be finite and not negative", d.Settle)
	}
	return nil
}
