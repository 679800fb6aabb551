// Package ir is a P4 program after checking and inlining: flat storage,
// integer expressions without side effects, and structured statements.
package ir

import (
	"fmt"
	"math/big"

	"github.com/wiresum/wiresum/targets/bmv2/frontend/internal/diag"
)

// Program is a whole v1model program.
type Program struct {
	Headers []*Header
	Stacks  []*Stack
	Errors  []string // each one's value is its index

	Parser, Ingress, Egress []Stmt
	Checksums               []*Checksum
	Deparser                []*Header

	Registers         []*Register
	Counters          []*Counter
	Digests           []*Digest
	ControllerHeaders []*ControllerHeader

	TableNames []string // which names made up later must avoid
	Warnings   []string
}

// Header is a header instance, or a block of metadata.
type Header struct {
	Name, TypeName string
	Fields         []*Field
	Valid          *Field // nil in metadata
}

// Field is storage. It is unsigned whatever its P4 type, because BMv2 does not
// wrap every value that is stored in a signed field.
type Field struct {
	Header *Header
	Name   string
	Width  int // the most, for a varbit
	Varbit bool
	Alias  string // the name that the switch knows it by, if any
}

// Stack is a header stack.
type Stack struct {
	Name     string
	Elements []*Header
}

// Object is how the control plane sees something.
type Object struct {
	Pos                diag.Pos
	Name               string
	ID                 uint32 // 0 unless the program chose one
	Hidden             bool
	Brief, Description string
	Annotations        []string // all the others, as text
}

// Member is a named number: an action's parameter, or a field of a Record.
type Member struct {
	Object
	Width int
}

// Record is a header or struct that is exchanged with the control plane.
type Record struct {
	Object
	Members []Member
}

// ControllerHeader is a record at the front of a packet.
type ControllerHeader struct {
	Record
	Role string // packet_in or packet_out
}

// Digest is a record that the switch sends at the end of ingress, filled from Fields.
type Digest struct {
	Record
	List   int // the id by which actions name it, from 1
	Fields []*Field
}

// Register is an array of cells.
type Register struct {
	Object
	Size, Width int
	Signed      bool
}

// Counter is an array of counters or, if Direct, one for each entry of Table.
type Counter struct {
	Object
	Size   int
	Unit   string // a member of CounterType
	Direct bool
	Table  *Table
}

// Calculation is a hash of fields and constants.
type Calculation struct {
	Algorithm string
	Inputs    []Input
	Payload   bool // the unparsed bytes follow Inputs
}

// Input is a *Field or a *Const.
type Input struct {
	Value Expr
	Width int
}

// Table is a match-action table.
type Table struct {
	Object
	Keys         []Key
	Actions      []*Action
	Default      Invocation
	ConstDefault bool
	Entries      []Entry // not nil in a constant table
	Size         int
	Counter      *Counter
	Timeout      bool
}

// MatchKind is how a key is compared.
type MatchKind string

// The match kinds, as P4 names them.
const (
	Exact    MatchKind = "exact"
	LPM      MatchKind = "lpm"
	Ternary  MatchKind = "ternary"
	Range    MatchKind = "range"
	Optional MatchKind = "optional"
)

// Key is one field of a table's key.
type Key struct {
	Object
	Kind  MatchKind
	Field *Field
}

// Action is an action as one table runs it.
type Action struct {
	Object
	Params []Member
	Body   []Stmt

	TableOnly, DefaultOnly bool
	UseAnnotations         []string // from the table's list of actions
}

// Invocation is an action with its arguments.
type Invocation struct {
	Action *Action
	Args   []*big.Int
}

// Entry is a constant table entry. The lowest priority wins.
type Entry struct {
	Matches []Match
	Invocation
	Priority int
}

// Match is a Pattern or, for a range key, the bounds.
type Match struct {
	Pattern
	Low, High *big.Int
}

// Namer hands out distinct names. It maps each one in use to the number of
// times that it was asked for again.
type Namer map[string]int

// Fresh returns the end of hint, with a number added if that name is taken.
func (n Namer) Fresh(hint string) string {
	const longest = 80
	hint = hint[max(0, len(hint)-longest):]
	for name := hint; ; name = fmt.Sprintf("%s_%d", hint, n[hint]) {
		if _, taken := n[name]; !taken {
			n[name] = 0
			return name
		}
		n[hint]++
	}
}
