package modeltest

import (
	"maps"
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Large returns, by name, models of the sizes that users import.
func Large() map[string]*model.Model {
	const classes = 9
	network, weight := onStatistics(model.MLP, classes), uniform(1, 1)
	network.Statistics = traffic.StandardStatistics()
	network.Layers = []model.Layer{
		layer(model.ReLU, network.Inputs(), 64, weight), layer(model.ReLU, 64, 32, weight), layer(model.Identity, 32, classes, weight),
	}
	return map[string]*model.Model{
		"64-32 ReLU": network, "100 trees of depth 12": Forest(1, 100, 12, classes), "300 trees of depth 3": Forest(1, 300, 3, classes),
	}
}

// BrokenNodes are rows of trees that only a bank being rewritten can hold.
var BrokenNodes = map[string]func(ir.Table) ir.Row{
	"a loop":   func(ir.Table) ir.Row { return ir.Row{0, 100, 1, 0} },
	"all ones": func(t ir.Table) ir.Row { return slices.Repeat(ir.Row{t.Largest()}, ir.NodeCells) },
}

// WithNodes returns a forest's contents with one row in place of every node.
func WithNodes(compiled *compiler.Compiled, node func(ir.Table) ir.Row) ir.Contents {
	contents := maps.Clone(compiled.Contents)
	for _, t := range compiled.Program.Tables {
		if t.Kind == ir.Nodes {
			contents[t.Name] = slices.Repeat([]ir.Row{node(t)}, t.Rows())
		}
	}
	return contents
}
