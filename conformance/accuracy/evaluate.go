package accuracy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

// StudiedFlows is the most flows of a corpus that are also joined late, seen in
// one direction and compared with float, which takes many times longer than a verdict.
const StudiedFlows = 5000

// evaluation scores flows whose classes it matches with the model's by name.
type evaluation struct {
	*judge
	names   []string
	classOf []int // in the model, or -1
	totals  *totals
	lacking []Foreign // by name, where the model has no class
}

func newEvaluation(m *model.Model, names []string) (*evaluation, error) {
	j, err := newJudge(m)
	e := &evaluation{judge: j, names: names, totals: newTotals(m)}
	for _, name := range names {
		e.classOf, e.lacking = append(e.classOf, label.Class(m.Classes, name)), append(e.lacking, Foreign{Name: name, As: map[string]int{}})
	}
	return e, err
}

// Evaluate scores a model on data, whose classes it matches by name. The
// baseline always answers with the most common class.
func Evaluate(m *model.Model, data *traffic.Dataset) (*Report, error) {
	if data.Columns != nil && len(data.Columns) != m.Inputs() {
		return nil, fmt.Errorf("the table has %d columns, and the model %d inputs", len(data.Columns), m.Inputs())
	}
	e, err := newEvaluation(m, data.Classes)
	if err != nil {
		return nil, err
	}
	own := &traffic.Dataset{Classes: data.Classes, Columns: data.Columns}
	for _, sample := range data.Samples {
		if e.classOf[sample.Class] < 0 {
			e.lacking[sample.Class].add(m, e.lastVerdict(&sample))
		} else {
			own.Samples = append(own.Samples, sample)
		}
	}
	outcomes := e.study(own)
	for i := range outcomes {
		e.totals.add(&outcomes[i])
	}
	return e.report(own, outcomes)
}

// EvaluateCorpus is Evaluate for captures of any length. The native engine gives every flow its
// verdict, and StudiedFlows of them are studied further. It also counts the flows that lack payload bytes.
func EvaluateCorpus(ctx context.Context, m *model.Model, corpus *traffic.Corpus) (_ *Report, flows, cut int, _ error) {
	if err := corpus.NeedLabels(); err != nil {
		return nil, 0, 0, err
	}
	e, err := newEvaluation(m, corpus.Classes)
	if err != nil {
		return nil, 0, 0, err
	}
	classifier, err := e.classifier()
	if err != nil {
		return nil, 0, 0, err
	}
	var current *native.Flow
	studied := traffic.Reservoir{Limit: StudiedFlows}
	if err := corpus.EachLabelled(func(r *traffic.Reader, emit func(*traffic.Flow) error) error {
		return classifier.ClassifyCapture(ctx, r, func(f *native.Flow) error { current = f; return emit(f.Recorded) })
	}, func(_ traffic.Capture, flow *traffic.Flow, class string) error {
		if flows++; current.Cut {
			cut++
		}
		if name := slices.Index(e.names, class); e.count(name, current) {
			studied.Offer(flow, name, 0)
		}
		return nil
	}); err != nil {
		return nil, 0, 0, err
	}
	own := &traffic.Dataset{Classes: e.names, Samples: studied.Samples}
	r, err := e.report(own, e.study(own))
	return r, flows, cut, err
}

func (e *evaluation) classifier() (*native.Classifier, error) {
	b, err := native.Build(e.compiled, bundle.Frame{})
	if err != nil {
		return nil, err
	}
	classifier, err := native.NewClassifier(native.DefaultMaxFlows, b)
	if err == nil {
		classifier.Keep = Steps(e.model.Window)
	}
	return classifier, err
}

// count takes a flow with one of the names, and reports whether that is a class of the model.
func (e *evaluation) count(name int, f *native.Flow) bool {
	o := outcome{class: e.classOf[name], fixed: f.Verdicts[0]}
	if o.class < 0 {
		e.lacking[name].add(e.model, o.fixed)
		return false
	}
	if at := f.SettledAt[0]; at > 0 && o.fixed != model.Unknown {
		o.settledAt, o.onFirstPayload = at, f.Recorded.FirstPayload() == &f.Recorded.Steps[at-1]
	}
	e.totals.add(&o)
	return true
}

func (e *evaluation) study(own *traffic.Dataset) []outcome {
	outcomes := make([]outcome, len(own.Samples))
	for i := range own.Samples {
		outcomes[i] = e.outcome(e.classOf[own.Samples[i].Class], &own.Samples[i])
	}
	return outcomes
}

func (e *evaluation) report(own *traffic.Dataset, outcomes []outcome) (_ *Report, err error) {
	m := e.model
	if len(outcomes) == 0 {
		return nil, fmt.Errorf("the data (%s) has none of the model's classes (%s)", strings.Join(e.names, ", "), strings.Join(m.Classes, ", "))
	}
	flows, always := make([]int, len(m.Classes)), newConfusion(len(m.Classes))
	for class := range flows {
		flows[class] = e.totals.whole.class(class).Flows
	}
	for class := range flows {
		always[class][model.VerdictFor(slices.Index(flows, slices.Max(flows)))] = flows[class]
	}
	r := summarize(m, e.totals, outcomes, Baseline{"most common class", always.score()})
	for _, f := range e.lacking {
		if f.Flows > 0 {
			r.Foreign = append(r.Foreign, f)
		}
	}
	r.Unseen, err = e.unseen(own)
	return r, err
}
