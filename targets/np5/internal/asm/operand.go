package asm

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/antlr4-go/antlr/v4"

	"github.com/wiresum/wiresum/targets/np5/internal/grammar"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

func register(index uint64) isa.Operand { return isa.Operand{Register: true, Value: index, Bits: 64} }

func parseNumber(token antlr.Token, most uint64) (uint64, error) {
	digits, base := token.GetText(), 10
	if hex, isHex := strings.CutPrefix(digits, "0x"); isHex {
		digits, base = hex, 16
	}
	n, err := strconv.ParseUint(digits, base, 64)
	if err != nil || n > most {
		return 0, fmt.Errorf("%.40s is no whole number from 0 to %d", token.GetText(), most)
	}
	return n, nil
}

// symbol returns what a name stands for: its definition, or the register rN.
func (a *assembler) symbol(name string) (isa.Operand, error) {
	if o, defined := a.symbols[name]; defined {
		return o, nil
	}
	if index, err := strconv.ParseUint(name[1:], 10, 32); name[0] == 'r' && err == nil {
		return register(index), nil
	}
	return isa.Operand{}, fmt.Errorf("%.40s is not defined", name)
}

func (a *assembler) structure(name string) (isa.Operand, error) {
	index, declared := a.structures[name]
	if !declared {
		return isa.Operand{}, fmt.Errorf("there is no structure %.40s", name)
	}
	return isa.Operand{Value: uint64(index)}, nil
}

// evaluate reads a number, or a name with perhaps +OFFSET and [HIGH:LOW].
func (a *assembler) evaluate(text grammar.IOperandContext) (o isa.Operand, err error) {
	switch {
	case text.STRING() != nil:
		return o, fmt.Errorf("%.40s is text, where a number or a register belongs", text.GetText())
	case text.NAME() == nil:
		o.Value, err = parseNumber(text.GetStart(), math.MaxUint64)
		return o, err
	}
	if o, err = a.symbol(text.NAME().GetText()); err != nil {
		return o, err
	}
	if text.GetOffset() != nil {
		offset, err := parseNumber(text.GetOffset(), math.MaxUint64-o.Value)
		if err != nil {
			return o, err
		}
		o.Value += offset
	}
	if text.GetHigh() != nil {
		return selectBits(o, text)
	}
	return o, nil
}

func selectBits(o isa.Operand, text grammar.IOperandContext) (isa.Operand, error) {
	if !o.Register {
		return o, fmt.Errorf("%.40s is no register, and has no bits to select", text.NAME().GetText())
	}
	high, err := parseNumber(text.GetHigh(), uint64(o.Bits-1))
	if err != nil {
		return o, err
	}
	low, err := parseNumber(cmp.Or(text.GetLow(), text.GetHigh()), high)
	o.Shift, o.Bits = o.Shift+uint8(low), uint8(high-low+1)
	return o, err
}

// count reads a constant of a directive.
func (a *assembler) count(text grammar.IOperandContext) (int, error) {
	o, err := a.evaluate(text)
	if err == nil && (o.Register || o.Value > math.MaxInt32) {
		err = fmt.Errorf("%.40s is no number from 0 to %d", text.GetText(), math.MaxInt32)
	}
	return int(o.Value), err
}
