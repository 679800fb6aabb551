package accuracy

import (
	"slices"

	"github.com/wiresum/wiresum/model"
)

// Score is how well verdicts match labels. Unknown is always wrong.
type Score struct {
	Flows    int     `json:"flows"`
	MacroF1  float64 `json:"macro_f1"` // the mean F1 of the classes that have flows
	Accuracy float64 `json:"accuracy"`
}

// ClassScore is a row of the confusion matrix.
type ClassScore struct {
	Name      string  `json:"name"`
	Flows     int     `json:"flows"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
	Verdicts  []int   `json:"verdicts"` // flows by the class that they were given
	Unknown   int     `json:"unknown"`
}

// confusion counts flows by class, then by verdict.
type confusion [][]int

func newConfusion(classes int) confusion {
	c := make(confusion, classes)
	for class := range c {
		c[class] = make([]int, classes+1)
	}
	return c
}

func (c confusion) add(class int, v model.Verdict) { c[class][v]++ }

func (c confusion) class(class int) ClassScore {
	row, own := c[class], model.VerdictFor(class)
	s := ClassScore{Verdicts: slices.Clone(row[model.VerdictFor(0):]), Unknown: row[model.Unknown]}
	for _, flows := range row {
		s.Flows += flows
	}
	given := 0
	for _, other := range c {
		given += other[own]
	}
	s.Precision, s.Recall, s.F1 = share(row[own], given), share(row[own], s.Flows), share(2*row[own], given+s.Flows)
	return s
}

func (c confusion) score() Score {
	var total Score
	right, classes := 0, 0
	for class := range c {
		if s := c.class(class); s.Flows > 0 {
			total.Flows += s.Flows
			total.MacroF1 += s.F1
			right += s.Verdicts[class]
			classes++
		}
	}
	total.MacroF1 /= float64(max(classes, 1))
	total.Accuracy = share(right, total.Flows)
	return total
}

// share is 0 of nothing, since JSON has no NaN.
func share(part, whole int) float64 { return float64(part) / float64(max(whole, 1)) }
