// Package ir is the form that every per-packet model takes between the
// compiler and the targets: a sum of table rows, followed by a decision. It
// has no multiply, divide or float, and every value in it is unsigned.
//
// A Program is a shape, which firmware is built from. Its Contents are the
// rows of its tables, which can be replaced on a running device.
package ir

import (
	"slices"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// MaxWidth is the most bits that a lane can have.
const MaxWidth = 32

// Program runs its stages in order on each of a flow's first Window packets.
// The last stage is a Verdict.
type Program struct {
	Window int     `json:"window"`
	Values []Value `json:"values"`
	Tables []Table `json:"tables"`
	Stages Stages  `json:"stages"`
}

// Storage says where a value lives.
type Storage string

// The storages.
const (
	Input     Storage = "input"     // the packet field of the same name
	Temporary Storage = "temporary" // computed afresh for each packet
	Packed    Storage = "packed"    // kept per flow; a target packs the lanes into its words
	Counters  Storage = "counters"  // kept per flow; each lane is a counter, updated on its own
)

// Value is a vector of lanes of one width. A lane that stands for a signed sum
// holds it plus Offset, so its top bit is set exactly when the sum is zero or more.
type Value struct {
	Name    string  `json:"name"`
	Storage Storage `json:"storage"`
	Lanes   int     `json:"lanes"`
	Width   int     `json:"width"`
}

// Offset is the lane that stands for zero.
func (v Value) Offset() uint32 { return 1 << (v.Width - 1) }

// PerFlow reports whether the value is kept from packet to packet.
func (v Value) PerFlow() bool { return v.Storage == Packed || v.Storage == Counters }

// Field is the packet field that an Input holds.
func (v Value) Field() traffic.Field { return traffic.Field(v.Name) }

// Operand is one lane of a value.
type Operand struct {
	Value string `json:"value"`
	Lane  int    `json:"lane,omitempty"`
}

// TableKind says what a table's rows mean.
type TableKind string

// The kinds of table.
const (
	// Weights rows are sign and magnitude, with Width bits of magnitude.
	Weights TableKind = "weights"
	// Constants rows are unsigned.
	Constants TableKind = "constants"
	// Classes rows are one model.Verdict. A device renumbers them to its own
	// class ids, so nothing may compute with them.
	Classes TableKind = "classes"
	// Ranges rows are a least and a greatest value, for each lane that is looked
	// up, and the result is the row's number. There may be fewer than Keys[0].
	Ranges TableKind = "ranges"
	// Nodes rows are the tests of a tree. There may be fewer than Keys[0].
	Nodes TableKind = "nodes"
)

// Table is the shape of a lookup table.
type Table struct {
	Name  string    `json:"name"`
	Kind  TableKind `json:"kind"`
	Keys  []int     `json:"keys"` // how many values each key has; none for a single row
	Lanes int       `json:"lanes"`
	Width int       `json:"width"`
}

// Rows returns the number of rows. They are stored with the last key varying fastest.
func (t Table) Rows() int {
	rows := 1
	for _, values := range t.Keys {
		rows *= values
	}
	return rows
}

// KeysOf returns the keys that select a row.
func (t Table) KeysOf(row int) []int {
	keys := make([]int, len(t.Keys))
	for i, values := range slices.Backward(t.Keys) {
		row, keys[i] = row/values, row%values
	}
	return keys
}

// Largest returns the greatest magnitude that a cell can have.
func (t Table) Largest() int64 { return 1<<t.Width - 1 }

// Row is one row of a table, a cell per lane.
type Row []int64

// Contents holds the rows of each table, by name.
type Contents map[string][]Row

// Value returns the value with this name, or the zero Value.
func (p *Program) Value(name string) Value {
	if i := slices.IndexFunc(p.Values, func(v Value) bool { return v.Name == name }); i >= 0 {
		return p.Values[i]
	}
	return Value{}
}

// Table returns the table with this name, or the zero Table.
func (p *Program) Table(name string) Table {
	if i := slices.IndexFunc(p.Tables, func(t Table) bool { return t.Name == name }); i >= 0 {
		return p.Tables[i]
	}
	return Table{}
}

// State returns the values that are kept per flow. Their lanes, in this order,
// are the accumulators that every target reports.
func (p *Program) State() []Value {
	return slices.DeleteFunc(slices.Clone(p.Values), func(v Value) bool { return !v.PerFlow() })
}

// StateLanes returns the number of accumulators.
func (p *Program) StateLanes() int {
	lanes := 0
	for _, v := range p.State() {
		lanes += v.Lanes
	}
	return lanes
}

// Settling returns how the program's verdicts settle, unless an operator says otherwise.
func (p *Program) Settling() model.Settling {
	hasSure := func(t Table) bool { return t.Kind == Classes && t.Width > VerdictWidth }
	return model.Settling{Window: uint16(p.Window), ByMargin: slices.ContainsFunc(p.Tables, hasSure)}
}

// HeadFields returns the inputs that are read from a payload's bytes. They
// count only on packets that have a payload.
func (p *Program) HeadFields() (fields []traffic.Field) {
	for _, v := range p.Values {
		if v.Storage == Input && v.Field().InHead() {
			fields = append(fields, v.Field())
		}
	}
	return fields
}
