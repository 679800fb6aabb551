package bmv2

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
)

// word is one P4 variable, which holds some lanes of a value.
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
// as many lanes share one as p4c allows, with the first in the lowest bits.
func (e *emitter) apart(v ir.Value) bool {
	return v.Storage == ir.Counters || slices.ContainsFunc(e.program.Stages, func(stage ir.Stage) bool {
		sum, ok := stage.(ir.SignedSum)
		return ok && sum.Out == v.Name
	})
}

// perWord returns how many lanes share a variable.
func (e *emitter) perWord(v ir.Value) int {
	if e.apart(v) {
		return 1
	}
	bits := maxWordBits
	for _, stage := range e.program.Stages {
		if s, ok := stage.(ir.Track); ok && s.Into == v.Name {
			bits = maxShift
		}
	}
	return min(v.Lanes, bits/v.Width)
}

// suffix tells the variables of a value apart.
func (e *emitter) suffix(v ir.Value, word int) string {
	switch {
	case e.apart(v):
		return fmt.Sprintf("_%d", word)
	case word > 0:
		return fmt.Sprintf("_word%d", word)
	}
	return ""
}

func (e *emitter) words(v ir.Value) (words []word) {
	for lane, perWord := 0, e.perWord(v); lane < v.Lanes; lane += perWord {
		words = append(words, word{v.Name + e.suffix(v, len(words)), min(perWord, v.Lanes-lane) * v.Width})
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

// variable returns the expression for a value, but for the suffix of its word.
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
	perWord := e.perWord(v)
	name := variable(v) + e.suffix(v, lane/perWord)
	if lane %= perWord; perWord == 1 && high-low+1 == v.Width {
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
