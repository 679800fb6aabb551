package v1model

import (
	"slices"
	"strings"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// A parseState's ops return false, with machine.parserError set, to reject.
type parseState struct {
	where    string
	ops      []func() bool
	key      []func(*bitWriter)
	cases    []selectCase
	fallback *parseState // nil accepts, as does a case's
}

type selectCase struct {
	value, mask []byte
	next        *parseState
}

func (c *selectCase) matches(key []byte) bool {
	for i, b := range key {
		if (b^c.value[i])&c.mask[i] != 0 {
			return false
		}
	}
	return true
}

// parse extracts headers from the frame, and reports what went wrong in metadata.
func (m *machine) parse() {
	m.payload, m.parserError = m.frame, m.noError
	for s := m.start; s != nil && m.spend(s.where, 1+len(s.ops)+len(s.cases)); {
		s = m.step(s)
	}
	m.std.parserError.set(m.parserError)
	wrong := slices.ContainsFunc(m.verifiers, func(correct func() bool) bool { return !correct() })
	m.std.checksumError.set(toBit(wrong))
}

func (m *machine) step(s *parseState) *parseState {
	for _, op := range s.ops {
		if !op() {
			return nil
		}
	}
	m.key.reset()
	for _, write := range s.key {
		write(&m.key)
	}
	for i := range s.cases {
		if c := &s.cases[i]; c.matches(m.key.bytes) {
			return c.next
		}
	}
	return s.fallback
}

// coreErrors get the lowest free codes if the program does not list them.
var coreErrors = []string{
	"NoError", "PacketTooShort", "NoMatch", "StackOutOfBounds", "HeaderTooShort",
	"ParserTimeout", "ParserInvalidArgument",
}

func (l *loader) loadErrorCodes() {
	taken := map[uint64]bool{}
	l.errorCodes = index(l, l.source.Errors, "error", func(c bmjson.Constant) (string, uint64) {
		taken[uint64(c.Value)] = true
		return c.Name, uint64(c.Value)
	})
	var free uint64
	for _, name := range coreErrors {
		if _, ok := l.errorCodes[name]; !ok {
			for taken[free] {
				free++
			}
			l.errorCodes[name], taken[free] = free, true
		}
	}
	l.noError = l.errorCodes["NoError"]
}

// rejecter returns code that ends parsing with the named error.
func (l *loader) rejecter(name string) func() bool {
	m, code := l.machine, l.errorCodes[name]
	return func() bool {
		m.parserError = code
		return false
	}
}

func (l *loader) loadParser() {
	l.where = "parser"
	l.loadErrorCodes()
	parsers := index(l, l.source.Parsers, "parser", func(p bmjson.Parser) (string, bmjson.Parser) { return p.Name, p })
	parser := find(l, parsers, "parser", "parser")
	states := index(l, parser.States, "state", func(s bmjson.ParseState) (string, *parseState) {
		return s.Name, &parseState{where: "parser state " + s.Name}
	})
	l.start = find(l, states, "state", parser.InitState)
	for _, source := range parser.States {
		s := states[source.Name]
		l.where = s.where
		for _, op := range source.Ops {
			s.ops = append(s.ops, l.parserOp(op))
		}
		l.loadSelect(s, source, states)
	}
}

func (l *loader) loadSelect(s *parseState, source bmjson.ParseState, states map[string]*parseState) {
	size := 0
	for _, o := range source.Key {
		words, width := l.keyPart(&o)
		s.key = append(s.key, func(w *bitWriter) { w.writePadded(words(), width) })
		size += (width + 7) / 8
		l.checkInput(8 * size)
	}
	for _, t := range source.Transitions {
		next := states[string(t.Next)] // as on BMv2, an unknown state accepts
		switch {
		case t.Type == "default" || t.Value == "default":
			s.fallback = next
		case t.Type == "parse_vset":
			// P4Runtime cannot fill a value set on BMv2, so it never matches.
		case len(source.Key) > 0:
			c := selectCase{
				value: l.hexBytes(string(t.Value), size), mask: slices.Repeat([]byte{0xff}, size), next: next,
			}
			if t.Mask != "" {
				c.mask = l.hexBytes(string(t.Mask), size)
			}
			s.cases = append(s.cases, c)
		}
	}
}

// hexBytes returns a constant that must be written with exactly size bytes.
func (l *loader) hexBytes(digits string, size int) []byte {
	v := l.hex(digits)
	if written := (len(strings.TrimPrefix(digits, "0x")) + 1) / 2; written != size || v.Sign() < 0 {
		l.refuse("%.40s is not written as %d bytes", digits, size)
	}
	return v.FillBytes(make([]byte, size))
}

func (l *loader) keyPart(o *bmjson.Operand) (words func() []uint64, width int) {
	if o.Kind == bmjson.KindLookahead {
		return l.lookahead(o).load, o.Width
	}
	f := l.field(o)
	if f.varbit {
		l.lacks("a varbit in a select")
	}
	return f.words(), f.width
}

// lookahead reads zeros past the end of the frame, where BMv2 reads stray memory.
func (l *loader) lookahead(o *bmjson.Operand) *number {
	l.checkWidth(o.Width)
	if o.Index < 0 {
		l.refuse("a lookahead has a negative offset")
	}
	m, offset, width, words := l.machine, o.Index, o.Width, l.scratch(wordsFor(o.Width))
	return &number{bound: bound{bits: width}, load: func() []uint64 {
		readWords(words, m.payload, offset, width)
		return words
	}}
}

func (l *loader) parserOp(op bmjson.ParserOp) func() bool {
	if op.Call != nil {
		return always(l.primitive(*op.Call))
	}
	call := bmjson.Primitive{Op: op.Op, Params: op.Params}
	switch op.Op {
	case "extract":
		return l.extract(l.operands(call, 1)[0], nil)
	case "extract_VL":
		args := l.operands(call, 2)
		return l.extract(args[0], l.count(l.number(args[1])))
	case "set":
		args := l.operands(call, 2)
		return l.set(l.plainField(args[0]), args[1])
	case "verify":
		args := l.operands(call, 2)
		return l.verify(l.condition(args[0]), l.low(l.number(args[1])))
	case "advance":
		return l.advance(l.count(l.number(l.operands(call, 1)[0])))
	}
	l.lacks("parser operation %q", op.Op)
	return nil
}

func always(run func()) func() bool { return func() bool { run(); return true } }

func (m *machine) verify(holds func() bool, code func() uint64) func() bool {
	return func() bool {
		if holds() {
			return true
		}
		m.parserError = code()
		return false
	}
}

func (l *loader) advance(bits func() uint64) func() bool {
	m, invalid, short := l.machine, l.rejecter("ParserInvalidArgument"), l.rejecter("PacketTooShort")
	return func() bool {
		n := bits()
		switch {
		case n%8 != 0:
			return invalid()
		case n/8 > uint64(len(m.payload)):
			return short()
		}
		m.payload = m.payload[n/8:]
		return true
	}
}

func (l *loader) set(dst field, src *bmjson.Operand) func() bool {
	if dst.varbit {
		return always(l.assignVarbit(dst, l.field(src)))
	}
	if src.Kind != bmjson.KindLookahead {
		return always(l.assign(dst, l.number(src)))
	}
	n := l.lookahead(src)
	if dst.signed && dst.width == src.Width {
		n = &number{bound: bound{dst.width - 1, true}, op: "wrap", x: n, width: dst.width}
	}
	// BMv2 leaves the offset out of this check.
	m, size, store, short := l.machine, (src.Width+7)/8, l.assign(dst, n), l.rejecter("PacketTooShort")
	return func() bool {
		if len(m.payload) < size {
			return short()
		}
		store()
		return true
	}
}

// extract returns code that fills a header, or the next one of a stack. varbits
// is nil unless the header has a varbit.
func (l *loader) extract(o *bmjson.Operand, varbits func() uint64) func() bool {
	var s *stack
	member := 0
	switch o.Kind {
	case bmjson.KindExtractStack:
		s = find(l, l.stacks, "stack", o.Name)
	case bmjson.KindExtractUnionStack:
		s = find(l, l.unionStacks, "union stack", o.Name)
		member = find(l, s.elements[0].names, "union member", o.Member)
	default:
		h := find(l, l.headers, "header", l.name(o, bmjson.KindExtractHeader))
		extract := l.extractor(h.typ, varbits)
		return func() bool { return extract(h) }
	}
	first := l.member(ref[union]{like: s.elements[0]}, member).like
	extract, full := l.extractor(first.typ, varbits), l.rejecter("StackOutOfBounds")
	return func() bool {
		if *s.next >= uint64(len(s.elements)) {
			return full()
		}
		ok := extract(s.elements[*s.next].members[member])
		*s.next += toBit(ok)
		return ok
	}
}

func (l *loader) extractor(t *headerType, varbits func() uint64) func(*header) bool {
	if t.hasVarbit != (varbits != nil) {
		l.refuse("extract_VL is for headers with a varbit, and extract for the others")
	}
	m, fixed, room := l.machine, uint64(t.fixedBits), uint64(t.maxBits-t.fixedBits)
	invalid := l.rejecter("ParserInvalidArgument")
	short := l.rejecter("PacketTooShort")
	long := l.rejecter("HeaderTooShort")
	return func(h *header) bool {
		var extra uint64
		if varbits != nil {
			extra = varbits()
		}
		size := fixed/8 + extra/8
		switch {
		case extra%8 != 0:
			return invalid()
		case size > uint64(len(m.payload)):
			return short()
		case extra > room:
			return long()
		}
		h.extract(m.payload, int(extra))
		m.payload = m.payload[size:]
		return true
	}
}
