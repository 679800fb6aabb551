// Package isa defines wiresum's model of the NP-5 network processor: its
// stages, instructions, costs and image format. The vendor's instruction set
// is not public. This one is our own, after the architecture that Pant et al.
// describe, and has no multiply, divide, float or signed arithmetic.
package isa

import "strings"

// Stage is one of a pipeline's five processors.
type Stage uint8

// The stages, in the order in which a packet can meet them.
const (
	Parse Stage = iota
	Search
	Resolve
	Learn
	Modify
	Stages = iota
)

// StageNames are the stages' names in source and in reports.
var StageNames = [Stages]string{"parse", "search", "resolve", "learn", "modify"}

func (s Stage) String() string { return StageNames[s] }

// StageSet has a bit for each stage.
type StageSet uint8

const (
	inParse StageSet = 1 << iota
	inSearch
	inResolve
	inLearn
	inModify
	computing = inParse | inResolve | inModify
	anywhere  = computing | inSearch | inLearn
)

// Has reports whether the stage is in the set.
func (set StageSet) Has(s Stage) bool { return set>>s&1 != 0 }

func (set StageSet) String() string {
	var names []string
	for s := range Stage(Stages) {
		if set.Has(s) {
			names = append(names, s.String())
		}
	}
	return strings.Join(names, ", ")
}

// successors are the stages to which each can hand a packet.
var successors = [Stages]StageSet{
	Parse: inSearch, Search: inResolve, Resolve: inSearch | inLearn | inModify, Learn: inModify,
}

// The registers that a packet arrives with. All others start at zero.
const (
	PortRegister   = iota
	LengthRegister // of the frame, in bytes
	ClockRegister  // microseconds
	FirstFreeRegister
)

// ArrivalRegisters names those registers.
var ArrivalRegisters = [FirstFreeRegister]string{"port", "length", "clock"}

// Limits of an image.
const (
	MaxInstructions = 1 << 18
	MaxRegisters    = 1 << 14
	MaxStructures   = 1 << 13
	MaxFields       = 1 << 11 // of one structure
	MaxOperands     = 32
	maxPickBits     = 10      // of the index of a pick
	maxEntries      = 1 << 23 // of one structure
	maxStatistics   = 1 << 10 // of one block
	maxMemberBits   = 1 << 10
	maxText         = 1 << 10
)

// Opcode is what an instruction does. Images store it, so new ones go last.
type Opcode uint8

// The opcodes. Arithmetic is unsigned and wraps at 64 bits.
const (
	Mov Opcode = iota
	Add
	Sub
	And
	Or
	Xor
	Shl
	Shr
	Jmp
	Jeq
	Jne
	Jlt
	Jle
	Jhit
	Get
	Put
	CRC
	Order
	Lookup
	LearnEntry
	Report
	CounterRead
	CounterHigh
	CounterWrite
	CounterAdd
	CounterSub
	Count
	Next
	Send
	Drop
	Pick
	opcodes
)

// Role is what an instruction takes an operand for.
type Role uint8

// The roles. Those from Structures on name a structure of kind role-Structures.
const (
	Source Role = iota // a number, a register, or some of its bits
	Target             // a register, or some of its bits
	Block              // the first of as many registers as the structure has words
	Bytes              // a number from 1 to 8
	Label
	Structures
)

// Of returns the role of an operand that names a structure of this kind.
func Of(kind Kind) Role { return Structures + Role(kind) }

// Spec describes an opcode.
type Spec struct {
	Mnemonic string
	Roles    []Role
	Stages   StageSet // that may use it
	Cost     int      // before words, taken jumps and loop-backs
	Variadic bool     // any number of sources follow
}

// Role returns the role of an operand.
func (s Spec) Role(operand int) Role {
	if operand < len(s.Roles) {
		return s.Roles[operand]
	}
	return Source
}

var (
	compute = []Role{Target, Source, Source}
	compare = []Role{Source, Source, Label}
	read    = []Role{Target, Of(Counters), Source}
	change  = []Role{Target, Of(Counters), Source, Source}
)

// Specs is the instruction set.
var Specs = [opcodes]Spec{
	Mov:          {"mov", []Role{Target, Source}, anywhere, CostCompute, false},
	Add:          {"add", compute, computing, CostCompute, false},
	Sub:          {"sub", compute, computing, CostCompute, false},
	And:          {"and", compute, computing, CostCompute, false},
	Or:           {"or", compute, computing, CostCompute, false},
	Xor:          {"xor", compute, computing, CostCompute, false},
	Shl:          {"shl", compute, computing, CostCompute, false},
	Shr:          {"shr", compute, computing, CostCompute, false},
	Jmp:          {"jmp", []Role{Label}, anywhere, CostCompute, false},
	Jeq:          {"jeq", compare, anywhere, CostCompute, false},
	Jne:          {"jne", compare, anywhere, CostCompute, false},
	Jlt:          {"jlt", compare, anywhere, CostCompute, false},
	Jle:          {"jle", compare, anywhere, CostCompute, false},
	Jhit:         {"jhit", []Role{Label}, inSearch, CostCompute, false},
	Get:          {"get", []Role{Target, Source, Source, Bytes}, inParse | inModify, CostFrame, false},
	Put:          {"put", []Role{Source, Source, Source, Bytes}, inModify, CostFrame, false},
	CRC:          {"crc", []Role{Target, Source, Bytes}, inParse, CostHash, false},
	Order:        {"order", []Role{Source}, inParse, CostOrder, false},
	Lookup:       {"lookup", []Role{Block, Of(Table)}, inSearch, CostSearch, true},
	LearnEntry:   {"learn", []Role{Block, Of(Learned), Source}, inLearn, CostSearch, false},
	Report:       {"report", []Role{Of(Message)}, inLearn, CostSearch, true},
	CounterRead:  {"cread", read, anywhere, CostCounterRead, false},
	CounterHigh:  {"chigh", read, anywhere, CostCounterRead, false},
	CounterWrite: {"cwrite", []Role{Source, Of(Counters), Source}, anywhere, CostCounterWrite, false},
	CounterAdd:   {"cadd", change, anywhere, CostCounterRead, false},
	CounterSub:   {"csub", change, anywhere, CostCounterRead, false},
	Count:        {"count", []Role{Of(Statistics), Source}, anywhere, CostCounterWrite, false},
	Next:         {"next", []Role{Label}, anywhere &^ inModify, CostHandOver, false},
	Send:         {"send", []Role{Source}, inModify, CostHandOver, false},
	Drop:         {"drop", nil, inModify, CostHandOver, false},
	Pick:         {"pick", compute, anywhere, CostPick, false},
}

// Operand is a register or, otherwise, a number: a constant, the address of an
// instruction or the index of a structure.
type Operand struct {
	Register bool
	Value    uint64
	// Shift and Bits select some bits of a register; all 64 for the whole.
	Shift, Bits uint8
}

// Mask returns a word whose lowest bits are set.
func Mask[N uint8 | int](bits N) uint64 { return 1<<bits - 1 }

// Instruction is one instruction of one stage.
type Instruction struct {
	Opcode   Opcode
	Stage    Stage
	Model    bool // the cycle report charges it to the model, and not to the frame
	Operands []Operand
}

// Image is an assembled program. A packet starts at the first instruction.
type Image struct {
	Structures []Structure
	Code       []Instruction
}
