package mlp

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/background"
)

// some returns the flows of some classes, and no others.
func some(t *testing.T, data *traffic.Dataset, classes ...string) *traffic.Dataset {
	part := *data
	part.Samples = slices.Clone(data.Samples)
	must.Do(t, part.Keep(classes))
	part.Foreign = nil
	return &part
}

// No class of this model has a flow in the background, nor in the data of the next one.
func TestExtendKeepsClassesOfWhichItHasNoFlow(t *testing.T) {
	data, fresh, unseen := greeted(1, traffic.HeadSize), greeted(2, traffic.HeadSize), must.Be(background.Unseen())
	old := must.Get(Train(t.Context(), some(t, data, data.Classes[:2]...), Options{Steps: 200}))(t)
	stored := must.Be(old.Encode())
	first := must.Get(Extend(t.Context(), old, some(t, data, data.Classes[2]), Options{Steps: 200}))(t)
	second := must.Get(Extend(t.Context(), first, some(t, unseen, "nats"), Options{Steps: 200}))(t)
	if !bytes.Equal(stored, must.Be(old.Encode())) {
		t.Error("the old model was changed")
	}
	if want := append(slices.Clone(data.Classes), "nats"); !slices.Equal(second.Classes, want) {
		t.Fatalf("the classes are %v, want %v", second.Classes, want)
	}
	changed := map[int]bool{}
	for input, row := range second.Layers[0].Weights {
		for unit, weight := range row {
			if weight != old.Layers[0].Weights[input][unit] {
				changed[unit] = true
			}
		}
	}
	right := shareNamed(second, fresh, func(class int, v model.Verdict) bool { return v.Class() == class })
	nats := shareNamed(second, some(t, unseen, "nats"), func(_ int, v model.Verdict) bool { return v.Class() == 3 })
	accepted := shareNamed(second, unseen, func(class int, v model.Verdict) bool {
		return v != model.Unknown && unseen.Classes[class] != "nats"
	})
	if len(changed) != 2 || right < 0.99 || nats < 0.95 || accepted > 0.05 {
		t.Errorf("%d units changed; named: %.2f of the earlier classes, %.2f of the last, %.2f of foreign flows",
			len(changed), right, nats, accepted)
	}
}

func TestExtendRefuses(t *testing.T) {
	names := func(prefix string, count int) (classes []string) {
		for i := range count {
			classes = append(classes, fmt.Sprint(prefix, i))
		}
		return classes
	}
	for want, c := range map[string]struct {
		options Options
		classes int
		added   []string
	}{
		"default preset":        {Options{Preset: Sizes}, 2, []string{"new"}},
		"only to a network":     {Options{Preset: Paper}, 2, []string{"new"}},
		"none to add":           {Options{Ports: true}, 2, []string{"OLD1"}},
		"cannot be added later": {Options{}, 2, []string{"other"}},
		"at most 64":            {Options{}, 63, names("new", 2)},
		"spare 8 of its 32":     {Options{}, 2, names("new", 9)},
		"has no flow":           {Options{}, 2, []string{"new"}},
	} {
		m := must.Get(c.options.blankModel(&traffic.Dataset{Classes: names("old", c.classes)}))(t)
		_, err := Extend(t.Context(), m, &traffic.Dataset{Classes: c.added}, Options{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}
