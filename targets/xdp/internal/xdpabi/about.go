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
var header = jsonfile.Header{Format: "wiresum xdp", Version: 2}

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

// DecodeAbout reads that text, which may be padded with zeros.
func DecodeAbout(text []byte) (*About, error) {
	const name = "the XDP firmware"
	text = bytes.TrimRight(text, "\x00")
	var a About
	return &a, header.Decode(name, text, &a)
}

// Table returns the layout of a table of the program.
func (a *About) Table(shape ir.Table) (Table, error) {
	for _, t := range a.Tables {
		if t.Name == shape.Name && t.Kind == shape.Kind && t.Rows() == shape.Rows() &&
			t.Lanes == shape.Lanes && t.Width == shape.Width {
			return t, nil
		}
	}
	return Table{}, fmt.Errorf("the program's table %s is missing or was changed", shape.Name)
}

// Variables returns the variables of any firmware. Its code may reach so many bytes into a bank.
func (a About) Variables(reach int) ([]bpfcode.Variable, error) {
	a.Header = header
	about, err := json.Marshal(a)
	control := make([]byte, Control.Size())
	ControlRoutes.At(0).Put(control, 1)

	banks, doc := bpfcode.NewStruct("banks"), "The model's tables, twice. Within a bank:"
	banks.Array("bank_0", 1, a.BankSize)
	banks.Array("bank_1", 1, reach)
	for _, t := range a.Tables {
		doc += fmt.Sprintf("\n%10d  %s: %d rows of %d bytes", t.Offset, t.Name, t.Rows(), 8*t.Words)
	}

	text := bpfcode.NewStruct("about")
	text.Array("json", 1, len(about))
	return []bpfcode.Variable{
		{Name: ControlVariable, Type: Control, Initial: control,
			Doc: "What the controller sets. Writing live is the one step that changes models and rules."},
		{Name: BanksVariable, Type: banks, Doc: doc},
		{
			Name: AboutVariable, Type: text, Initial: append(about, make([]byte, text.Size()-len(about))...),
			Doc: "The signature and the layout of the tables, for controllers.",
		},
	}, err
}
