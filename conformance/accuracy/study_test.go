package accuracy

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// threeClasses has four captures of two flows of "a" and of "b", and one flow of "c".
func threeClasses() *traffic.Dataset {
	data := &traffic.Dataset{Classes: []string{"a", "b", "c"}, Samples: []traffic.Sample{sample(2, 8, medium)}}
	for i := range 8 {
		data.Samples = append(data.Samples, sample(0, i/2, small), sample(1, 4+i/2, large))
	}
	return data
}

func trainMajority(_ context.Context, data *traffic.Dataset, progress func(done, total int)) (*model.Model, error) {
	progress(1, 2)
	progress(2, 2)
	return majority(data.Classes...), nil
}

func TestFoldsKeepGroupsWholeAndClassesInTraining(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const classes = 3
		data := &traffic.Dataset{Classes: make([]string, classes)}
		for _, capture := range rapid.SliceOfN(rapid.IntRange(0, 11), 1, 40).Draw(t, "captures") {
			data.Samples = append(data.Samples, sample(capture%classes, capture, small))
		}
		folds := rapid.IntRange(2, 8).Draw(t, "folds")
		foldOf := assignFolds(data, byCapture, folds, rapid.Uint64().Draw(t, "seed"))
		for fold := range folds {
			rest, held := holdOut(data, foldOf, fold)
			if len(rest.Samples)+len(held) != len(data.Samples) {
				t.Fatalf("fold %d loses flows", fold)
			}
			for _, s := range held {
				leaked := slices.ContainsFunc(rest.Samples, func(r traffic.Sample) bool { return r.Capture == s.Capture })
				if leaked || len(samplesOf(rest, s.Class)) == 0 {
					t.Fatalf("fold %d of %v splits a capture or takes a whole class", fold, foldOf)
				}
			}
		}
	})
}

func TestTrain(t *testing.T) {
	for _, c := range []struct {
		folds, tested int
		trainedOn     []int // flows, of every training
	}{
		{0, 4, []int{13, 13, 17}},
		{2, 16, []int{9, 9, 9, 9, 17}},
		{50, 16, []int{13, 13, 13, 13, 15, 15, 15, 15, 15, 15, 15, 15, 17}},
	} {
		var mutex sync.Mutex
		var trainedOn []int
		var warnings []string
		var progress float64
		study, err := Train(t.Context(), threeClasses(), func(ctx context.Context, data *traffic.Dataset, progress func(done, total int)) (*model.Model, error) {
			mutex.Lock()
			defer mutex.Unlock()
			trainedOn = append(trainedOn, len(data.Samples))
			return trainMajority(ctx, data, progress)
		}, Options{
			Folds:    c.folds,
			Warn:     func(message string) { warnings = append(warnings, message) },
			Progress: func(done, total int) { progress = float64(done) / float64(total) },
		})
		if err != nil {
			t.Fatal(err)
		}
		if slices.Sort(trainedOn); !slices.Equal(trainedOn, c.trainedOn) || progress != 1 || study.Model == nil {
			t.Errorf("%d folds: trained on %v, want %v; progress %g", c.folds, trainedOn, c.trainedOn, progress)
		}
		for _, r := range []*Report{study.ByFlow, study.ByCapture} {
			if want := (Score{c.tested, 1, 1}); r.Score != want || r.Baseline.Score != want {
				t.Errorf("%d folds: %+v with baseline %+v, want %+v", c.folds, r.Score, r.Baseline, want)
			}
		}
		if len(warnings) != 1 || !strings.Contains(warnings[0], `"c" has one flow`) {
			t.Errorf("%d folds: warnings %q", c.folds, warnings)
		}
	}
}

func TestLeaveOut(t *testing.T) {
	study, err := Train(t.Context(), threeClasses(), trainMajority, Options{LeaveOut: true})
	if err != nil {
		t.Fatal(err)
	}
	want := []Foreign{{"a", 8, 8, map[string]int{"b": 8}}, {"b", 8, 8, map[string]int{"c": 8}}, {"c", 1, 0, map[string]int{}}}
	if diff := cmp.Diff(want, study.LeftOut); diff != "" {
		t.Error(diff)
	}
	rest := withoutClass(threeClasses(), 0)
	if !slices.Equal(rest.Classes, []string{"b", "c"}) || len(rest.Samples) != 9 || len(samplesOf(rest, 0)) != 8 {
		t.Errorf("without a: %v", rest)
	}
}

func TestTrainErrors(t *testing.T) {
	failure := errors.New("diverged")
	failing := func(context.Context, *traffic.Dataset, func(int, int)) (*model.Model, error) { return nil, failure }
	for want, options := range map[string]Options{"diverged": {}, "1 folds": {Folds: 1}, "101 folds": {Folds: 101}, "three classes": {LeaveOut: true}} {
		if _, err := Train(t.Context(), withoutClass(threeClasses(), 2), failing, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
