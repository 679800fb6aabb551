package accuracy

import (
	"math/rand/v2"
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// A grouping names the group of the sample with some index. No group is split
// between training and test.
type grouping func(index int, sample *traffic.Sample) int

func byFlow(index int, _ *traffic.Sample) int { return index }

func byCapture(_ int, sample *traffic.Sample) int { return sample.Capture }

// neverTested is the fold of a class that has one group: holding that out
// would leave nothing to learn the class from.
const neverTested = -1

// assignFolds returns the fold of every sample. Each class's groups are dealt
// in random order, each to the fold that has the fewest flows of the class. So
// fold 0 has every class that can be tested, and no fold has a whole class.
func assignFolds(data *traffic.Dataset, groupOf grouping, folds int, seed uint64) []int {
	random := rand.New(rand.NewPCG(seed, 1))
	foldOf := slices.Repeat([]int{neverTested}, len(data.Samples))
	for _, groups := range groupsByClass(data, groupOf) {
		if len(groups) < 2 {
			continue
		}
		random.Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
		flows := make([]int, folds)
		for _, group := range groups {
			fold := slices.Index(flows, slices.Min(flows))
			flows[fold] += len(group)
			for _, sample := range group {
				foldOf[sample] = fold
			}
		}
	}
	return foldOf
}

// groupsByClass returns indices of samples, by class and then by group.
func groupsByClass(data *traffic.Dataset, groupOf grouping) [][][]int {
	type key struct{ class, group int }
	groups, places := make([][][]int, len(data.Classes)), map[key]int{}
	for i := range data.Samples {
		sample := &data.Samples[i]
		k := key{sample.Class, groupOf(i, sample)}
		if _, seen := places[k]; !seen {
			places[k] = len(groups[k.class])
			groups[k.class] = append(groups[k.class], nil)
		}
		groups[k.class][places[k]] = append(groups[k.class][places[k]], i)
	}
	return groups
}

// holdOut separates one fold from the rest.
func holdOut(data *traffic.Dataset, foldOf []int, fold int) (rest *traffic.Dataset, held []traffic.Sample) {
	rest = &traffic.Dataset{Classes: data.Classes, Captures: data.Captures, Columns: data.Columns, Foreign: data.Foreign}
	for i, sample := range data.Samples {
		if foldOf[i] == fold {
			held = append(held, sample)
		} else {
			rest.Samples = append(rest.Samples, sample)
		}
	}
	return rest, held
}

// withoutClass returns the data as if one class had never been recorded.
func withoutClass(data *traffic.Dataset, class int) *traffic.Dataset {
	rest := &traffic.Dataset{Classes: slices.Delete(slices.Clone(data.Classes), class, class+1), Captures: data.Captures, Columns: data.Columns, Foreign: data.Foreign}
	for _, sample := range data.Samples {
		if sample.Class == class {
			continue
		}
		if sample.Class > class {
			sample.Class--
		}
		rest.Samples = append(rest.Samples, sample)
	}
	return rest
}
