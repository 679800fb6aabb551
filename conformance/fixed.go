package conformance

// FixedOutcome begins the report on any bundle for the fixed target.
type FixedOutcome struct {
	Outcome
	Saturated int `json:"saturated"` // values that did not fit their format
}

func newFixedOutcome(options Options) FixedOutcome {
	return FixedOutcome{Outcome: newOutcome("tensor", "the integer evaluator", options.Changed)}
}
