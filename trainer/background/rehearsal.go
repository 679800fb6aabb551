package background

import (
	"slices"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

// Rehearsal returns what stands in for a model's training data when classes are added to it. It has the
// flows of the added classes, which come first, then those of data's other classes, and then the taught protocols.
// Of those it lacks what looks like an added class, unless the model has a class of that name.
func Rehearsal(data *traffic.Dataset, old, added []string) (*traffic.Dataset, error) {
	taught, err := Taught()
	if err != nil {
		return nil, err
	}
	all := &traffic.Dataset{Classes: slices.Clone(added), Foreign: data.Foreign}
	take := func(from *traffic.Dataset, wanted func(name string) bool) {
		for _, sample := range from.Samples {
			name := from.Classes[sample.Class]
			if !wanted(name) {
				continue
			}
			if sample.Class = label.Class(all.Classes, name); sample.Class < 0 {
				sample.Class, all.Classes = len(all.Classes), append(all.Classes, name)
			}
			sample.Capture += len(all.Captures)
			all.Samples = append(all.Samples, sample)
		}
		all.Captures = append(all.Captures, from.Captures...)
	}
	isAdded := func(name string) bool { return label.Class(added, name) >= 0 }
	take(data, isAdded)
	alike, err := lookAlikes(all)
	take(data, func(name string) bool { return !isAdded(name) })
	take(taught, func(name string) bool { return label.Class(old, name) >= 0 || !isAdded(name) && alike[name] == nil })
	return all, err
}
