package isa

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// Kind is a kind of structure that the pipelines share.
type Kind uint8

// The kinds.
const (
	Table      Kind = iota // a search structure that the controller fills
	Learned                // a search structure, by index, that the learn stage fills
	Counters               // 96 bits each
	Statistics             // counts of packets and bytes that the controller reads
	Message                // to the controller
	kinds
)

// FieldKind is a kind of part of a structure.
type FieldKind uint8

// The kinds of field.
const (
	Key      FieldKind = iota // of a table, matched exactly
	RangeKey                  // a table's last key, matched by a range
	// Value is stored as it is, from bit At of a result. Other is its default.
	Value
	// Weight is a sign and a magnitude. The magnitude is stored from bit At if
	// it is positive, and from bit Other if it is negative.
	Weight
	Member     // of a message
	TernaryKey // matched under a mask; a table has only such keys, or none
	fieldKinds
)

// Directive is how source declares a structure or a field: by a name, and then
// the first few of its Numbers.
type Directive struct {
	Name    string
	Numbers int
}

// The directives, by kind.
var (
	StructureDirectives = [kinds]Directive{
		{".table", 2}, {".learned", 2}, {".counters", 1}, {".statistics", 1}, {".message", 0},
	}
	FieldDirectives = [fieldKinds]Directive{
		{".key", 1}, {".range", 1}, {".value", 3}, {".weight", 3}, {".member", 1}, {".ternary", 1},
	}
)

// Structure is the shape of some shared memory.
type Structure struct {
	Kind   Kind
	Name   string
	Brief  string // for the controller
	Size   int    // entries
	Words  int    // of each entry of a search structure
	Fields []Field
}

// Numbers returns the numbers of the structure's directive.
func (s *Structure) Numbers() []*int {
	return []*int{&s.Size, &s.Words}[:StructureDirectives[s.Kind].Numbers]
}

// Field is a key or a part of the result of a table, or a member of a message.
type Field struct {
	Kind            FieldKind
	Name            string
	Bits, At, Other int
}

// Numbers returns the numbers of the field's directive.
func (f *Field) Numbers() []*int {
	return []*int{&f.Bits, &f.At, &f.Other}[:FieldDirectives[f.Kind].Numbers]
}

// IsKey reports whether the field is a key.
func (f Field) IsKey() bool { return f.Kind == Key || f.Kind == RangeKey || f.Kind == TernaryKey }

// Keys returns a table's keys, which come before its other fields.
func (s *Structure) Keys() []Field {
	if i := slices.IndexFunc(s.Fields, func(f Field) bool { return !f.IsKey() }); i >= 0 {
		return s.Fields[:i]
	}
	return s.Fields
}

// Results returns the fields of a table's result.
func (s *Structure) Results() []Field { return s.Fields[len(s.Keys()):] }

// Ranged reports whether a table's last key is a range.
func (s *Structure) Ranged() bool {
	keys := s.Keys()
	return len(keys) > 0 && keys[len(keys)-1].Kind == RangeKey
}

// Ternary reports whether a table's keys are matched under masks.
func (s *Structure) Ternary() bool { return len(s.Fields) > 0 && s.Fields[0].Kind == TernaryKey }

func totalBits(fields []Field) (bits int) {
	for _, f := range fields {
		bits += f.Bits
	}
	return bits
}

var (
	namePattern = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]{0,127}$`)
	textPattern = regexp.MustCompile(`^[ !#-~]*$`)
)

func (s *Structure) check() error {
	searched, largest := s.Kind == Table || s.Kind == Learned, maxEntries
	if s.Kind == Statistics {
		largest = maxStatistics
	}
	switch {
	case !namePattern.MatchString(s.Name):
		return errors.New("the name is too long, or is no name")
	case len(s.Brief) > maxText || !textPattern.MatchString(s.Brief):
		return fmt.Errorf("a brief is up to %d characters of printable ASCII, without quotes", maxText)
	case s.Kind != Message && (s.Size < 1 || s.Size > largest):
		return fmt.Errorf("%d entries; there can be 1 to %d", s.Size, largest)
	case searched && (s.Words < 1 || s.Words > MaxFields):
		return fmt.Errorf("entries of %d words; there can be 1 to %d", s.Words, MaxFields)
	case len(s.Fields) > MaxFields:
		return fmt.Errorf("more than %d fields", MaxFields)
	}
	for i, f := range s.Fields {
		if err := s.checkField(f, s.Fields[:i]); err != nil {
			return fmt.Errorf("%.40s: %w", f.Name, err)
		}
	}
	if totalBits(s.Keys()) > 64 && !s.Ternary() {
		return errors.New("the keys have more than 64 bits")
	}
	return nil
}

func (s *Structure) checkField(f Field, earlier []Field) error {
	stored := f.Bits
	if f.Kind == Weight {
		stored--
	}
	fits := func(at int) bool { return at/64 < s.Words && at%64+stored <= 64 }
	switch {
	case !namePattern.MatchString(f.Name) ||
		slices.ContainsFunc(earlier, func(e Field) bool { return e.Name == f.Name }):
		return errors.New("the name is invalid or taken")
	case f.Kind == Member && s.Kind != Message || f.Kind != Member && s.Kind != Table:
		return fmt.Errorf("a %s has no %s", StructureDirectives[s.Kind].Name, FieldDirectives[f.Kind].Name)
	case f.Bits < 1 || f.Bits > maxMemberBits || f.Kind != Member && f.Bits > 64:
		return fmt.Errorf("a field cannot have %d bits", f.Bits)
	case f.IsKey() && s.Ternary() != (f.Kind == TernaryKey):
		return errors.New("a table's keys are all ternary, or none is")
	case f.IsKey() && len(earlier) > 0 &&
		(!earlier[len(earlier)-1].IsKey() || earlier[len(earlier)-1].Kind == RangeKey):
		return errors.New("keys come first, and a range is the last of them")
	case f.Kind == Value && (!fits(f.At) || uint64(f.Other) > Mask(f.Bits)):
		return errors.New("it must lie within one word of the result, and hold its default")
	case f.Kind == Weight && (!fits(f.At) || !fits(f.Other)):
		return errors.New("each magnitude must lie within one word of the result")
	}
	return nil
}
