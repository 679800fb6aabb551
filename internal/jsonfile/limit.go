package jsonfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
)

// Limits of the memory that a file's values take. The two bytes of "{}" may stand for hundreds.
const (
	maxDecoded = 512 << 20
	maxList    = 128 << 20 // lower, since a list is copied again and again as it grows
)

const (
	maxNesting = 10_000 // encoding/json refuses more

	// What is charged where the Go type does not tell: for any, or for a type that decodes itself.
	looseValue  = 32
	looseObject = 384
	mapEntry    = 48
)

// rules are what a format demands before it is decoded, beyond maxDecoded.
type rules struct {
	longest      map[string]int
	noListedNull bool // many tools write null for NaN, and Go would read it as 0
}

// Check refuses data that would take too much memory as a T. Decode does so itself.
func Check[T any](name string, data []byte) error {
	return rules{}.check(name, data, reflect.TypeFor[T]())
}

// check walks the text beside the type that it is to fill, and stores nothing.
// It leaves errors of syntax to encoding/json, which finds them before it stores anything either.
func (r rules) check(name string, data []byte, into reflect.Type) error {
	w := walker{rules: r, data: data, shapes: map[reflect.Type]*shape{}}
	if err := w.value(w.shapeOf(into), nil, 0); err != nil && !errors.Is(err, errSyntax) {
		return at(name, data, w.offset+1, err)
	}
	return nil
}

var errSyntax = errors.New("not JSON")

// shape is what the walk needs of a Go type. The nil shape is a type that does not tell.
type shape struct {
	size     int64 // of the value in place
	indirect int64 // of what its pointers lead to
	item     *shape
	fields   []field
	isStruct bool
}

type field struct {
	name []byte
	*shape
}

type walker struct {
	rules
	data    []byte
	offset  int
	decoded int64
	shapes  map[reflect.Type]*shape
}

func (w *walker) shapeOf(t reflect.Type) *shape {
	if known, ok := w.shapes[t]; ok {
		return known
	}
	s := &shape{size: int64(t.Size())}
	w.shapes[t] = s // before its parts, which may lead back to it
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
		s.indirect += int64(t.Size())
	}
	switch kind := t.Kind(); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
	case kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map:
		s.item = w.shapeOf(t.Elem())
	case kind == reflect.Struct:
		s.isStruct = true
		for _, f := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			if f.IsExported() && name != "-" {
				s.fields = append(s.fields, field{[]byte(cmp.Or(name, f.Name)), w.shapeOf(f.Type)})
			}
		}
	}
	return s
}

// peek returns the next byte that is no space, or 0 at the end.
func (w *walker) peek() byte {
	for ; w.offset < len(w.data); w.offset++ {
		if c := w.data[w.offset]; c > ' ' {
			return c
		}
	}
	return 0
}

func (w *walker) charge(size int64) error {
	if w.decoded += size; w.decoded > maxDecoded {
		return fmt.Errorf("the values up to here would take more than the limit of %d MiB in memory", maxDecoded>>20)
	}
	return nil
}

func (w *walker) value(s *shape, key []byte, depth int) error {
	if s != nil {
		w.decoded += s.indirect
	}
	switch c, start := w.peek(), w.offset; {
	case depth > maxNesting:
		return errSyntax
	case c == '[' || c == '{':
		return w.items(s, key, depth)
	case c == '"':
		return w.charge(int64(len(w.text())))
	default:
		for w.offset < len(w.data) && w.data[w.offset] > ' ' && !isDelimiter(w.data[w.offset]) {
			w.offset++
		}
		if w.offset == start {
			return errSyntax
		}
		return nil
	}
}

func isDelimiter(c byte) bool { return c == ',' || c == ']' || c == '}' }

// text passes over a string, and returns it with its quotes.
func (w *walker) text() []byte {
	start := w.offset
	for w.offset++; w.offset < len(w.data) && w.data[w.offset] != '"'; w.offset++ {
		if w.data[w.offset] == '\\' {
			w.offset++
		}
	}
	w.offset = min(w.offset+1, len(w.data))
	return w.data[start:w.offset]
}

// items walks a list or an object.
func (w *walker) items(s *shape, key []byte, depth int) error {
	isList := w.peek() == '['
	if s == nil {
		s = &shape{}
	}
	if !isList && !s.isStruct {
		w.decoded += looseObject
	}
	longest, limited := w.longest[string(key)]
	for count := 1; ; count++ {
		if w.offset++; isDelimiter(w.peek()) { // there are none
			w.offset++
			return nil
		}
		item, name, size := s.item, []byte(nil), int64(looseValue)
		if item != nil {
			size = item.size
		}
		switch {
		case !isList:
			if name = w.key(); name == nil {
				return errSyntax
			} else if size += mapEntry; s.isStruct {
				item, name = s.field(name)
				size = 0
			}
		case limited && count > longest:
			return fmt.Errorf("%q has more than the limit of %d items", key, longest)
		case int64(count)*size > maxList:
			return fmt.Errorf("this list would take more than the limit of %d MiB in memory", maxList>>20)
		case w.noListedNull && bytes.HasPrefix(w.data[w.offset:], []byte("null")):
			return errors.New("a list cannot hold null")
		}
		if err := w.charge(size); err != nil {
			return err
		}
		if err := w.value(item, name, depth+1); err != nil {
			return err
		}
		if c := w.peek(); !isDelimiter(c) {
			return errSyntax
		} else if c != ',' {
			w.offset++
			return nil
		}
	}
}

// key passes over a key and its colon. It returns nil if they are not there.
func (w *walker) key() []byte {
	if w.peek() != '"' {
		return nil
	}
	quoted := w.text()
	if w.peek() != ':' {
		return nil
	}
	w.offset++
	var unescaped string
	if bytes.IndexByte(quoted, '\\') >= 0 && json.Unmarshal(quoted, &unescaped) == nil {
		return []byte(unescaped)
	}
	return quoted[1 : len(quoted)-1]
}

// field finds a field as encoding/json does, in any letter case, and returns its proper name.
func (s *shape) field(name []byte) (*shape, []byte) {
	for _, f := range s.fields {
		if bytes.EqualFold(f.name, name) {
			return f.shape, f.name
		}
	}
	return nil, nil
}
