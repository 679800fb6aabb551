package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// Format stores a T, such as a model, and lets only a valid one in or out.
type Format[T any] struct {
	Header
	Validate func(*T) error
	// File returns a pointer to a struct that embeds both, since Go cannot embed a type parameter.
	File func(Header, *T) any
}

// Decode reads a file in memory. The name appears in errors.
func (f Format[T]) Decode(name string, data []byte) (*T, error) {
	value := new(T)
	if err := f.Header.Decode(name, data, f.File(f.Header, value)); err != nil {
		return nil, err
	}
	if err := refuseListedNull(name, withoutBOM(data)); err != nil {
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

// refuseListedNull finds what many tools write for NaN, and Go would read as 0.
func refuseListedNull(name string, data []byte) error {
	null := []byte("null")
	if !bytes.Contains(data, null) {
		return nil // tokens are slow, and most files need none
	}
	for tokens := json.NewDecoder(bytes.NewReader(data)); ; {
		token, err := tokens.Token()
		if err != nil {
			return nil // the end, since data has been decoded
		}
		start := int(tokens.InputOffset()) - len(null)
		if token == nil && !bytes.HasSuffix(bytes.TrimSpace(data[:start]), []byte(":")) {
			return at(name, data, start+1, errors.New("a list cannot hold null"))
		}
	}
}
