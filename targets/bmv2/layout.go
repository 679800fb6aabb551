package bmv2

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
)

// word is one P4 variable, which holds a whole value or one of its lanes.
type word struct {
	Name string
	Bits int
}

// lane is one accumulator, as a probe reports it.
type lane struct {
	Name       string
	Expression string // within wiresum_state_t
}

// apart reports whether each lane of a value is a variable of its own. Otherwise
// the lanes share one, with lane 0 in the lowest bits.
func (e *emitter) apart(v ir.Value) bool {
	return v.Storage == ir.Counters || slices.ContainsFunc(e.program.Stages, func(stage ir.Stage) bool {
		sum, ok := stage.(ir.SignedSum)
		return ok && sum.Out == v.Name
	})
}

func (e *emitter) words(v ir.Value) []word {
	if !e.apart(v) {
		return []word{{v.Name, v.Lanes * v.Width}}
	}
	words := make([]word, v.Lanes)
	for i := range words {
		words[i] = word{fmt.Sprintf("%s_%d", v.Name, i), v.Width}
	}
	return words
}

func (e *emitter) stateWords() []word {
	var words []word
	for _, v := range e.program.State() {
		words = append(words, e.words(v)...)
	}
	return words
}

func (e *emitter) stateLanes() []lane {
	var lanes []lane
	for _, v := range e.program.State() {
		for i := range v.Lanes {
			lanes = append(lanes, lane{fmt.Sprintf("%s_%d", v.Name, i), strings.TrimPrefix(e.lane(v, i), "sums.")})
		}
	}
	return lanes
}

// variable returns the expression for a value whose lanes share a word.
func variable(v ir.Value) string {
	switch {
	case v.Storage == ir.Input:
		return "fields." + identifier(v.Name)
	case v.PerFlow():
		return "sums." + v.Name
	}
	return v.Name
}

// bitsOf returns the expression for some bits of one lane.
func (e *emitter) bitsOf(v ir.Value, lane, high, low int) string {
	name, whole := variable(v), high-low+1 == v.Width
	if e.apart(v) {
		name, lane = fmt.Sprintf("%s_%d", name, lane), 0
	}
	if whole && (v.Lanes == 1 || e.apart(v)) {
		return name
	}
	return fmt.Sprintf("%s[%d:%d]", name, lane*v.Width+high, lane*v.Width+low)
}

func (e *emitter) lane(v ir.Value, lane int) string { return e.bitsOf(v, lane, v.Width-1, 0) }

func (e *emitter) topBit(v ir.Value, lane int) string {
	return e.bitsOf(v, lane, v.Width-1, v.Width-1)
}

func (e *emitter) operand(o ir.Operand) string { return e.lane(e.program.Value(o.Value), o.Lane) }

// offsets returns the word in which every lane stands for zero.
func offsets(lanes, width int) string {
	n := new(big.Int)
	for lane := range lanes {
		n.SetBit(n, (lane+1)*width-1, 1)
	}
	return "0x" + n.Text(16)
}
