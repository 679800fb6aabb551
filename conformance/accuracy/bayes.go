package accuracy

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

const (
	bayesName   = "naive Bayes"
	pseudoCount = 0.1 // of every event in every class

	// A statistic is an event by its level: four to each doubling of 32 bits.
	levelsPerDoubling = 4
	levels            = 32*levelsPerDoubling + 1
)

// bayes is the baseline: multinomial naive Bayes with equal priors, on the
// features and window of the model that it is compared with.
type bayes struct {
	like      *model.Model
	logChance [][]float64 // by class, then by event
}

func fitBayes(like *model.Model, data *traffic.Dataset) *bayes {
	b := &bayes{like: like}
	for range data.Classes {
		b.logChance = append(b.logChance, make([]float64, like.Features.Inputs()+levels*len(like.Statistics)))
	}
	for _, sample := range data.Samples {
		for _, event := range b.events(&sample) {
			b.logChance[sample.Class][event]++
		}
	}
	for _, counts := range b.logChance {
		floats.AddConst(pseudoCount, counts)
		total := floats.Sum(counts)
		for event, count := range counts {
			counts[event] = math.Log(count / total)
		}
	}
	return b
}

func (b *bayes) events(sample *traffic.Sample) []int {
	var events []int
	values := b.like.Statistics.Initial()
	copy(values, sample.Values)
	for _, o := range firstWindow(&sample.Flow, b.like.Window) {
		events = b.like.Features.AppendEvents(events, &o)
		b.like.Statistics.Observe(values, &o)
	}
	for i, value := range values {
		events = append(events, i*levels+int(levelsPerDoubling*math.Log2(1+float64(value))))
	}
	return events
}

func (b *bayes) verdict(sample *traffic.Sample) model.Verdict {
	scores := make([]float64, len(b.logChance))
	for _, event := range b.events(sample) {
		for class := range scores {
			scores[class] += b.logChance[class][event]
		}
	}
	return model.VerdictFor(floats.MaxIdx(scores))
}
