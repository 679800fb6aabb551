// Package jsonfile reads and writes the JSON of wiresum's stored formats.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"regexp"

	"github.com/wiresum/wiresum/internal/atomicfile"
)

// MaxSize bounds a file. The largest model that the limits allow is smaller.
const MaxSize = 512 << 20

// Read returns the bytes of a file of at most MaxSize.
func Read(path string) ([]byte, error) {
	var size int64
	if info, err := os.Stat(path); err == nil {
		size = info.Size()
	}
	if size > MaxSize {
		return nil, fmt.Errorf("%s: %d bytes is over the limit of %d MiB", path, size, MaxSize>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := data.ReadFrom(io.LimitReader(file, MaxSize+1)); err != nil {
		return nil, err
	} else if data.Len() > MaxSize { // a pipe does not tell its size
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, MaxSize>>20)
	}
	return data.Bytes(), nil
}

// Load reads a file and decodes it under the name of its path.
func Load[T any](path string, decode func(name string, data []byte) (*T, error)) (*T, error) {
	data, err := Read(path)
	if err != nil {
		return nil, err
	}
	return decode(path, data)
}

// Save writes what Encode returns, atomically.
func Save[T any](path string, value T) error {
	data, err := Encode(value)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}

// Header begins every stored format.
type Header struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

// Decode checks that data is of h's format, in h's version or an earlier one.
// It then fills value, a pointer to a struct that has a Header's fields.
func (h Header) Decode(name string, data []byte, value any) error {
	return h.decode(name, data, value, rules{})
}

func (h Header) decode(name string, data []byte, value any, rules rules) error {
	var found Header
	if err := json.Unmarshal(withoutBOM(data), &found); err != nil {
		return fmt.Errorf("%w (expected a %s)", locate(name, withoutBOM(data), err), h.Format)
	}
	switch {
	case found.Format != h.Format:
		return fmt.Errorf("%s: not a %s", name, h.Format)
	case found.Version > h.Version:
		return fmt.Errorf("%s: %s version %d needs a newer wiresum; this one reads up to %d", name, h.Format, found.Version, h.Version)
	case found.Version < 1:
		return fmt.Errorf("%s: the version is missing", name)
	}
	return decode(name, data, value, rules)
}

// Load is Decode for the file at path.
func (h Header) Load(path string, value any) error {
	data, err := Read(path)
	if err != nil {
		return err
	}
	return h.Decode(path, data, value)
}

// Decode fills value from data. An unknown key is an error, since it is
// usually a misspelt one. Errors give the name, and the line where it is known.
func Decode[T any](name string, data []byte, value *T) error {
	return decode(name, data, value, rules{})
}

func decode(name string, data []byte, value any, rules rules) error {
	data = withoutBOM(data)
	if err := rules.check(name, data, reflect.TypeOf(value)); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		return locate(name, data, err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: text after the end of the JSON value", name)
	}
	return nil
}

// Names reports whether the file at path says that it is of h's format.
func (h Header) Names(path string) bool {
	var found Header
	data, err := Read(path)
	return err == nil && json.Unmarshal(withoutBOM(data), &found) == nil && found.Format == h.Format
}

func withoutBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\ufeff")) }

func locate(name string, data []byte, err error) error {
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset
	} else if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset, err = mismatch.Offset, fmt.Errorf("%q cannot be a JSON %s", mismatch.Field, mismatch.Value)
	} else {
		return fmt.Errorf("%s: %w", name, err)
	}
	return at(name, data, int(offset), err)
}

func at(name string, data []byte, offset int, err error) error {
	before := data[:min(offset, len(data))]
	line, column := 1+bytes.Count(before, []byte("\n")), len(before)-1-bytes.LastIndexByte(before, '\n')
	return fmt.Errorf("%s:%d:%d: %w", name, line, column, err)
}

// A raw line break cannot occur inside a JSON string, so this matches no text.
var indentedNumber = regexp.MustCompile(`\n *(-?[0-9][0-9.e+-]*,?)(?:\n *(\]))?`)

// Encode returns indented JSON in which each list of numbers is one line.
func Encode[T any](value T) ([]byte, error) {
	data, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return nil, err
	}
	return append(indentedNumber.ReplaceAll(data, []byte("$1$2")), '\n'), nil
}

// Format stores a T, such as a model, and lets only a valid one in or out.
type Format[T any] struct {
	Header
	Validate func(*T) error
	// Longest has, by their keys, the most items of lists. They are counted before any is stored.
	Longest map[string]int
	// File returns a pointer to a struct that embeds both, since Go cannot embed a type parameter.
	File func(Header, *T) any
}

// Decode reads a file in memory. The name appears in errors.
func (f Format[T]) Decode(name string, data []byte) (*T, error) {
	value := new(T)
	if err := f.decode(name, data, f.File(f.Header, value), rules{longest: f.Longest, noListedNull: true}); err != nil {
		return nil, err
	}
	if err := f.Validate(value); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return value, nil
}

// Encode returns a value's file. The same value gives the same bytes.
func (f Format[T]) Encode(value *T) ([]byte, error) {
	if err := f.Validate(value); err != nil {
		return nil, err
	}
	return Encode(f.File(f.Header, value))
}

// Save writes a value's file, atomically.
func (f Format[T]) Save(path string, value *T) error {
	if err := f.Validate(value); err != nil {
		return err
	}
	return Save(path, f.File(f.Header, value))
}
