package bmv2

import (
	"fmt"
	"strings"

	"github.com/wiresum/wiresum/compiler/ir"
)

// emitter writes a program as the control WiresumModel.
type emitter struct {
	program      *ir.Program
	declarations block
	body         block
	payloads     int             // of the guard that is open in body
	unpacked     map[string]bool // values whose lanes have been copied to range keys
}

func newEmitter(p *ir.Program) *emitter {
	return &emitter{program: p, declarations: block{depth: 1}, body: block{depth: 2}, unpacked: map[string]bool{}}
}

// block is indented P4.
type block struct {
	strings.Builder
	depth int
}

// line writes a line, and follows its braces.
func (b *block) line(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if strings.HasPrefix(text, "}") {
		b.depth--
	}
	if text != "" {
		b.WriteString(strings.Repeat("    ", b.depth) + text)
	}
	b.WriteByte('\n')
	if strings.HasSuffix(text, "{") {
		b.depth++
	}
}

// list writes items between a head and a tail, wrapped and aligned.
func (b *block) list(head string, items []string, separator, tail string) {
	const width = 100
	indent := strings.Repeat(" ", len(head))
	text := head
	for i, item := range items {
		if i < len(items)-1 {
			item += separator
		}
		if i > 0 && 4*b.depth+len(text)+len(item) > width {
			b.line("%s", strings.TrimRight(text, " "))
			text = indent
		}
		text += item
	}
	b.line("%s", text+tail)
}

func (e *emitter) control() string {
	e.temporaries()
	for _, stage := range e.program.Stages {
		e.guard(stage)
		e.stage(stage)
	}
	if len(e.program.Stages) == 0 { // the frame alone, as a baseline
		e.body.line("verdict = 0;")
	}
	var out block
	e.stateType(&out)
	out.line("control WiresumModel(in bit<1> bank, in bool first, in wiresum_fields_t fields,")
	out.line("                     inout wiresum_state_t sums, out bit<9> verdict) {")
	out.WriteString(e.declarations.String())
	out.line("")
	out.line("apply {")
	out.WriteString(e.body.String())
	out.line("}")
	out.line("}")
	return out.String()
}

// guard opens or closes the test around stages that only a flow's first payloads run.
func (e *emitter) guard(stage ir.Stage) {
	s, _ := stage.(ir.Accumulate)
	if s.Payloads == e.payloads {
		return
	}
	if e.payloads > 0 {
		e.body.line("}")
	}
	if e.payloads = s.Payloads; e.payloads > 0 {
		e.body.line("if (fields.position != 0 && fields.position <= %d) {", e.payloads)
	}
}

func (e *emitter) stateType(out *block) {
	out.line("// What the model keeps per flow. A sum of weights is stored plus an offset, so")
	out.line("// that its top bit is set when it is zero or more. No packets and no entries")
	out.line("// can overflow a lane.")
	out.line("struct wiresum_state_t {")
	for _, v := range e.program.State() {
		e.declare(out, v)
	}
	out.line("}")
	out.line("")
}

func (e *emitter) temporaries() {
	for _, v := range e.program.Values {
		if v.Storage == ir.Temporary {
			e.declare(&e.declarations, v)
		}
	}
}

func (e *emitter) declare(out *block, v ir.Value) {
	for _, w := range e.words(v) {
		if w.Bits == v.Width {
			out.line("bit<%d> %s;", w.Bits, w.Name)
		} else {
			out.line("bit<%d> %s;  // %d lanes of %d bits, lane 0 lowest", w.Bits, w.Name, w.Bits/v.Width, v.Width)
		}
	}
}

// action is the one action of a model table.
type action struct {
	name       string
	parameters []word
	statements []string
}

// table declares a banked table with its action, and returns the statement
// that applies it. A miss runs the action on zeros; it can happen only in a
// bank that is being rewritten, whose result is discarded.
func (e *emitter) table(name, comment string, keys []string, a action) string {
	d := &e.declarations
	var parameters, zeros []string
	for _, p := range a.parameters {
		parameters, zeros = append(parameters, fmt.Sprintf("bit<%d> %s", p.Bits, p.Name)), append(zeros, "0")
	}
	d.line("")
	for text := range strings.SplitSeq(comment, "\n") {
		d.line("// %s", text)
	}
	d.list("action "+a.name+"(", parameters, ", ", ") {")
	for _, statement := range a.statements {
		d.line("%s", statement)
	}
	d.line("}")
	d.line("table %s {", name)
	d.line("key = {")
	for _, key := range append([]string{`bank : exact @name("bank");`}, keys...) {
		d.line("%s", key)
	}
	d.line("}")
	d.line("actions = { %s; }", a.name)
	d.list("const default_action = "+a.name+"(", zeros, ", ", ");")
	d.line("size = %d;  // both banks", 2*e.program.Table(name).Rows())
	d.line("}")
	return name + ".apply();"
}

// lookup is table for a Lookup, whose keys are exact.
func (e *emitter) lookup(l ir.Lookup, comment string, a action) string {
	var keys []string
	named := map[string]bool{}
	for i, key := range l.Keys {
		name := key.Value
		if named[name] {
			name = fmt.Sprintf("%s_%d", name, i)
		}
		named[name] = true
		keys = append(keys, fmt.Sprintf("%s : exact @name(%q);", e.operand(key), name))
	}
	return e.table(l.Table, comment, keys, a)
}
