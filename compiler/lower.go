package compiler

import (
	"errors"
	"math"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// signGroup is the number of signs per table of partial sums.
const signGroup = 8

// lower builds the program. The rows wait in the builder until it has passed the budgets.
func (b *builder) lower() error {
	m := b.Model
	switch {
	case len(m.Features) > 0 && len(m.Layers) == 2 && b.activation(0) == model.Sign:
		return b.lowerSignNetwork()
	case b.Options.Lowering == Paper:
		return errors.New("the paper lowering takes only the paper's kind of model: features, " +
			"and one hidden layer with tanh or sign")
	case m.Kind == model.Forest:
		return b.lowerForest()
	}
	return b.lowerNetwork()
}

// activation returns what firmware applies after a layer.
func (c *Compiled) activation(layer int) model.Activation {
	if own := c.Model.Layers[layer].Activation; own != model.Tanh || c.Options.Tanh != TanhAsSign {
		return own
	}
	return model.Sign
}

// decide ends the program with the margin rule on the last layer's scores.
func (b *builder) decide(scores ir.Value) {
	leads := []float64{b.Model.Decision.AsMargin().Threshold}
	if b.Model.Decision.Settle > 0 {
		leads = append(leads, b.Model.Decision.Settle)
	}
	margin := ir.Table{Name: "margin", Kind: ir.Constants, Lanes: len(leads), Width: scores.Width}
	winner := b.index("winner", len(leads)*scores.Lanes+1)
	b.stage(ir.Decide{Scores: scores.Name, Margin: b.table(margin), Out: winner.Value})
	b.fill(margin, func(int) (row ir.Row) {
		for _, lead := range leads {
			row = append(row, int64(b.margin(lead, scores)))
		}
		return row
	})
	b.verdictOfWinner(winner, scores.Lanes, len(leads))
}

// margin rounds up, so that a lead in integers passes exactly when the real
// lead that it stands for does. No lead reaches the greatest lane, so capping
// there changes nothing.
func (c *Compiled) margin(lead float64, scores ir.Value) uint32 {
	return uint32(min(math.Ceil(math.Ldexp(lead, c.output().Frac)), math.Ldexp(1, scores.Width)-1))
}

func (c *Compiled) output() *QuantizedLayer { return &c.Layers[len(c.Layers)-1] }

// verdictOfWinner looks like a lookup of nothing, but it is where a device
// turns the model's class numbers into its own.
func (b *builder) verdictOfWinner(winner ir.Operand, lanes, margins int) {
	b.verdict(winner, margins*lanes+1, func(key int) (model.Verdict, bool) {
		if class := (key - 1) % lanes; key > 0 && class < len(b.Model.Classes) {
			return model.VerdictFor(class), key > lanes
		}
		return model.Unknown, false
	})
}

func (b *builder) verdict(key ir.Operand, keys int, verdict func(key int) (v model.Verdict, sure bool)) {
	t := ir.Table{Name: "verdicts", Kind: ir.Classes, Keys: []int{keys}, Lanes: 1, Width: ir.VerdictWidth}
	if b.Model.Decision.Settle > 0 {
		t.Width++
	}
	b.stage(ir.Verdict{Row: b.table(t, key)})
	b.fill(t, func(key int) ir.Row {
		v, sure := verdict(key)
		if sure {
			return ir.Row{int64(v) | ir.Sure}
		}
		return ir.Row{int64(v)}
	})
}

func padded[S ~[]E, E any](s S, length int, filler E) S {
	result := append(make(S, 0, length), s...)
	for len(result) < length {
		result = append(result, filler)
	}
	return result
}

// spare returns the cell of a layer's lanes that the model does not use. A
// spare unit weighs nothing, and a spare class always comes last.
func (c *Compiled) spare(layer int, t ir.Table) int64 {
	if layer == len(c.Layers)-1 {
		return -t.Largest()
	}
	return 0
}
