package compiler

import (
	"fmt"
	"math"
	"math/bits"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/model"
)

const (
	// A row that is a product has this many more bits than a weight.
	productBits = 8
	// maxDigitBits trades rows against lookups.
	maxDigitBits = 7
	// maxBinBits bounds the bins of a table activation, which have half the bits of a weight.
	maxBinBits = 10
)

// lowerNetwork lowers any network, a layer at a time.
func (b *builder) lowerNetwork() (err error) {
	var sums ir.Value
	for layer, float := range b.Model.Layers {
		name, lanes := fmt.Sprintf("layer%d", layer+1), b.Options.Headroom.Classes
		if layer < len(b.Layers)-1 {
			lanes = *b.Options.Headroom.units(layer)
		}
		switch {
		case layer > 0:
			sums, err = b.sumTerms(layer, name, lanes, b.productWidth(), float.Bias, b.activationTerms(layer-1, sums))
		case len(b.Model.Statistics) > 0:
			sums, err = b.sumTerms(layer, name, lanes, b.productWidth(), float.Bias, b.statisticTerms())
		default:
			sums, err = b.accumulateEvents(lanes)
		}
		if err != nil {
			return err
		}
	}
	b.decide(sums)
	return nil
}

func (b *builder) productWidth() int { return b.Options.Format.Bits - 1 + productBits }

func (b *builder) statisticTerms() []term {
	var terms []term
	statistics := b.track()
	for i, statistic := range b.Model.Statistics {
		largest := statistic.Largest(b.Model.Window)
		in := ir.Digit{In: ir.Operand{Value: statistics.Name, Lane: i}}
		addPart := func(part int64, sums []float64) {
			if part <= int64(largest) {
				floats.AddScaled(sums, float64(part), b.Model.Layers[0].Weights[i])
			}
		}
		terms = append(terms, b.digitTerms(fmt.Sprintf("statistic%d", i), in, bits.Len32(largest), addPart)...)
	}
	return terms
}

// digitTerms multiplies by looking up each digit of the low bits of a lane.
// addPart is given what one digit is worth.
func (b *builder) digitTerms(name string, stage ir.Digit, width int, addPart func(part int64, sums []float64)) []term {
	terms := make([]term, (width+maxDigitBits-1)/maxDigitBits)
	for i := range terms {
		low, rows := i*width/len(terms), 1<<((i+1)*width/len(terms)-i*width/len(terms))
		digit := b.index(fmt.Sprintf("%s_digit%d", name, i), rows)
		stage.Low, stage.Out = low, digit.Value
		b.stage(stage)
		terms[i] = term{
			digit.Value + "_rows", digit, rows, func(row int, sums []float64) { addPart(int64(row)<<low, sums) },
		}
	}
	return terms
}

// activationTerms returns what the units of a hidden layer add to the next layer.
func (b *builder) activationTerms(layer int, sums ir.Value) []term {
	var terms []term
	q, weights := &b.Layers[layer], b.Model.Layers[layer+1].Weights
	add := func(unit int, activated float64, next []float64) {
		if unit < len(weights) { // and not spare
			floats.AddScaled(next, activated, weights[unit])
		}
	}
	for unit := range sums.Lanes {
		name, in := fmt.Sprintf("layer%d_unit%d", layer+1, unit), ir.Operand{Value: sums.Name, Lane: unit}
		switch b.activation(layer) {
		case model.Sign:
			if count := min(signGroup, sums.Lanes-unit); unit%signGroup == 0 {
				signs := b.signs(name+"_signs", sums, unit, count)
				terms = append(terms, term{name + "_rows", signs, 1 << count, func(pattern int, next []float64) {
					for i := range count {
						add(unit+i, float64(pattern>>i&1*2-1), next)
					}
				}})
			}
		case model.ReLU:
			positive := ir.Digit{In: in, Rectified: true}
			terms = append(terms, b.digitTerms(name, positive, sums.Width-1, func(part int64, next []float64) {
				// A row that no input reaches stays zero, and so costs no precision.
				if unit < len(weights) && part <= q.highest[unit] {
					add(unit, q.Real(part), next)
				}
			})...)
		default:
			terms = append(terms, b.binTerm(name, layer, in, sums, add))
		}
	}
	return terms
}

// binTerm looks up tanh or the sigmoid by the range that a sum lies in.
func (b *builder) binTerm(name string, layer int, in ir.Operand, sums ir.Value,
	add func(int, float64, []float64)) term {
	q, bins := &b.Layers[layer], 1<<min(b.Options.Format.Bits/2, maxBinBits)
	t := ir.Table{Name: name + "_bins", Kind: ir.Ranges, Keys: []int{bins}, Lanes: 2, Width: sums.Width}
	bin := b.index(name+"_bin", bins)
	b.stage(ir.Bin{In: in, Table: b.table(t).Table, Out: bin.Value})
	b.later(func() {
		if q.steps == nil {
			q.steps = newStaircase(b.activation(layer), q, sums, bins)
		}
		b.Contents[t.Name] = q.steps.ranges
	})
	return term{name + "_rows", bin, bins, func(bin int, next []float64) {
		if bin < len(q.steps.levels) {
			add(in.Lane, q.steps.levels[bin], next)
		}
	}}
}

// staircase stands in for an activation. Its steps are of equal height, so
// they are narrow where the function is steep.
type staircase struct {
	ranges []ir.Row // of lanes
	levels []float64
	error  float64 // the most by which a level is off
}

func newStaircase(activation model.Activation, q *QuantizedLayer, sums ir.Value, steps int) *staircase {
	at := func(lane int64) float64 { return activation.Apply(q.Real(lane - int64(sums.Offset()))) }
	s, lanes := &staircase{}, int64(1)<<sums.Width
	bottom, top := activation.Apply(math.Inf(-1)), activation.Apply(math.Inf(1))
	for step, low := 1, int64(0); low < lanes; step++ {
		end, ceiling := lanes, bottom+(top-bottom)*float64(step)/float64(steps)
		if step < steps {
			end = int64(sort.Search(int(lanes), func(lane int) bool { return at(int64(lane)) >= ceiling }))
		}
		if end > low {
			s.ranges, s.levels = append(s.ranges, ir.Row{low, end - 1}), append(s.levels, (at(low)+at(end-1))/2)
			s.error, low = max(s.error, (at(end-1)-at(low))/2), end
		}
	}
	return s
}

func (s *staircase) at(lane uint32) float64 {
	return s.levels[sort.Search(len(s.ranges), func(i int) bool { return int64(lane) <= s.ranges[i][1] })]
}
