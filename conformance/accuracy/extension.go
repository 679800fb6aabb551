package accuracy

import (
	"cmp"
	"context"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
	"github.com/wiresum/wiresum/trainer/background"
)

// Extension is what adding classes did to the rest of a model.
type Extension struct {
	Added []string `json:"added"`
	// Old has each class of the old model, on its flows in the data and in the background.
	// Training saw those, so others may move a little more.
	Old []Movement `json:"old"`
	// UnseenBefore is the study's Unseen for the old model, on the same flows.
	UnseenBefore *Foreign `json:"unseen_before"`
}

// Movement is how many flows of a class the old model and the new name rightly.
type Movement struct {
	Name   string `json:"name"`
	Flows  int    `json:"flows"`
	Before int    `json:"before"`
	After  int    `json:"after"`
	// LostTo counts the flows that were right and no longer are, by their verdict.
	LostTo map[string]int `json:"lost_to"`
}

// Extend is Train for a trainer that adds classes after those of an old model. Its scores are of the
// added classes alone. The settling margin stays, since their flows cannot speak for the old ones.
func Extend(
	ctx context.Context, old *model.Model, added []string, data *traffic.Dataset, train Trainer, options Options,
) (*Study, *Extension, error) {
	if err := options.validate(data); err != nil {
		return nil, nil, err
	}
	classes := slices.Concat(old.Classes, added)
	all := &traffic.Dataset{Classes: classes, Captures: data.Captures, Foreign: data.Foreign}
	own := &traffic.Dataset{Classes: classes, Captures: data.Captures}
	var known []traffic.Sample
	for _, sample := range data.Samples {
		switch sample.Class = label.Class(classes, data.Classes[sample.Class]); {
		case sample.Class >= len(old.Classes):
			own.Samples = append(own.Samples, sample)
		case sample.Class >= 0:
			known = append(known, sample)
		}
	}
	all.Samples = slices.Concat(own.Samples, known)
	study, p := newStudy(own, options)
	flowFolds, captureFolds := p.addFolds(byFlow), p.addFolds(byCapture)
	err := p.run(ctx, func(ctx context.Context, part *traffic.Dataset, progress func(int, int)) (*model.Model, error) {
		whole := *all
		whole.Samples = slices.Concat(part.Samples, known)
		return train(ctx, &whole, progress)
	})
	if err != nil {
		return nil, nil, err
	}
	before, errBefore := newJudge(old)
	after, errAfter := newJudge(study.Model)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, nil, err
	}
	e := &Extension{Added: added}
	var errs [5]error
	study.ByFlow, errs[0] = pool(flowFolds)
	study.ByCapture, errs[1] = pool(captureFolds)
	study.Unseen, errs[2] = after.unseen(all)
	e.UnseenBefore, errs[3] = before.unseen(all)
	e.Old, errs[4] = movements(before, after, all)
	return study, e, cmp.Or(errs[:]...)
}

func movements(before, after *judge, data *traffic.Dataset) ([]Movement, error) {
	taught, err := background.Taught()
	if err != nil {
		return nil, err
	}
	var moves []Movement
	for class, name := range before.model.Classes {
		m, right := Movement{Name: name, LostTo: map[string]int{}}, model.VerdictFor(class)
		for _, sample := range append(samplesOf(data, class), samplesOf(taught, label.Class(taught.Classes, name))...) {
			was, is := before.lastVerdict(&sample), after.lastVerdict(&sample)
			if m.Flows++; was == right {
				m.Before++
			}
			if is == right {
				m.After++
			} else if was == right {
				m.LostTo[is.Name(after.model.Classes)]++
			}
		}
		moves = append(moves, m)
	}
	return moves, nil
}
