package conformance

import (
	"math/bits"
	"slices"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
)

// LayerNumbers is how the numbers that firmware stores for a layer fill their format.
type LayerNumbers struct {
	Layer string `json:"layer"`
	// Weights is false where rows are worked out first and rounded then: the
	// products of weights and inputs, or the votes of a forest.
	Weights bool    `json:"weights"`
	Lowest  float64 `json:"lowest"`
	Highest float64 `json:"highest"`
	Step    float64 `json:"step"`  // of the format
	Limit   float64 `json:"limit"` // the largest magnitude that it holds
	// ByBits counts the numbers by the bits that their magnitude needs, from
	// none for zero to all that the format has.
	ByBits []int `json:"by_bits"`
}

func numbersOf(c *compiler.Compiled) []LayerNumbers {
	layers := make([]LayerNumbers, len(c.Layers))
	for layer := range layers {
		q := &c.Layers[layer]
		cells, width := storedCells(c, layer)
		n := LayerNumbers{
			Layer: layerName(c.Model, layer), Weights: q.Weights != nil,
			Step: q.Real(1), Limit: q.Real(1<<width - 1), ByBits: make([]int, width+1),
		}
		if len(cells) > 0 {
			n.Lowest, n.Highest = q.Real(slices.Min(cells)), q.Real(slices.Max(cells))
		}
		for _, cell := range cells {
			n.ByBits[bits.Len64(uint64(max(cell, -cell)))]++
		}
		layers[layer] = n
	}
	return layers
}

// storedCells returns a layer's integers and the bits of their magnitude. It
// leaves out spare lanes, and the rows of zeros that fill a table up.
func storedCells(c *compiler.Compiled, layer int) (cells ir.Row, width int) {
	q, lanes := &c.Layers[layer], c.Model.Outputs()
	if q.Weights != nil {
		return slices.Concat(q.Bias, slices.Concat(q.Weights...)), c.Options.Format.Bits - 1
	}
	if layer < len(c.Layers)-1 {
		lanes = len(c.Model.Layers[layer].Bias)
	}
	for _, stage := range c.Program.Stages {
		sum, ok := stage.(ir.SumRows)
		if !ok || sum.Out != q.Value {
			continue
		}
		for _, lookup := range sum.Rows {
			width = max(width, c.Program.Table(lookup.Table).Width)
			for _, row := range c.Contents[lookup.Table] {
				if slices.ContainsFunc(row[:lanes], func(cell int64) bool { return cell != 0 }) {
					cells = append(cells, row[:lanes]...)
				}
			}
		}
	}
	return cells, width
}
