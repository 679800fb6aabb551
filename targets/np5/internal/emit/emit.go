// Package emit writes a bundle's program as NP-5 source.
package emit

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"strings"
	"text/template"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/targets/internal/scalar"
	"github.com/wiresum/wiresum/targets/np5/internal/asm"
	"github.com/wiresum/wiresum/traffic"
)

// CounterMapFile says which counter holds each accumulator.
const CounterMapFile = "counters.txt"

// A probe's header is this many bytes, and then four for each accumulator.
var probeFixedBytes = frame.Probe.Bits() / 8

//go:embed firmware
var firmware embed.FS

var templates = template.Must(
	template.New("main.np5.tmpl").Funcs(frame.Funcs).Funcs(layouts).ParseFS(firmware, "firmware/*.tmpl"))

// modelText is what the templates leave to the model.
type modelText struct {
	Tables, Counters, Registers     string // declarations
	Search, Resolve, Commit, Answer string // code
	Verdict                         string // the register that holds the class
	LastResolve                     string // the label to which the last search leads
	ReadsTTL, ReadsPort             bool   // the frame works them out only for a model that does
}

// Sources returns the source of every stage and the counter map, by file name.
func Sources(b *bundle.Bundle) (map[string][]byte, error) {
	code, err := scalar.Expand(b.Program)
	if err != nil {
		return nil, err
	}
	e := &emitter{Code: code, allSlots: 2 * b.Frame.Slots}
	data := struct {
		*bundle.Bundle
		Model                          modelText
		SlotMask, AllSlots, ProbeBytes int
	}{b, e.model(), b.Frame.Slots - 1, e.allSlots, probeFixedBytes + 4*len(code.Accumulators)}
	files := map[string][]byte{CounterMapFile: e.counterMap(b.Program)}
	for _, t := range templates.Templates() {
		source := bytes.NewBufferString(asm.Notice + ";\n")
		if err := t.Execute(source, data); err != nil {
			return nil, err
		}
		files[strings.TrimSuffix(t.Name(), ".tmpl")] = source.Bytes()
	}
	return files, nil
}

type emitter struct {
	*scalar.Code
	allSlots     int
	rowRegisters int // of the round with the most
	rowNames     listing
}

func (e *emitter) model() modelText {
	text := modelText{
		Verdict:  e.operand(e.Verdict, nil),
		ReadsTTL: slices.Contains(e.Inputs, traffic.TTL), ReadsPort: slices.Contains(e.Inputs, traffic.Port),
	}
	text.Search, text.Resolve, text.LastResolve = e.rounds()
	text.Tables, text.Counters, text.Registers = e.declarations()
	var commit, answer listing
	for word := range e.StateWords {
		commit.statement("cwrite", e.register(word), e.counters(word), "slot")
		answer.statement("cread", e.register(word), e.counters(word), "slot")
	}
	for lane, at := range e.Accumulators {
		answer.statement("put", e.operand(at, nil), "0", fmt.Sprint(probeFixedBytes+4*lane), "4")
	}
	text.Commit, text.Answer = commit.String(), answer.String()
	return text
}

// Prefixes keep the model's names apart from the frame's.
func (e *emitter) register(word int) string { return "m." + e.Scratch[word].Name }
func (e *emitter) counters(word int) string { return "stored." + e.Scratch[word].Name }
func rowRegister(t *scalar.Table) string    { return "row." + t.Name }

// operand names an operand of a step that looked up a row of the table.
func (e *emitter) operand(o scalar.Operand, table *scalar.Table) string {
	var word string
	switch o.Space {
	case scalar.Constant:
		return asm.Number(o.Value)
	case scalar.Input:
		word = "in." + string(e.Inputs[o.Index])
	case scalar.Register:
		word = fmt.Sprintf("t%d", o.Index)
	case scalar.Row:
		if word = rowRegister(table); o.Index > 0 {
			word += fmt.Sprintf("+%d", o.Index)
		}
	default:
		word = e.register(o.Index)
	}
	return asm.Bits(word, o.Shift, o.Bits)
}

// listing is source in the making.
type listing struct{ strings.Builder }

func (l *listing) line(format string, args ...any) { fmt.Fprintf(l, format+"\n", args...) }

func (l *listing) statement(word string, operands ...string) {
	l.line("%s", asm.Statement(word, operands...))
}
