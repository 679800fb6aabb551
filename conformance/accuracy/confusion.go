package accuracy

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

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

// interval draws confusion matrices that could have given this one, under Jeffreys's
// prior for each class's recall. Unlike a bootstrap, it is wide for a few flows that are all right.
func (c confusion) interval() [2]float64 {
	const draws, prior = 400, 0.5
	source, scores := rand.NewPCG(1, 2), make([]float64, draws)
	for draw := range scores {
		right, given, flows := make([]float64, len(c)), make([]float64, len(c)+1), make([]float64, len(c))
		for class, row := range c {
			for verdict, count := range row {
				shape := float64(count)
				if own := verdict == class+1; slices.Max(row) > 0 && (own || verdict == int(model.Unknown)) {
					shape += prior
				}
				if shape == 0 {
					continue
				}
				weight := distuv.Gamma{Alpha: shape, Beta: 1, Src: source}.Rand()
				if flows[class], given[verdict] = flows[class]+weight, given[verdict]+weight; verdict == class+1 {
					right[class] = weight
				}
			}
		}
		var f1 []float64
		for class := range c {
			if flows[class] > 0 {
				f1 = append(f1, 2*right[class]/(flows[class]+given[class+1]))
			}
		}
		scores[draw] = stat.Mean(f1, nil)
	}
	slices.Sort(scores)
	measured := c.score().MacroF1
	return [2]float64{min(scores[draws/40], measured), max(scores[draws-1-draws/40], measured)}
}
