package infer

import (
	"github.com/cilium/ebpf/asm"

	"github.com/wiresum/wiresum/targets/internal/scalar"
)

// gatheredBits returns the bits that a step shifts into one word, from the
// lowest, or nil if the step does anything else.
func gatheredBits(ops []scalar.Op) []scalar.Operand {
	first, last := ops[0], ops[len(ops)-1]
	if len(ops)%2 != 0 || first.Code != scalar.Move || last.Code != scalar.Move || last.A != first.Dst {
		return nil
	}
	var bits []scalar.Operand
	for i := len(ops) - 2; i > 0; i -= 2 {
		shift := scalar.Op{Code: scalar.ShiftLeft, Dst: first.Dst, A: first.Dst, B: scalar.Operand{Value: 1}}
		if ops[i-1] != shift || ops[i].Code != scalar.Or || ops[i].Dst != first.Dst || ops[i].A != first.Dst {
			return nil
		}
		bits = append(bits, ops[i].B)
	}
	return append(bits, first.A)
}

// signWord is the sign bits that lie in one word.
type signWord struct {
	index int
	mask  uint64
	shift int // to the left, which puts the lowest of them in its place
}

// groupSigns sorts bits by their word. Once a word is shifted, its n-th bit
// lies n gaps above its place. It is not ok if that leaves the word, or if the
// bits of one round could be mistaken for those of another.
func groupSigns(bits []scalar.Operand) (words []signWord, gap, rounds int, ok bool) {
	round := 0
	for place, bit := range bits {
		if bit.Bits != 1 || bit.Space != scalar.Scratch {
			return nil, 0, 0, false
		}
		if round++; len(words) == 0 || words[len(words)-1].index != bit.Index {
			words, round = append(words, signWord{index: bit.Index, shift: place - bit.Shift}), 0
		}
		word := &words[len(words)-1]
		above := bit.Shift + word.shift - place
		if gap == 0 && round > 0 {
			gap = above
		}
		if above != round*gap || round > 0 && gap < len(bits) || place+above >= scalar.WordBits {
			return nil, 0, 0, false
		}
		word.mask, rounds = word.mask|1<<bit.Shift, max(rounds, round)
	}
	return words, gap, rounds, len(words) > 0 && len(bits) < 32
}

// gatherSigns emits a step that gathers sign bits a word at a time, which takes
// less than half the instructions. It reports whether the step was one.
func (e *emitter) gatherSigns(ops []scalar.Op) bool {
	bits := gatheredBits(ops)
	words, gap, rounds, ok := groupSigns(bits)
	if !ok {
		return false
	}
	signs, mask := registers[0], registers[1]
	for i, word := range words {
		if i == 0 || word.mask != words[i-1].mask {
			e.Constant(mask, word.mask)
		}
		into := asm.R0
		if i == 0 {
			into = signs
		}
		e.Load(into, e.scratch[word.index])
		e.emit(asm.And.Reg(into, mask))
		if e.shiftLeft(into, word.shift); into != signs {
			e.emit(asm.Or.Reg(signs, into))
		}
	}
	if rounds > 0 {
		e.emit(asm.Mov.Reg(asm.R0, signs))
		for range rounds {
			e.emit(asm.RSh.Imm(asm.R0, int32(gap)), asm.Or.Reg(signs, asm.R0))
		}
		e.emit(asm.And.Imm(signs, int32(1)<<len(bits)-1))
	}
	e.store(ops[len(ops)-1].Dst, signs)
	return true
}
