package accuracy

import "github.com/wiresum/wiresum/model"

// Tally scores verdicts that were made elsewhere, such as on a device.
type Tally struct {
	names  []string
	counts confusion
}

// NewTally returns an empty tally for a model's classes.
func NewTally(classes []string) *Tally { return &Tally{classes, newConfusion(len(classes))} }

// Add counts a flow of a class.
func (t *Tally) Add(class int, v model.Verdict) { t.counts.add(class, v) }

// Score returns the score of all flows so far.
func (t *Tally) Score() Score { return t.counts.score() }

// Classes returns the confusion matrix.
func (t *Tally) Classes() []ClassScore {
	rows := make([]ClassScore, len(t.names))
	for class, name := range t.names {
		rows[class] = t.counts.class(class)
		rows[class].Name = name
	}
	return rows
}
