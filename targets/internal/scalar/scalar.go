// Package scalar expands an IR program to unsigned operations on 64-bit words,
// for the targets that run instructions. The code has no loop, multiply or
// divide, and is the same for every model of one shape.
//
// The code never writes a flow's state. It reads the old state from Stored and
// leaves the new one in the first words of Scratch. A target runs the steps,
// checks the bank's header, and only then copies those words back.
//
// What is promised of values holds for checked contents. A bank that is being
// rewritten may hold anything: the header then voids the result, but the target
// must mask or check every index, and stop a walk at its depth.
package scalar

import "github.com/wiresum/wiresum/traffic"

// WordBits is the width of a word. No operation overflows it or goes below zero.
const WordBits = 64

// Registers is how many words the Register space has.
const Registers = 3

// Code is an expanded program.
type Code struct {
	Inputs     []traffic.Field
	Scratch    []Word
	StateWords int     // Scratch[:StateWords] is the flow's new state
	Tables     []Table // in the program's order
	Steps      []Step
	Labels     int // labels are numbered from 1 to this

	// Accumulators are the lanes of the state, in the order that probes report them.
	Accumulators []Operand
	// Verdict is the Scratch word that holds the class, and perhaps ir.Sure, after the last step.
	Verdict Operand
}

// Word describes a word of Scratch.
type Word struct {
	Name string // an identifier, and no other word's
	Bits int    // in use; a target may keep the word in less than WordBits
}

// When says on which of a flow's packets a step runs.
type When uint8

// The packets that a step can be for.
const (
	Always When = iota
	FirstPacket
	LaterPackets
)

// Step is at most one lookup, and then operations. Neither a register, a row
// nor a label is used outside its step, and each word of Scratch is written
// before it is read.
type Step struct {
	Comment string // a sentence for listings, free of users' text
	When    When
	// Payloads, if set, limits the step to packets whose position is from 1 to this.
	Payloads int
	Lookup   *Lookup
	Ops      []Op
}

// Lookup finds a row in the flow's bank of a table.
//
// Key i is below Table.Keys[i], and the last varies fastest. An ir.Ranges table
// instead has one key of Table.Width bits, and the row that it finds is one
// word: the index of the range that holds the key.
//
// An ir.Nodes table is walked from its row 0. The keys are the lanes that nodes
// test, in adjacent words of Scratch. The row that it finds is one word: the
// last branch that was taken, which is Table.Rows more than the leaf.
type Lookup struct {
	Table int
	Keys  []Operand // in Input or Scratch
	Depth int       // the most rows that a walk visits
}

// Space says what an operand's index counts.
type Space uint8

// The spaces. Only Register and Scratch are written, and only by whole words.
const (
	Constant Space = iota // no index: the operand is its Value
	Input                 // Code.Inputs
	Stored                // the flow's state before this packet
	Scratch               // Code.Scratch
	Register
	Row // the words of the row that the step looked up
)

// Operand is a constant, a word, or some bits of a word.
type Operand struct {
	Space Space
	Index int
	Value uint64
	// Shift and Bits select (word >> Shift) & (1<<Bits - 1). No Bits is the whole word.
	Shift, Bits int
}

// Opcode is what an operation does.
type Opcode uint8

// The opcodes. Comparisons are unsigned, and every jump goes forwards.
const (
	Move          Opcode = iota // Dst = A
	Add                         // Dst = A + B
	Sub                         // Dst = A - B
	And                         // Dst = A & B
	Or                          // Dst = A | B
	Xor                         // Dst = A ^ B
	ShiftLeft                   // Dst = A << B, for a constant B
	Label                       // marks Label
	Jump                        // to Label
	JumpIfEqual                 // to Label if A == B
	JumpIfUnequal               // to Label if A != B
	JumpIfLess                  // to Label if A < B
	JumpIfAtMost                // to Label if A <= B
)

// Op is one operation. Dst may be A, but is never B.
type Op struct {
	Code      Opcode
	Dst, A, B Operand
	Label     int
	Comment   string
}
