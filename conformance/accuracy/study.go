package accuracy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

// Trainer makes a model of any kind, with the classes of data in their order.
// It is called from several goroutines at once, and may report its progress.
type Trainer func(ctx context.Context, data *traffic.Dataset, progress func(done, total int)) (*model.Model, error)

// maxFolds bounds Options.Folds.
const maxFolds = 100

// holdoutFolds is how many folds the data is cut into when only one is tested.
const holdoutFolds = 4

// Options are the choices of a study. The zero Options are the defaults.
type Options struct {
	// Folds asks for cross-validation. Without it, one quarter is held out.
	Folds int
	// LeaveOut also trains without each class in turn, to see how many of its
	// flows are taken for another class.
	LeaveOut bool
	Seed     uint64 // of the splits

	// These are optional, and never called concurrently.
	Warn     func(message string)
	Progress func(done, total int)
}

// Study is a model trained on all of a data set, and what to expect of it: the
// scores of models that were trained in the same way on a part, on the rest.
type Study struct {
	Model *model.Model `json:"-"`
	// A report pools its folds. It is nil if no class has two flows, or two captures.
	ByFlow    *Report   `json:"by_flow"`
	ByCapture *Report   `json:"by_capture"`
	LeftOut   []Foreign `json:"left_out,omitempty"`
	// Unseen is how Model does on recorded protocols that no training meets. It is nil for a table.
	Unseen *Foreign `json:"unseen,omitempty"`
}

// Train makes a study, on all cores.
func Train(ctx context.Context, data *traffic.Dataset, train Trainer, options Options) (*Study, error) {
	if err := errors.Join(model.ValidateClasses(data.Classes), options.validate(data)); err != nil {
		return nil, err
	}
	study, p := newStudy(data, options)
	flowFolds, captureFolds := p.addFolds(byFlow), p.addFolds(byCapture)
	if options.LeaveOut {
		study.LeftOut = p.addLeftOut()
	}
	if err := p.run(ctx, train); err != nil {
		return nil, err
	}
	calibrate(study.Model, data, slices.Concat(flowFolds, captureFolds))
	j, err := newJudge(study.Model)
	if err != nil {
		return nil, err
	}
	var errs [3]error
	study.Unseen, errs[0] = j.unseen(data)
	study.ByFlow, errs[1] = pool(flowFolds)
	study.ByCapture, errs[2] = pool(captureFolds)
	return study, cmp.Or(errs[:]...)
}

// newStudy returns an empty study, and a plan whose first job trains its model on all the data.
func newStudy(data *traffic.Dataset, options Options) (*Study, *plan) {
	study, p := &Study{}, &plan{data: data, Options: options}
	p.warnOfClasses()
	p.jobs = []job{{
		data: func() *traffic.Dataset { return data },
		use:  func(m *model.Model, _ *traffic.Dataset) error { study.Model = m; return nil },
	}}
	return study, p
}

func (o Options) validate(data *traffic.Dataset) error {
	switch {
	case o.Folds != 0 && (o.Folds < 2 || o.Folds > maxFolds):
		return fmt.Errorf("%d folds; there must be 2 to %d", o.Folds, maxFolds)
	case o.LeaveOut && len(data.Classes) < 3:
		return errors.New("leaving a class out needs at least three classes")
	}
	return nil
}

// plan is the trainings of a study. Each fills in a result of its own, so the
// order in which they finish changes nothing.
type plan struct {
	Options
	data *traffic.Dataset
	jobs []job
}

type job struct {
	data func() *traffic.Dataset // made late, so that only running jobs hold a copy
	use  func(m *model.Model, trainedOn *traffic.Dataset) error
}

func (p *plan) warnOfClasses() {
	if p.Warn == nil {
		return
	}
	for class, name := range p.data.Classes {
		if twin := label.Class(p.data.Classes[:class], name); twin >= 0 {
			p.Warn(fmt.Sprintf("%q and %q differ only in letter case, and are trained as two classes", p.data.Classes[twin], name))
		}
	}
	for class, captures := range groupsByClass(p.data, byCapture) {
		switch name := p.data.Classes[class]; {
		case len(captures) == 1 && len(captures[0]) == 1:
			p.Warn(fmt.Sprintf("class %q has one flow: it is trained on, but cannot be tested", name))
		case len(captures) == 1 && len(p.data.Captures) > 0:
			p.Warn(fmt.Sprintf("class %q has one capture: its score by flow is likely too high, and it has none by capture", name))
		}
	}
}

// fold is a model, and the flows that it was not trained on.
type fold struct {
	model    *model.Model
	baseline *bayes
	held     []traffic.Sample
}

// addFolds returns the folds that its jobs will fill in.
func (p *plan) addFolds(groupOf grouping) (folds []*fold) {
	foldOf := assignFolds(p.data, groupOf, cmp.Or(p.Folds, holdoutFolds), p.Seed)
	for number := range max(p.Folds, 1) {
		if !slices.Contains(foldOf, number) {
			continue // there are more folds than groups
		}
		f := &fold{}
		folds, p.jobs = append(folds, f), append(p.jobs, job{
			data: func() (rest *traffic.Dataset) { rest, f.held = holdOut(p.data, foldOf, number); return rest },
			use: func(m *model.Model, rest *traffic.Dataset) error {
				f.model, f.baseline = m, fitBayes(m, rest)
				return nil
			},
		})
	}
	return folds
}

// calibrate gives all models of a study the settling margin that the held-out flows call for.
// The paper's rule knows none, and a table has no packets to find one by.
func calibrate(m *model.Model, data *traffic.Dataset, folds []*fold) {
	if m.Decision.Rule != model.Margin || data.Columns != nil {
		return
	}
	var l leads
	for _, f := range folds {
		for i := range f.held {
			l.add(f.model, model.VerdictFor(f.held[i].Class), &f.held[i].Flow)
		}
	}
	m.Decision.Settle = l.margin(m.Decision.Settle)
	for _, f := range folds {
		f.model.Decision.Settle = m.Decision.Settle
	}
}

func pool(folds []*fold) (*Report, error) {
	if len(folds) == 0 {
		return nil, nil
	}
	m := folds[0].model
	var outcomes []outcome
	all, baseline := newTotals(m), newConfusion(len(m.Classes))
	for _, f := range folds {
		j, err := newJudge(f.model)
		if err != nil {
			return nil, err
		}
		for _, sample := range f.held {
			o := j.outcome(sample.Class, &sample)
			all.add(&o)
			baseline.add(sample.Class, f.baseline.verdict(&sample))
			outcomes = append(outcomes, o)
		}
	}
	return summarize(m, all, outcomes, Baseline{bayesName, baseline.score()}), nil
}

// addLeftOut returns where the count of each class will be.
func (p *plan) addLeftOut() []Foreign {
	counts := make([]Foreign, len(p.data.Classes))
	for class, name := range p.data.Classes {
		p.jobs = append(p.jobs, job{
			data: func() *traffic.Dataset { return withoutClass(p.data, class) },
			use: func(m *model.Model, _ *traffic.Dataset) error {
				j, err := newJudge(m)
				if err == nil {
					counts[class] = j.foreign(name, samplesOf(p.data, class))
				}
				return err
			},
		})
	}
	return counts
}

func (p *plan) run(ctx context.Context, train Trainer) error {
	group, ctx := errgroup.WithContext(ctx)
	// One more than the cores, so that the three jobs of a plain study share two evenly.
	group.SetLimit(runtime.GOMAXPROCS(0) + 1)
	m := &meter{report: p.Progress, parts: make([]int, len(p.jobs))}
	for i, j := range p.jobs {
		group.Go(func() error {
			data := j.data()
			trained, err := train(ctx, data, func(done, total int) { m.set(i, done, total) })
			if err != nil {
				return err
			}
			return j.use(trained, data)
		})
	}
	return group.Wait()
}

// meter adds up the progress of jobs.
type meter struct {
	report func(done, total int)
	mutex  sync.Mutex
	parts  []int
	done   int
}

func (m *meter) set(job, done, total int) {
	const partsPerJob = 1000
	if m.report == nil {
		return
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	parts := partsPerJob * done / max(total, 1)
	m.done += parts - m.parts[job]
	m.parts[job] = parts
	m.report(m.done, partsPerJob*len(m.parts))
}
