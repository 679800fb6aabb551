package conformance

import (
	"github.com/wiresum/wiresum/model"
)

// Causes counts the flows whose verdict changes at each step from float to
// fixed. One step can undo another, so they may add up to more than disagree.
type Causes struct {
	Rounding   int `json:"rounding"`   // weights in the format
	Activation int `json:"activation"` // a sign or table in place of the model's activation
	Rule       int `json:"rule"`       // a margin in place of the model's rule
}

// Disagreement is a flow whose last verdict on the target is not float's.
type Disagreement struct {
	Capture string  `json:"capture"`
	Flow    string  `json:"flow"`
	Label   string  `json:"label,omitempty"`
	Float   string  `json:"float"`
	Target  string  `json:"target"`
	Lead    float64 `json:"float_lead"` // of the best float score over the second
	// Causes names the steps that changed the verdict: those of the type Causes,
	// and "mismatch" if the target differs from fixed point.
	Causes []string `json:"causes"`
}

// maxDisagreements keeps a report readable, however large the data.
const maxDisagreements = 100

type disagreementStudy struct {
	causes Causes
	count  int
	first  []Disagreement
}

// blame takes a flow's verdict after each step from float to the target, and
// counts and names the steps that changed it.
func (s *disagreementStudy) blame(float, rounded, activated, fixed, target model.Verdict) (causes []string) {
	step := func(name string, count *int, changed bool) {
		if changed {
			*count++
			causes = append(causes, name)
		}
	}
	step("rounding", &s.causes.Rounding, float != rounded)
	step("activation", &s.causes.Activation, rounded != activated)
	step("rule", &s.causes.Rule, activated != fixed)
	if fixed != target {
		causes = append(causes, "mismatch")
	}
	return causes
}

func (s *disagreementStudy) add(d Disagreement) {
	if s.count++; s.count <= maxDisagreements {
		s.first = append(s.first, d)
	}
}
