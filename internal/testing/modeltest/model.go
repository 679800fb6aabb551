// Package modeltest makes models and traffic for the tests of every layer.
package modeltest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Paper returns the paper's 50-8-3 network with seeded random weights.
func Paper(seed uint64) *model.Model {
	m := &model.Model{Window: model.DefaultWindow, Features: traffic.PaperFeatures(), SignForTanh: true, Decision: model.Decision{Rule: model.Softmax, Threshold: 0.1}}
	return fill(m, model.Tanh, 8, 3, uniform(seed, 2))
}

// Rich returns a sign network over every field, with seeded random weights.
func Rich(seed uint64, units, classes int) *model.Model {
	payload := traffic.Axis{Field: traffic.Payload, Edges: []uint16{1, 4, 8, 16, 32, 64, 256, 1024}}
	m := &model.Model{Window: model.DefaultWindow, Decision: model.Decision{Rule: model.Margin, Threshold: 0.5}, Features: traffic.Features{
		{Name: "payload", Axes: []traffic.Axis{payload, flagAxis(traffic.Direction), flagAxis(traffic.Transport)}},
		{Name: "opening", Axes: []traffic.Axis{{Field: traffic.Position, Edges: []uint16{1, 2, 3, 4}}, payload, flagAxis(traffic.Midstream)}},
		{Name: "size", Axes: []traffic.Axis{{Field: traffic.Size, Edges: []uint16{64, 128, 1500}}}},
	}}
	return fill(m, model.Sign, units, classes, uniform(seed, 2))
}

// Bytes returns a sign network like a trained one, with seeded random weights: it reads the head of a flow's first
// payloads and its port, has a score for no class, and settles by a margin.
func Bytes(seed uint64, units, classes int) *model.Model {
	first := func(payloads int, axes ...traffic.Axis) traffic.Feature {
		return traffic.Feature{Name: string(axes[0].Field), Axes: axes, Payloads: payloads}
	}
	m := &model.Model{Window: 8, Decision: model.Decision{Rule: model.Margin, Threshold: 0.5, Reject: true, Settle: 3}}
	m.Features = traffic.Features{
		first(0, traffic.Axis{Field: traffic.Payload, Edges: []uint16{1, 16, 256}}, flagAxis(traffic.Direction)),
		first(1, traffic.Axis{Field: traffic.Port, Edges: []uint16{1024, 20000}}),
		first(1, traffic.Axis{Field: traffic.Byte(0)}),
		first(2, traffic.Axis{Field: traffic.Byte(traffic.HeadSize - 1), Edges: []uint16{1, 128, 255, traffic.Absent}}),
		first(3, traffic.Axis{Field: traffic.Excess(3)}, flagAxis(traffic.Transport)),
	}
	return fill(m, model.Sign, units, classes, uniform(seed, 2))
}

func flagAxis(f traffic.Field) traffic.Axis { return traffic.Axis{Field: f, Edges: []uint16{1}} }

// A weigher gives the weight that leads to a unit.
type weigher func(unit int) float64

func uniform(seed uint64, limit float64) weigher {
	random := rand.New(rand.NewPCG(seed, 1))
	return func(int) float64 { return (2*random.Float64() - 1) * limit }
}

func row(length int, weight weigher) []float64 {
	weights := make([]float64, length)
	for i := range weights {
		weights[i] = weight(i)
	}
	return weights
}

func layer(activation model.Activation, inputs, outputs int, weight weigher) model.Layer {
	l := model.Layer{Activation: activation, Bias: row(outputs, weight)}
	for range inputs {
		l.Weights = append(l.Weights, row(outputs, weight))
	}
	return l
}

func fill(m *model.Model, activation model.Activation, units, classes int, weight weigher) *model.Model {
	for class := range classes {
		m.Classes = append(m.Classes, fmt.Sprintf("class%d", class))
	}
	m.Kind, m.Layers = model.MLP, []model.Layer{layer(activation, m.Features.Inputs(), units, weight)}
	m.Layers = append(m.Layers, layer(model.Identity, units, m.Outputs(), weight))
	return m
}

// Draw compiles a random model with random options. In one of four, every
// weight is the format's largest and each unit has one sign, which is the
// worst case for overflow and for a carry between lanes.
func Draw(t *rapid.T) *compiler.Compiled {
	bits := rapid.IntRange(2, 22).Draw(t, "bits")
	options := compiler.Options{
		Lowering: rapid.SampledFrom([]compiler.Lowering{compiler.Fused, compiler.Paper}).Draw(t, "lowering"),
		Format:   compiler.Format{Bits: bits, Frac: rapid.IntRange(0, bits-1).Draw(t, "frac")},
		Headroom: compiler.Headroom{Units: rapid.IntRange(0, 20).Draw(t, "headroom for units"), Classes: rapid.IntRange(0, 10).Draw(t, "headroom for classes")},
	}
	largest := math.Ldexp(math.Ldexp(1, bits-1)-1, -options.Format.Frac)
	seed := rapid.Uint64().Draw(t, "seed")
	weight := uniform(seed, largest*rapid.SampledFrom([]float64{1, 0.1, 5}).Draw(t, "scale"))
	if rapid.IntRange(0, 3).Draw(t, "worst case") == 0 {
		weight = func(unit int) float64 { return largest * (float64(seed>>unit&1)*2 - 1) }
	}
	m := &model.Model{
		Window:   rapid.IntRange(1, 40).Draw(t, "window"),
		Features: rapid.SliceOfN(rapid.Custom(drawFeature), 1, 4).Draw(t, "features"),
		Decision: rapid.SampledFrom([]model.Decision{
			{Rule: model.Softmax, Threshold: 0.1}, {Rule: model.Margin}, {Rule: model.Margin, Threshold: largest}, {Rule: model.Margin, Threshold: 1e12},
		}).Draw(t, "decision"),
	}
	if m.Decision.Rule == model.Margin {
		m.Decision.Reject = rapid.Bool().Draw(t, "reject")
		m.Decision.Settle = largest * rapid.SampledFrom([]float64{0, 0, 0.1, 1, 4, 1e12}).Draw(t, "settle")
	}
	units := rapid.OneOf(rapid.IntRange(1, 17), rapid.IntRange(1, 64)).Draw(t, "units")
	classes := rapid.OneOf(rapid.IntRange(2, 9), rapid.IntRange(2, model.MaxClasses)).Draw(t, "classes")
	compiled, err := compiler.Compile(fill(m, model.Sign, units, classes, weight), options)
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

func drawFeature(t *rapid.T) traffic.Feature {
	fields := []traffic.Field{
		traffic.Size, traffic.Payload, traffic.Position, traffic.Direction, traffic.Transport,
		traffic.Midstream, traffic.Port,
	}
	f := traffic.Feature{Name: "random", Payloads: rapid.SampledFrom([]int{0, 0, 1, 2, 50}).Draw(t, "payloads")}
	if f.Payloads > 0 && rapid.IntRange(0, 3).Draw(t, "head") > 0 {
		f.Axes = []traffic.Axis{drawHeadAxis(t)}
	}
	for _, field := range rapid.SliceOfN(rapid.SampledFrom(fields), 1-len(f.Axes), 3-2*len(f.Axes)).Draw(t, "fields") {
		axis := flagAxis(field)
		if field.Width() > 1 {
			edge := rapid.OneOf(rapid.Uint16Range(1, 8), rapid.Uint16Range(1, 1600), rapid.Uint16Min(1))
			axis.Edges = slices.Sorted(slices.Values(rapid.SliceOfNDistinct(edge, 1, 5, rapid.ID).Draw(t, "edges")))
		}
		f.Axes = append(f.Axes, axis)
	}
	return f
}

func drawHeadAxis(t *rapid.T) traffic.Axis {
	axis := traffic.Axis{Field: traffic.Byte(rapid.IntRange(0, traffic.HeadSize-1).Draw(t, "offset"))}
	if rapid.Bool().Draw(t, "excess") {
		axis.Field = traffic.Excess(rapid.IntRange(0, traffic.Excesses-1).Draw(t, "offset"))
	}
	edge := rapid.Uint16Range(1, uint16(axis.Field.Values()-1))
	axis.Edges = slices.Sorted(slices.Values(rapid.SliceOfNDistinct(edge, 0, 3, rapid.ID).Draw(t, "edges")))
	return axis
}
