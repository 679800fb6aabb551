package xdpabi

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
)

// The version changes with any struct of this package, and with Slot.
var header = jsonfile.Header{Format: "wiresum xdp", Version: 1}

// About is what firmware says of itself. A controller takes the layout from
// here, so it can update a program that an earlier wiresum laid out.
type About struct {
	jsonfile.Header
	Signature    bundle.Signature `json:"signature"`
	BankSize     int              `json:"bank_size"`
	Tables       []Table          `json:"tables"`
	Accumulators []Lane           `json:"accumulators"`
}

// Lane is some bits of a word of a flow's state.
type Lane struct {
	Word  int `json:"word"`
	Shift int `json:"shift"`
	Bits  int `json:"bits"`
}

// Of returns the lane of a slot.
func (l Lane) Of(slot []byte) uint32 {
	word := bpfcode.Field{Offset: Flow.Size() + 8*l.Word, Size: 8}
	return uint32(word.Get(slot) >> l.Shift & (1<<l.Bits - 1))
}

// Encode returns the text that the object carries.
func (a About) Encode() ([]byte, error) {
	a.Header = header
	return json.Marshal(a)
}

// DecodeAbout reads that text, which may be padded with zeros.
func DecodeAbout(text []byte) (*About, error) {
	const name = "the XDP firmware"
	text = bytes.TrimRight(text, "\x00")
	if err := header.Check(name, text); err != nil {
		return nil, err
	}
	var a About
	return &a, jsonfile.Decode(name, text, &a)
}

// Table returns the layout of a table of the program.
func (a *About) Table(shape ir.Table) (Table, error) {
	for _, t := range a.Tables {
		if t.Name == shape.Name && t.Kind == shape.Kind && t.Rows() == shape.Rows() && t.Lanes == shape.Lanes && t.Width == shape.Width {
			return t, nil
		}
	}
	return Table{}, fmt.Errorf("the program's table %s is missing or was changed", shape.Name)
}
