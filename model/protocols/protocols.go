// Package protocols is the built-in classifier, which names common protocols on
// any port. docs/protocols.md has its scores and credits, and "make protocols" rebuilds it.
package protocols

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"io"

	"github.com/wiresum/wiresum/model"
)

// Name stands for the model wherever a file's name may.
const Name = "protocols"

//go:embed protocols.json.gz
var compressed []byte

// Model returns a copy of the model.
func Model() (*model.Model, error) {
	r, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return nil, err
	}
	file, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return model.Decode(Name, file)
}
