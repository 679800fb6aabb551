package mlp

import "github.com/wiresum/wiresum/traffic"

// eventIndex is Features.AppendEvents with the searches done beforehand. They
// would take a quarter of the training time.
type eventIndex []indexedFeature

type indexedFeature struct {
	traffic.Feature
	first int // input
	axes  []indexedAxis
}

type indexedAxis struct {
	field traffic.Field
	bins  int
	binOf []int // by value, up to the last edge
}

func newEventIndex(features traffic.Features) eventIndex {
	index := make(eventIndex, len(features))
	for i, feature := range features {
		index[i].Feature, index[i].first = feature, features[:i].Inputs()
		for _, axis := range feature.Axes {
			binOf := make([]int, int(axis.Edges[len(axis.Edges)-1])+1)
			for value := range binOf {
				binOf[value] = axis.Bin(uint16(value))
			}
			index[i].axes = append(index[i].axes, indexedAxis{axis.Field, axis.Bins(), binOf})
		}
	}
	return index
}

func (index eventIndex) appendEvents(events []int, o *traffic.Observation) []int {
	for f := range index {
		feature, cell := &index[f], 0
		if !feature.Covers(o) {
			continue
		}
		for i := range feature.axes {
			axis := &feature.axes[i]
			cell = cell*axis.bins + axis.binOf[min(int(o.Get(axis.field)), len(axis.binOf)-1)]
		}
		events = append(events, feature.first+cell)
	}
	return events
}
