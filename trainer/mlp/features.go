package mlp

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
	"github.com/wiresum/wiresum/trainer/internal/views"
)

// sizeFeatures never depends on the data, so that a retrained model fits
// the program that is running. It leaves out Size, which changes with the IP
// version and the TCP options.
func sizeFeatures() traffic.Features {
	flag := func(f traffic.Field) traffic.Axis { return traffic.Axis{Field: f, Edges: []uint16{1}} }
	direction, transport := flag(traffic.Direction), flag(traffic.Transport)
	// Position 0 needs no bin of its own: the payload axis tells it from 1.
	position := traffic.Axis{Field: traffic.Position, Edges: []uint16{2, 3, 4, 5}}
	return traffic.Features{
		{Name: "payload", Axes: []traffic.Axis{transport, direction, payloadAxis(64, 1.028)}},
		{Name: "opening", Axes: []traffic.Axis{transport, flag(traffic.Midstream), direction, position, payloadAxis(8, 1.25)}},
	}
}

// headFeatures has a feature for each of the first bytes of a flow's first payloads.
func headFeatures() (features traffic.Features) {
	add := func(count int, field func(int) traffic.Field) {
		for offset := range count {
			f := field(offset)
			features = append(features, traffic.Feature{Name: string(f), Axes: []traffic.Axis{{Field: f}}, Payloads: views.Opening})
		}
	}
	add(traffic.HeadSize, traffic.Byte)
	add(traffic.Excesses, traffic.Excess)
	return features
}

// portFeature has a bin for each of the commonest ports of the data. It always
// has as many, so that a retrained model fits the program that is running.
func portFeature(data *traffic.Dataset) traffic.Feature {
	const edges = 256
	flows := map[uint16]int{}
	for _, sample := range data.Samples {
		flows[min(sample.Key.LowPort, sample.Key.HighPort)]++
	}
	ports := slices.SortedFunc(maps.Keys(flows), func(a, b uint16) int { return cmp.Or(flows[b]-flows[a], cmp.Compare(a, b)) })
	chosen := map[uint16]bool{}
	for _, port := range ports[:min(len(ports), edges/2)] {
		chosen[port], chosen[port+1] = true, true
	}
	delete(chosen, 0)
	for spare := uint16(math.MaxUint16); len(chosen) < edges; spare-- {
		chosen[spare] = true
	}
	axes := []traffic.Axis{{Field: traffic.Transport, Edges: []uint16{1}}, {Field: traffic.Port, Edges: slices.Sorted(maps.Keys(chosen))}}
	return traffic.Feature{Name: "port", Axes: axes, Payloads: 1}
}

// payloadAxis has bins of one byte, then bins that grow by a ratio, up to a full segment.
func payloadAxis(exact uint16, ratio float64) traffic.Axis {
	const fullSegment = 1460
	axis := traffic.Axis{Field: traffic.Payload}
	for edge := range exact {
		axis.Edges = append(axis.Edges, edge+1)
	}
	for edge := float64(exact + 1); edge <= fullSegment; edge = math.Round(edge * ratio) {
		axis.Edges = append(axis.Edges, uint16(edge))
	}
	return axis
}

// knotSpacings are the scales, in bins, at which neighbouring sizes share parameters.
var knotSpacings = []int{1, 4, 16}

// basis expresses each row of the first layer as a sum of parameter rows.
type basis struct {
	autodiff.Sparse
	parameters int
}

// plainBasis gives every input a row of its own.
func plainBasis(features traffic.Features) *basis {
	b := &basis{}
	for range features.Inputs() {
		b.addFreeRow()
	}
	return b
}

// smoothBasis makes the rows along each feature's last axis, the payload, a sum of
// piecewise linear curves, from fine to coarse. A size that training never met
// then weighs about as much as its neighbours. The device pays nothing for
// this: it gets the sums.
func smoothBasis(features traffic.Features) *basis {
	b := &basis{}
	for _, f := range features {
		last := f.Axes[len(f.Axes)-1]
		if last.Field != traffic.Payload {
			for range f.Cells() {
				b.addFreeRow()
			}
			continue
		}
		bins := last.Bins()
		for range f.Cells() / bins {
			b.addFreeRow() // no payload is not a small payload
			b.addCurves(bins - 1)
		}
	}
	return b
}

func (b *basis) addFreeRow() {
	b.Add(b.parameters, 1)
	b.EndRow()
	b.parameters++
}

func (b *basis) addCurves(bins int) {
	first := b.parameters
	for bin := range bins {
		b.parameters = first
		for _, spacing := range knotSpacings {
			knot, beyond := b.parameters+bin/spacing, float64(bin%spacing)/float64(spacing)
			b.Add(knot, 1-beyond)
			if beyond > 0 {
				b.Add(knot+1, beyond)
			}
			b.parameters += (bins+spacing-2)/spacing + 1
		}
		b.EndRow()
	}
}
