package mlp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
	"github.com/wiresum/wiresum/trainer/background"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

// extendSteps is the default for one class, and each further one adds half as many.
const extendSteps = 600

// Extend returns a model of the same shape as old, with the classes of data that old lacks after its own.
// Each of them takes over the hidden unit that the others miss least, and no other unit changes. Flows of
// old's classes show what the added ones are not. Of the options, only Steps, Seed and Progress count.
func Extend(ctx context.Context, old *model.Model, data *traffic.Dataset, options Options) (*model.Model, error) {
	added, err := Added(old, data)
	if err := cmp.Or(err, options.Validate()); err != nil {
		return nil, err
	}
	all, err := background.Rehearsal(data, old.Classes, added)
	if err != nil {
		return nil, err
	}
	if err := views.Check(all); err != nil {
		return nil, err
	}
	d, err := newDetectors(old, all, len(added), options.Seed)
	if err != nil {
		return nil, err
	}
	steps := cmp.Or(options.Steps, extendSteps*(len(added)+1)/2)
	if err := options.descend(ctx, d, steps); err != nil {
		return nil, err
	}
	m := *old
	m.Classes, m.Layers = slices.Concat(old.Classes, added), []model.Layer{clone(old.Layers[0]), clone(old.Layers[1])}
	units, err := vacate(m.Layers[1], hiddenCodes(old, d.sampler), len(added))
	if err != nil {
		return nil, err
	}
	d.install(&m, units)
	d.fitScores(&m, units)
	return &m, m.Validate()
}

// Extensible fails for a model that Extend cannot add to.
func Extensible(m *model.Model) error {
	if err := m.Validate(); err != nil {
		return err
	}
	hasPort := slices.ContainsFunc(m.Features, func(f traffic.Feature) bool { return f.Name == "port" })
	like, err := Options{Ports: hasPort}.blankModel(&traffic.Dataset{Classes: m.Classes})
	sameAxis := func(a, b traffic.Axis) bool { return a.Field == b.Field && len(a.Edges) == len(b.Edges) }
	sameFeature := func(a, b traffic.Feature) bool {
		return a.Payloads == b.Payloads && slices.EqualFunc(a.Axes, b.Axes, sameAxis)
	}
	if err == nil && (len(m.Layers) != 2 || m.Layers[0].Activation != model.Sign || !m.Decision.Reject ||
		m.Decision.Rule != model.Margin || !slices.EqualFunc(m.Features, like.Features, sameFeature)) {
		return errors.New("classes can be added only to a network of the default preset; " +
			"train this one again, on its own data and the new")
	}
	return err
}

// Added returns the classes that Extend would add, or why it cannot.
func Added(m *model.Model, data *traffic.Dataset) ([]string, error) {
	if err := Extensible(m); err != nil {
		return nil, err
	}
	var added []string
	for _, name := range data.Classes {
		if label.Class(m.Classes, name) < 0 && label.Class(added, name) < 0 {
			added = append(added, name)
		}
	}
	switch units := len(m.Layers[0].Bias); {
	case data.Columns != nil:
		return nil, errors.New("classes are added from captures, and not from a table")
	case len(added) == 0:
		return nil, errors.New("the model has every class of the data, so there is none to add")
	case label.Class(added, label.CatchAll) >= 0:
		return nil, fmt.Errorf("%q stands for all other traffic, and cannot be added later", label.CatchAll)
	case len(m.Classes)+len(added) > model.MaxClasses:
		return nil, fmt.Errorf("%d classes and %d more, and a model has at most %d",
			len(m.Classes), len(added), model.MaxClasses)
	case len(added) > units/4:
		return nil, fmt.Errorf("each new class takes a hidden unit; the model can spare %d of its %d, and not %d",
			units/4, units, len(added))
	}
	return added, model.ValidateClasses(slices.Concat(m.Classes, added))
}

func clone(l model.Layer) model.Layer {
	l.Bias, l.Weights = slices.Clone(l.Bias), slices.Clone(l.Weights)
	for i, row := range l.Weights {
		l.Weights[i] = slices.Clone(row)
	}
	return l
}

// traceOf evaluates a model on a whole view, which no verdict settles.
func traceOf(m *model.Model, view []traffic.Observation) model.Trace {
	run := m.NewRun()
	for i := range view {
		run.Observe(&view[i])
	}
	return run.Trace()
}
