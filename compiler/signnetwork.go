package compiler

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

// maxVerdictUnits gives 4,096 rows; above, partial sums are smaller.
const maxVerdictUnits = 12

// lowerSignNetwork lowers the paper's kind of model: features, and one hidden
// layer whose activation is the sign. Both layers' weights are in the format.
func (b *builder) lowerSignNetwork() error {
	accumulators, err := b.accumulateEvents(b.Options.Headroom.Units)
	if err != nil {
		return err
	}
	if err := b.quantize(1); err != nil {
		return err
	}
	output, float := b.output(), b.Model.Layers[1]
	output.rounding = make([]float64, len(float.Bias))
	for class := range output.rounding {
		output.rounding[class] = math.Abs(output.Real(output.Bias[class]) - float.Bias[class])
		for unit, weights := range output.Weights {
			output.rounding[class] += math.Abs(output.Real(weights[class]) - float.Weights[unit][class])
		}
	}
	switch {
	case b.Options.Lowering == Paper:
		return b.decideInCode(accumulators)
	case accumulators.Lanes > maxVerdictUnits:
		return b.decideByPartialSums(accumulators)
	}
	b.decideByTable(accumulators)
	return nil
}

func (b *builder) signs(name string, sums ir.Value, first, count int) ir.Operand {
	out := b.index(name, 1<<count)
	b.stage(ir.Signs{First: ir.Operand{Value: sums.Name, Lane: first}, Out: out.Value})
	return out
}

// partialSum returns what some units add to the scores if their signs are the
// pattern's bits. The first units bring the bias.
func (l *QuantizedLayer) partialSum(first, count int, pattern uint64) ir.Row {
	row := make(ir.Row, len(l.Bias))
	if first == 0 {
		copy(row, l.Bias)
	}
	for unit := first; unit < min(first+count, len(l.Weights)); unit++ {
		sign := int64(pattern>>(unit-first)&1)*2 - 1
		for class, weight := range l.Weights[unit] {
			row[class] += sign * weight
		}
	}
	return row
}

// decideByTable folds the output layer and the model's own rule into one lookup.
func (b *builder) decideByTable(accumulators ir.Value) {
	units := accumulators.Lanes
	b.verdict(b.signs("signs", accumulators, 0, units), 1<<units, func(pattern int) (model.Verdict, bool) {
		scores := b.output().reals(b.output().partialSum(0, units, uint64(pattern)))
		return b.Model.Decision.Decide(scores), b.Model.Decision.Sure(scores)
	})
}

func (b *builder) decideByPartialSums(accumulators ir.Value) error {
	output, classes := b.output(), b.Options.Headroom.Classes
	output.Value = b.value(ir.Value{Name: "scores", Storage: ir.Temporary, Lanes: classes})
	sum := ir.SumRows{Out: output.Value}
	for first := 0; first < accumulators.Lanes; first += signGroup {
		group, count := first/signGroup, min(signGroup, accumulators.Lanes-first)
		t := ir.Table{
			Name: fmt.Sprintf("partial_sums_%d", group), Kind: ir.Weights, Keys: []int{1 << count}, Lanes: classes,
			Width: b.Options.Format.Bits - 1 + bits.Len(uint(count)), // count weights and a bias
		}
		sum.Rows = append(sum.Rows, b.table(t, b.signs(fmt.Sprintf("signs_%d", group), accumulators, first, count)))
		b.fill(t, func(pattern int) ir.Row {
			return padded(output.partialSum(first, count, uint64(pattern)), classes, b.spare(1, t))
		})
	}
	b.stage(sum)
	scores, err := b.fit(sum.Out)
	b.decide(scores)
	return err
}

func (b *builder) decideInCode(accumulators ir.Value) error {
	output, classes := b.output(), b.Model.Outputs()
	output.Value = b.value(ir.Value{Name: "scores", Storage: ir.Temporary, Lanes: classes})
	weights := padded(output.Weights, accumulators.Lanes, make(ir.Row, classes))[:accumulators.Lanes]
	b.stage(ir.SignedSum{In: accumulators.Name, Bias: output.Bias, Weights: weights, Out: output.Value})
	scores, err := b.fit(output.Value)
	if b.Model.Decision.Settle > 0 { // which the paper's decision has no room for
		b.decide(scores)
		return err
	}
	winner := b.index("winner", classes+1)
	b.stage(ir.Pairwise{
		Scores: scores.Name, Margin: b.margin(b.Model.Decision.AsMargin().Threshold, scores), Out: winner.Value,
	})
	b.verdictOfWinner(winner, classes, 1)
	return err
}
