package compiler

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

const (
	maxVerdictUnits = 12 // 4,096 rows; above, partial sums are smaller
	signGroup       = 8  // signs per table of partial sums
)

// network lowers a network with one hidden layer, whose activation becomes the sign.
type network struct {
	builder
	*Compiled
	hidden, output QuantizedLayer // padded to the room
}

func (c *Compiled) lower() error {
	c.Program, c.Contents = &ir.Program{Window: c.Model.Window}, ir.Contents{}
	n := &network{builder: builder{program: c.Program, contents: c.Contents}, Compiled: c}
	n.pad()
	accumulators, err := n.firstLayer()
	switch {
	case err != nil:
		return err
	case c.Options.Lowering == Paper:
		return n.decideInCode(accumulators)
	case accumulators.Lanes <= maxVerdictUnits:
		n.decideByTable(accumulators)
		return nil
	default:
		return n.decideByPartialSums(accumulators)
	}
}

func (n *network) magnitudeBits() int { return n.Options.Format.Bits - 1 }

// pad adds the spare units, which weigh nothing.
func (n *network) pad() {
	hidden, output, units := n.Layers[0], n.Layers[1], n.Options.Room.Units
	n.hidden = QuantizedLayer{Frac: hidden.Frac, Bias: padded(hidden.Bias, units, 0)}
	for _, row := range hidden.Weights {
		n.hidden.Weights = append(n.hidden.Weights, padded(row, units, 0))
	}
	n.output = QuantizedLayer{Frac: output.Frac, Bias: output.Bias, Weights: padded(output.Weights, units, make(ir.Row, len(output.Bias)))}
}

func padded[S ~[]E, E any](s S, length int, filler E) S {
	result := append(make(S, 0, length), s...)
	for len(result) < length {
		result = append(result, filler)
	}
	return result
}

// firstLayer never multiplies, because a packet raises each of its inputs by
// exactly one: the sums grow by one row of weights per feature.
func (n *network) firstLayer() (ir.Value, error) {
	storage, units := ir.Packed, n.Options.Room.Units
	if n.Options.Lowering == Paper {
		storage = ir.Counters
	}
	sums := n.value(ir.Value{Name: "accumulators", Storage: storage, Lanes: units})
	bias := ir.Table{Name: "bias", Kind: ir.Weights, Lanes: units, Width: n.magnitudeBits()}
	n.stage(ir.Start{Row: n.table(bias, []ir.Row{n.hidden.Bias}), Into: sums})

	rows := n.hidden.Weights
	for i, feature := range n.Model.Features {
		weights := ir.Table{Name: fmt.Sprintf("weights_%d", i), Kind: ir.Weights, Lanes: units, Width: n.magnitudeBits()}
		var keys []ir.Operand
		for _, axis := range feature.Axes {
			keys, weights.Keys = append(keys, n.bin(axis)), append(weights.Keys, axis.Bins())
		}
		n.stage(ir.Accumulate{Row: n.table(weights, rows[:feature.Cells()], keys...), Into: sums})
		rows = rows[feature.Cells():]
	}
	return n.fit(sums)
}

func (n *network) signs(name string, accumulators ir.Value, first, count int) ir.Operand {
	out := n.index(name, 1<<count)
	n.stage(ir.Signs{First: ir.Operand{Value: accumulators.Name, Lane: first}, Out: out.Value})
	return out
}

// partialSums returns, for every pattern of signs of some units, what they add
// to the scores. The first units bring the bias.
func (n *network) partialSums(first, count int) []ir.Row {
	rows := make([]ir.Row, 1<<count)
	for pattern := range rows {
		rows[pattern] = make(ir.Row, len(n.output.Bias))
		if first == 0 {
			copy(rows[pattern], n.output.Bias)
		}
		for unit, weights := range n.output.Weights[first : first+count] {
			sign := int64(pattern>>unit&1)*2 - 1
			for class, weight := range weights {
				rows[pattern][class] += sign * weight
			}
		}
	}
	return rows
}

// decideByTable folds the output layer and the model's own rule into one lookup.
func (n *network) decideByTable(accumulators ir.Value) {
	signs := n.signs("signs", accumulators, 0, accumulators.Lanes)
	var verdicts []model.Verdict
	scores := make([]float64, len(n.Model.Classes))
	for _, sums := range n.partialSums(0, accumulators.Lanes) {
		for class, sum := range sums {
			scores[class] = n.output.Real(sum)
		}
		verdicts = append(verdicts, n.Model.Decision.Decide(scores))
	}
	n.verdict(signs, verdicts)
}

func (n *network) decideByPartialSums(accumulators ir.Value) error {
	classes := n.Options.Room.Classes
	sum := ir.SumRows{Out: n.value(ir.Value{Name: "scores", Storage: ir.Temporary, Lanes: classes})}
	for first := 0; first < accumulators.Lanes; first += signGroup {
		group, count := first/signGroup, min(signGroup, accumulators.Lanes-first)
		t := ir.Table{
			Name: fmt.Sprintf("partial_sums_%d", group), Kind: ir.Weights, Keys: []int{1 << count}, Lanes: classes,
			Width: n.magnitudeBits() + bits.Len(uint(count)), // count weights and a bias
		}
		rows := n.partialSums(first, count)
		for i := range rows {
			rows[i] = padded(rows[i], classes, -t.Largest()) // a spare class always comes last
		}
		sum.Rows = append(sum.Rows, n.table(t, rows, n.signs(fmt.Sprintf("signs_%d", group), accumulators, first, count)))
	}
	n.stage(sum)
	scores, err := n.fit(sum.Out)
	if err != nil {
		return err
	}
	margin := ir.Table{Name: "margin", Kind: ir.Constants, Lanes: 1, Width: scores.Width}
	winner := n.index("winner", classes+1)
	n.stage(ir.Decide{Scores: scores.Name, Margin: n.table(margin, []ir.Row{{int64(n.margin(scores))}}), Out: winner.Value})
	n.verdictOfWinner(winner, classes)
	return nil
}

func (n *network) decideInCode(accumulators ir.Value) error {
	classes := len(n.Model.Classes)
	sum := n.value(ir.Value{Name: "scores", Storage: ir.Temporary, Lanes: classes})
	n.stage(ir.SignedSum{In: accumulators.Name, Bias: n.output.Bias, Weights: n.output.Weights, Out: sum})
	scores, err := n.fit(sum)
	if err != nil {
		return err
	}
	winner := n.index("winner", classes+1)
	n.stage(ir.Pairwise{Scores: scores.Name, Margin: n.margin(scores), Out: winner.Value})
	n.verdictOfWinner(winner, classes)
	return nil
}

// margin rounds up, so that a lead in integers passes exactly when the real
// lead that it stands for does. No lead reaches the greatest lane, so capping
// there changes nothing.
func (n *network) margin(scores ir.Value) uint32 {
	margin := math.Ceil(math.Ldexp(n.Model.Decision.AsMargin().Threshold, n.output.Frac))
	return uint32(min(margin, math.Ldexp(1, scores.Width)-1))
}

// verdictOfWinner looks like a lookup of nothing, but it is where a device
// turns the model's class numbers into its own.
func (n *network) verdictOfWinner(winner ir.Operand, lanes int) {
	verdicts := make([]model.Verdict, lanes+1)
	for class := range n.Model.Classes {
		verdicts[class+1] = model.VerdictFor(class)
	}
	n.verdict(winner, verdicts)
}

func (n *network) verdict(key ir.Operand, verdicts []model.Verdict) {
	rows := make([]ir.Row, len(verdicts))
	for i, v := range verdicts {
		rows[i] = ir.Row{int64(v)}
	}
	t := ir.Table{Name: "verdicts", Kind: ir.Classes, Keys: []int{len(rows)}, Lanes: 1, Width: ir.VerdictWidth}
	n.stage(ir.Verdict{Row: n.table(t, rows, key)})
}
