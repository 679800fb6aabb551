package compiler

import (
	"fmt"
	"math/bits"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/traffic"
)

// accumulateEvents lowers a first layer over features. It never multiplies,
// because a packet raises each of its inputs by exactly one: the sums grow by
// one row of weights per feature.
func (b *builder) accumulateEvents(lanes int) (ir.Value, error) {
	if err := b.quantize(0); err != nil {
		return ir.Value{}, err
	}
	layer, storage := &b.Layers[0], ir.Packed
	if b.Options.Lowering == Paper {
		storage = ir.Counters
	}
	layer.Value = b.value(ir.Value{Name: "accumulators", Storage: storage, Lanes: lanes})
	layer.rounding, layer.highest = make([]float64, len(layer.Bias)), make(ir.Row, len(layer.Bias))
	float, errs := b.Model.Layers[0], newErrorSpan(len(layer.Bias))

	// add fills a table whose rows are taken once, or on up to every packet of the window.
	add := func(t ir.Table, exact [][]float64, rows []ir.Row, times span) {
		b.fill(t, func(i int) ir.Row { return padded(rows[i], lanes, b.spare(0, t)) })
		errs.add(layer, exact, rows, times)
	}
	bias := ir.Table{Name: "bias", Kind: ir.Weights, Lanes: lanes, Width: b.Options.Format.Bits - 1}
	b.stage(ir.Start{Row: b.table(bias), Into: layer.Value})
	add(bias, [][]float64{float.Bias}, []ir.Row{layer.Bias}, once)

	first := 0
	for i, feature := range b.Model.Features {
		weights := ir.Table{Name: fmt.Sprintf("weights_%d", i), Kind: ir.Weights, Lanes: lanes, Width: bias.Width}
		var keys []ir.Operand
		for _, axis := range feature.Axes {
			keys, weights.Keys = append(keys, b.bin(axis)), append(weights.Keys, axis.Bins())
		}
		times := span{1, b.Model.Window}
		if feature.Payloads > 0 {
			b.input(traffic.Position)
			times = span{0, min(b.Model.Window, feature.Payloads)}
		}
		b.stage(ir.Accumulate{Row: b.table(weights, keys...), Into: layer.Value, Payloads: feature.Payloads})
		cells := feature.Cells()
		add(weights, float.Weights[first:][:cells], layer.Weights[first:][:cells], times)
		first += feature.Cells()
	}
	return b.fit(layer.Value)
}

// track keeps the model's statistics, each in the lane of its index.
func (b *builder) track() ir.Value {
	v := ir.Value{Name: "statistics", Storage: ir.Packed, Lanes: len(b.Model.Statistics)}
	stage := ir.Track{Into: "statistics"}
	for _, statistic := range b.Model.Statistics {
		for _, field := range statistic.Fields() {
			b.input(field)
		}
		statistic.Name = ""
		stage.Lanes = append(stage.Lanes, statistic)
		v.Width = max(v.Width, bits.Len32(statistic.Largest(b.Model.Window)))
	}
	b.value(v)
	b.stage(stage)
	return v
}
