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
	// Position 0 needs no bin of its own: the payload axis tells it from 1.
	position := traffic.Axis{Field: traffic.Position, Edges: []uint16{2, 3, 4, 5}}
	return traffic.Features{
		{Name: "payload", Axes: []traffic.Axis{transport, direction, payloadAxis(64, 1.028)}},
		{Name: "opening", Axes: []traffic.Axis{transport, flag(traffic.Midstream), direction, position, payloadAxis(8, 1.25)}},
	}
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
		bins := f.Axes[len(f.Axes)-1].Bins()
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
