package mlp

import (
	"math"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
)

// defaultFeatures never depends on the data, so that a retrained model fits
// the program that is running. It leaves out Size, which changes with the IP
// version and the TCP options.
func defaultFeatures() traffic.Features {
	flag := func(f traffic.Field) traffic.Axis { return traffic.Axis{Field: f, Edges: []uint16{1}} }
	direction, transport := flag(traffic.Direction), flag(traffic.Transport)
	position := traffic.Axis{Field: traffic.Position, Edges: []uint16{1, 2, 3, 4, 5}}
	return traffic.Features{
		{Name: "payload", Axes: []traffic.Axis{transport, direction, payloadAxis(1.04)}},
		{Name: "opening", Axes: []traffic.Axis{transport, flag(traffic.Midstream), direction, position, payloadAxis(1.22)}},
	}
}

// payloadAxis has bins that grow by a ratio, from single bytes to a full segment.
func payloadAxis(ratio float64) traffic.Axis {
	const fullSegment = 1460
	axis := traffic.Axis{Field: traffic.Payload}
	for edge := 1.0; edge <= fullSegment; edge = max(edge+1, math.Round(edge*ratio)) {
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
	b := &basis{parameters: features.Inputs()}
	for input := range b.parameters {
		b.Add(input, 1)
		b.EndRow()
	}
	return b
}

// smoothBasis makes the rows along each feature's last axis a sum of
// piecewise linear curves, from fine to coarse. A size that training never met
// then weighs about as much as its neighbours. The device pays nothing for
// this: it gets the sums.
func smoothBasis(features traffic.Features) *basis {
	b := &basis{}
	for _, f := range features {
		bins := f.Axes[len(f.Axes)-1].Bins()
		for range f.Cells() / bins {
			b.addCurves(bins)
		}
	}
	return b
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
