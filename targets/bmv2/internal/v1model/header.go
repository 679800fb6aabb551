package v1model

import (
	"slices"

	"github.com/wiresum/wiresum/targets/bmv2/internal/bmjson"
)

// Each header is a run of words: these two, then its fields.
const (
	validWord  = iota
	varbitWord // the length of its varbit field, in bits
	firstFieldWord
)

// A slot is the place of a field in a header, or of a parameter among others.
// It holds a wide integer, so it always has room for a sign.
type slot struct {
	offset, width  int // of a varbit, the greatest width
	signed, varbit bool
}

func (s *slot) in(words []uint64) []uint64 { return words[s.offset:][:wordsFor(s.width)] }

// widthIn returns the field's present width.
func (s *slot) widthIn(h *header) int {
	if s.varbit {
		return int(h.words[varbitWord])
	}
	return s.width
}

type headerType struct {
	fields    []slot
	byName    map[string]slot
	words     int
	fixedBits int // without the varbit
	maxBits   int
	hasVarbit bool
}

type header struct {
	typ      *headerType
	words    []uint64
	metadata bool
	union    *union
}

type union struct {
	members []*header
	names   map[string]int
}

// A stack is an array of headers or of unions. A header counts as a union of one.
type stack struct {
	elements []*union
	next     *uint64
}

func (h *header) valid() bool { return h.metadata || h.words[validWord] != 0 }

// size returns the header's length in a frame, in bytes.
func (h *header) size() int { return (h.typ.fixedBits + int(h.words[varbitWord])) / 8 }

func (h *header) setValid() {
	if h.union != nil {
		for _, other := range h.union.members {
			other.words[validWord] = 0
		}
	}
	h.words[validWord] = 1
}

func (h *header) assign(src *header) {
	if !src.valid() {
		h.words[validWord] = 0
		return
	}
	copy(h.words, src.words)
	h.setValid()
}

func (h *header) equal(other *header) bool {
	return h.typ == other.typ && h.valid() && other.valid() &&
		slices.Equal(h.words[varbitWord:], other.words[varbitWord:])
}

func (h *header) extract(frame []byte, varbits int) {
	h.words[varbitWord] = uint64(varbits)
	offset := 0
	for i := range h.typ.fields {
		f := &h.typ.fields[i]
		width := f.widthIn(h)
		if f.width < 64 {
			h.words[f.offset] = readBits(frame, offset, width)
		} else {
			readWords(f.in(h.words), frame, offset, width)
		}
		if f.signed {
			wrapSigned(f.in(h.words), width)
		}
		offset += width
	}
	h.setValid()
}

func (h *header) emit(w *bitWriter) {
	for i := range h.typ.fields {
		f := &h.typ.fields[i]
		w.write(h.words[f.offset:], f.widthIn(h))
	}
}

func (u *union) valid() bool { return slices.ContainsFunc(u.members, (*header).valid) }

func (u *union) assign(src *union) {
	for i, h := range u.members {
		h.assign(src.members[i])
	}
}

func (u *union) equal(other *union) bool {
	for i, h := range u.members {
		if h.equal(other.members[i]) {
			return true
		}
	}
	return false
}

func (u *union) swap(other *union) {
	for i, h := range u.members {
		for j, word := range other.members[i].words {
			other.members[i].words[j], h.words[j] = h.words[j], word
		}
	}
}

// vacate is what push and pop do to the elements that they free. BMv2 leaves a
// union as it is.
func (u *union) vacate() {
	if h := u.members[0]; h.union == nil {
		h.words[validWord] = 0
	}
}

func (u *union) sameType(other *union) bool {
	return slices.EqualFunc(u.members, other.members, func(a, b *header) bool { return a.typ == b.typ })
}

func (s *stack) push(count uint64) {
	size := len(s.elements)
	n := int(min(count, uint64(size)))
	for i := size - 1; i >= n; i-- {
		s.elements[i].swap(s.elements[i-n])
	}
	for _, e := range s.elements[:n] {
		e.vacate()
	}
	*s.next = min(*s.next+uint64(n), uint64(size))
}

func (s *stack) pop(count uint64) {
	size := len(s.elements)
	n := int(min(count, uint64(size)))
	for i := range size - n {
		s.elements[i].swap(s.elements[i+n])
	}
	for _, e := range s.elements[size-n:] {
		e.vacate()
	}
	*s.next -= min(*s.next, uint64(n))
}

func (l *loader) loadHeaderType(source bmjson.HeaderType) (string, *headerType) {
	l.where = "header type " + source.Name
	if source.LengthExp != nil {
		l.lacks("length_exp (P4_14)")
	}
	t := &headerType{words: firstFieldWord}
	for _, f := range source.Fields {
		l.checkWidth(f.Width)
		t.fixedBits += f.Width
	}
	if t.fixedBits%8 != 0 {
		l.refuse("%d bits are no whole number of bytes", t.fixedBits)
	}
	t.maxBits = t.fixedBits
	t.byName = index(l, source.Fields, "field", func(f bmjson.Field) (string, slot) {
		s := slot{offset: t.words, width: f.Width, signed: f.Signed, varbit: f.Varbit}
		switch {
		case f.Saturating:
			l.lacks("saturating field %q (P4_14)", f.Name)
		case f.Signed && f.Width < 2, f.Varbit && t.hasVarbit:
			l.refuse("field %q has an invalid type", f.Name)
		case f.Varbit:
			t.hasVarbit, t.maxBits = true, 8*source.MaxLength
			s.width = t.maxBits - t.fixedBits
			l.checkWidth(s.width)
		}
		t.fields = append(t.fields, s)
		t.words += wordsFor(s.width)
		return f.Name, s
	})
	t.byName[bmjson.ValidField] = slot{offset: validWord, width: 1}
	return source.Name, t
}

// loadHeaders lays out the state of a packet: metadata first, so that it can be
// cleared alone, then headers, then the positions of the stacks.
func (l *loader) loadHeaders() {
	types := index(l, l.source.HeaderTypes, "header type", l.loadHeaderType)
	l.where = "headers"
	total := len(l.source.HeaderStacks) + len(l.source.UnionStacks)
	for _, h := range l.source.Headers {
		words := find(l, types, "header type", h.Type).words
		total += words
		if h.Metadata {
			l.metadataWords += words
		}
	}
	if total > maxStateWords {
		l.refuse("headers and metadata need more than %d KiB", maxStateWords>>7)
	}
	l.state = make([]uint64, total)
	metadata, rest := l.state[:l.metadataWords], l.state[l.metadataWords:]
	l.headers = index(l, l.source.Headers, "header", func(h bmjson.Header) (string, *header) {
		from := &rest
		if h.Metadata {
			from = &metadata
		}
		return h.Name, &header{typ: types[h.Type], metadata: h.Metadata, words: carve(from, types[h.Type].words)}
	})
	l.loadGroups(rest)
}

// carve takes the first n words off *words.
func carve(words *[]uint64, n int) []uint64 {
	taken := (*words)[:n:n]
	*words = (*words)[n:]
	return taken
}

// loadGroups loads unions and stacks. positions has a word for each stack.
func (l *loader) loadGroups(positions []uint64) {
	headers := index(l, l.source.Headers, "header id", func(h bmjson.Header) (int, *header) {
		return h.ID, l.headers[h.Name]
	})
	types := index(l, l.source.UnionTypes, "union type", func(t bmjson.UnionType) (string, map[string]int) {
		names := map[string]int{}
		for i, member := range t.Members {
			names[member[0]] = i
		}
		return t.Name, names
	})
	unions := map[int]*union{}
	l.unions = index(l, l.source.Unions, "union", func(source bmjson.Union) (string, *union) {
		u := &union{names: find(l, types, "union type", source.Type)}
		for _, id := range source.HeaderIDs {
			h := find(l, headers, "header", id)
			if h.union != nil {
				l.refuse("header %d is in a union twice", id)
			}
			h.union, u.members = u, append(u.members, h)
		}
		unions[source.ID] = u
		return source.Name, u
	})
	l.stacks = index(l, l.source.HeaderStacks, "stack", func(s bmjson.HeaderStack) (string, *stack) {
		return s.Name, l.newStack(s.Name, s.HeaderIDs, &positions, func(id int) *union {
			return &union{members: []*header{find(l, headers, "header", id)}}
		})
	})
	l.unionStacks = index(l, l.source.UnionStacks, "union stack", func(s bmjson.UnionStack) (string, *stack) {
		return s.Name, l.newStack(s.Name, s.UnionIDs, &positions, func(id int) *union {
			return find(l, unions, "union", id)
		})
	})
}

func (l *loader) newStack(name string, ids []int, positions *[]uint64, element func(id int) *union) *stack {
	s := &stack{next: &carve(positions, 1)[0]}
	for _, id := range ids {
		s.elements = append(s.elements, element(id))
	}
	if len(ids) == 0 || len(ids) > len(l.source.Headers) {
		l.refuse("stack %q has an invalid size", name)
	}
	if slices.ContainsFunc(s.elements,
		func(e *union) bool { return len(e.members) == 0 || !e.sameType(s.elements[0]) }) {
		l.refuse("the elements of stack %q differ in type", name)
	}
	return s
}
