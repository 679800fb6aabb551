package ir

import "math/big"

// A Stmt is a statement of a parser, a control or an action.
type Stmt interface{ stmt() }

// Assign stores the low bits of Value.
type Assign struct {
	Field *Field
	Value Expr
}

// Call runs one of BMv2's primitives.
type Call struct {
	Primitive string
	Args      []Operand
}

// An Operand is an argument of a Call: an Expr, or a *Header, *Stack,
// *Register, *Counter, *Digest, *Calculation or NoFields.
type Operand any

// NoFields is the empty list of metadata that a clone keeps.
type NoFields struct{}

// If branches on a boolean, which in a parser is a *Field.
type If struct {
	Cond       Expr
	Then, Else []Stmt
}

// Block is the body of something that was inlined and may return early.
type Block struct{ Body []Stmt }

// Leave continues after Block, which is the innermost one.
type Leave struct{ Block *Block }

// Exit ends the pipeline.
type Exit struct{}

// Lookup applies a table, then runs one of the Branches.
type Lookup struct {
	Table    *Table
	Branches []Branch
}

// A Branch is taken on a hit, on a miss, or after certain actions. Those of
// one Lookup do not mix the two kinds.
type Branch struct {
	Hit, Miss bool
	Actions   []*Action
	Body      []Stmt
}

// Extract reads a Header, or the next one of a Stack. Length is that of its
// varbit field, if it has one.
type Extract struct {
	Header *Header
	Stack  *Stack
	Length Expr
}

// Lookahead fills a field from the packet without consuming it.
type Lookahead struct{ Field *Field }

// Advance skips bits of the packet.
type Advance struct{ Bits Expr }

// Verify stops the parser with an error unless Cond holds.
type Verify struct{ Cond, Error Expr }

// Select goes to the state of the first case that matches, or else to Default.
// A nil state ends parsing.
type Select struct {
	Keys    []*Field
	Cases   []SelectCase
	Default *State
}

// A SelectCase has a value and a mask for each key.
type SelectCase struct {
	Patterns []Pattern
	Next     *State
}

// A Pattern matches the numbers that equal Value in the bits of Mask.
type Pattern struct{ Value, Mask *big.Int }

// Subparser runs from Start until it reaches Accept, then goes on with the
// next statement.
type Subparser struct{ Start, Accept *State }

// A State is a parser state. Its body ends in a Select.
type State struct {
	Name string
	Body []Stmt
}

// Emit deparses a header if it is valid.
type Emit struct{ Header *Header }

// Checksum verifies or updates a field.
type Checksum struct {
	Cond        Expr
	Field       *Field
	Calculation *Calculation
	Update      bool
}

func (*Assign) stmt()    {}
func (*Call) stmt()      {}
func (*If) stmt()        {}
func (*Block) stmt()     {}
func (*Leave) stmt()     {}
func (*Exit) stmt()      {}
func (*Lookup) stmt()    {}
func (*Extract) stmt()   {}
func (*Lookahead) stmt() {}
func (*Advance) stmt()   {}
func (*Verify) stmt()    {}
func (*Select) stmt()    {}
func (*Subparser) stmt() {}
func (*Emit) stmt()      {}
func (*Checksum) stmt()  {}
