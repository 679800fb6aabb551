// Package protocols is the built-in classifier, which names common protocols on
// any port. docs/protocols.md has its scores and credits, and "make protocols" rebuilds it.
package protocols

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"encoding/gob"
	"errors"
	"io"

	"github.com/wiresum/wiresum/model"
)

// Name stands for the model wherever a file's name may.
const Name = "protocols"

// The model is stored as a gob, since reading its half million weights from JSON would delay every command.
//
//go:embed protocols.gob.gz
var compressed []byte

// Model returns a copy of the model.
func Model() (*model.Model, error) {
	r, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	m := new(model.Model)
	if err := gob.NewDecoder(r).Decode(m); err != nil {
		return nil, err
	}
	return m, m.Validate()
}

// Write writes a model in the form that this package embeds.
func Write(w io.Writer, m *model.Model) error {
	z, _ := gzip.NewWriterLevel(w, gzip.BestCompression) // a valid level
	return errors.Join(gob.NewEncoder(z).Encode(m), z.Close())
}
