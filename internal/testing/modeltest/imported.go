package modeltest

import (
	"fmt"
	"math/rand/v2"

	"pgregory.net/rapid"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Statistics has every op, every field, and conditions of each kind.
func Statistics() traffic.Statistics {
	when := func(f traffic.Field, least, most uint16) []traffic.Condition {
		return []traffic.Condition{{Field: f, Min: least, Max: most}}
	}
	return traffic.Statistics{
		{Name: "packets", Op: traffic.Count},
		{Name: "bytes back", Op: traffic.Sum, Field: traffic.Size, When: when(traffic.Direction, 1, 1)},
		{Name: "least payload", Op: traffic.Min, Field: traffic.Payload, When: when(traffic.Payload, 1, 65535)},
		{Name: "longest headers", Op: traffic.Max, Field: traffic.Headers},
		{Name: "second size", Op: traffic.Last, Field: traffic.Size, When: when(traffic.Number, 2, 2)},
		{Name: "early payload", Op: traffic.Sum, Field: traffic.Payload, When: append(when(traffic.Position, 1, 3), when(traffic.Midstream, 0, 0)...)},
		{Name: "pushes", Op: traffic.Count, When: []traffic.Condition{{Field: traffic.TCPFlags, Mask: traffic.PSH, Min: traffic.PSH, Max: traffic.PSH}}},
		{Name: "least ttl", Op: traffic.Min, Field: traffic.TTL},
		{Name: "udp", Op: traffic.Last, Field: traffic.Transport},
	}
}

// headStatistics read the port and the payload.
func headStatistics() traffic.Statistics {
	early := traffic.Condition{Field: traffic.Position, Min: 1, Max: 3}
	last := traffic.Byte(traffic.HeadSize - 1)
	upper := traffic.Condition{Field: traffic.Byte(1), Mask: 0xf0, Min: 0x80, Max: 0xf0}
	return traffic.Statistics{
		{Name: "port", Op: traffic.Last, Field: traffic.Port},
		{Name: "last byte", Op: traffic.Sum, Field: last, When: []traffic.Condition{early}},
		{Name: "least excess", Op: traffic.Min, Field: traffic.Excess(2), When: []traffic.Condition{early, upper}},
	}
}

// typical returns a value of a statistic that made-up traffic falls on both sides of.
func typical(random *rand.Rand, s traffic.Statistic, window int) uint32 {
	return random.Uint32N(min(s.Largest(window), 1<<random.IntN(17)) + 1)
}

func onStatistics(kind model.Kind, classes int) *model.Model {
	m := &model.Model{Kind: kind, Window: model.DefaultWindow, Statistics: Statistics(), Decision: model.Decision{Rule: model.Margin, Threshold: 0.05}}
	for class := range classes {
		m.Classes = append(m.Classes, fmt.Sprintf("class%d", class))
	}
	return m
}

// Forest returns seeded random trees, each of at most a depth, over Statistics.
func Forest(seed uint64, trees, depth, classes int) *model.Model {
	return plant(onStatistics(model.Forest, classes), seed, trees, depth)
}

func plant(m *model.Model, seed uint64, trees, depth int) *model.Model {
	random := rand.New(rand.NewPCG(seed, 4))
	m.Trees = make([]model.Tree, trees)
	for i := range m.Trees {
		tree := &m.Trees[i]
		var grow func(depth int) model.Branch
		grow = func(depth int) model.Branch {
			if depth == 0 || random.IntN(6) == 0 {
				tree.Leaves = append(tree.Leaves, row(m.Outputs(), func(int) float64 { return random.Float64() - 0.2 }))
				return model.ToLeaf(len(tree.Leaves) - 1)
			}
			at, input := len(tree.Nodes), random.IntN(len(m.Statistics))
			tree.Nodes = append(tree.Nodes, model.Node{Input: input, Threshold: typical(random, m.Statistics[input], m.Window)})
			below, above := grow(depth-1), grow(depth-1)
			tree.Nodes[at].Below, tree.Nodes[at].Above = below, above
			return model.Branch(at)
		}
		grow(depth)
	}
	return m
}

// Deep returns a seeded random network with a hidden layer of some units for
// each activation, over Statistics or over the features of Rich.
func Deep(seed uint64, statistics bool, units, classes int, activations ...model.Activation) *model.Model {
	m := onStatistics(model.MLP, classes)
	if !statistics {
		m.Statistics, m.Features = nil, Rich(1, 1, 2).Features
	}
	return stack(m, seed, units, activations)
}

func stack(m *model.Model, seed uint64, units int, activations []model.Activation) *model.Model {
	inputs, weight := m.Inputs(), uniform(seed, 1)
	for _, activation := range activations {
		m.Layers, inputs = append(m.Layers, layer(activation, inputs, units, weight)), units
	}
	m.Layers = append(m.Layers, layer(model.Identity, inputs, m.Outputs(), weight))
	for i, s := range m.Statistics { // as a folded scaler would
		for unit := range m.Layers[0].Weights[i] {
			m.Layers[0].Weights[i][unit] /= float64(min(s.Largest(m.Window), 4096))
		}
	}
	return m
}

// DrawImported compiles a random model of the kinds that are imported: a
// forest, a linear model, or a deeper network with any activations.
func DrawImported(t *rapid.T) *compiler.Compiled {
	seed, classes := rapid.Uint64().Draw(t, "seed"), rapid.IntRange(2, 10).Draw(t, "classes")
	m, head := onStatistics(model.MLP, classes), rapid.Bool().Draw(t, "head")
	if head {
		m.Statistics = append(m.Statistics, headStatistics()...)
	}
	m.Decision.Reject = rapid.Bool().Draw(t, "reject")
	m.Decision.Settle = rapid.SampledFrom([]float64{0, 0, 0.1, 1}).Draw(t, "settle")
	if rapid.IntRange(0, 2).Draw(t, "kind") == 0 {
		m.Kind = model.Forest
		plant(m, seed, rapid.IntRange(1, 12).Draw(t, "trees"), rapid.IntRange(0, 8).Draw(t, "depth"))
	} else {
		activation := rapid.SampledFrom([]model.Activation{model.ReLU, model.Tanh, model.Sigmoid, model.Sign})
		if !rapid.Bool().Draw(t, "statistics") {
			if m.Statistics, m.Features = nil, Rich(1, 1, 2).Features; head {
				m.Features = Bytes(1, 1, 2).Features
			}
		}
		stack(m, seed, rapid.IntRange(1, 10).Draw(t, "units"), rapid.SliceOfN(activation, 0, 3).Draw(t, "activations"))
	}
	m.Window = rapid.IntRange(1, 40).Draw(t, "window")
	headroom, err := compiler.ParseHeadroom(rapid.SampledFrom([]string{"", compiler.SomeHeadroom}).Draw(t, "headroom"), m)
	if err != nil {
		t.Fatal(err)
	}
	compiled, err := compiler.Compile(m, compiler.Options{Headroom: headroom, Format: compiler.FormatOf(rapid.IntRange(2, 16).Draw(t, "bits"))})
	if err != nil {
		t.Fatal(err)
	}
	return compiled
}

// DrawAny is Draw or DrawImported.
func DrawAny(t *rapid.T) *compiler.Compiled {
	if rapid.Bool().Draw(t, "imported") {
		return DrawImported(t)
	}
	return Draw(t)
}
