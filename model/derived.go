package model

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/jsonfile"
)

// SaveDerived is Save for a file that can be made again. A checksum lets IsDerived see whether it was edited.
func (d *Declaration) SaveDerived(path string) error {
	data, err := d.encodeDerived()
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data)
}

// IsDerived reports whether a file is just as SaveDerived left it.
func IsDerived(path string) bool {
	found, err := jsonfile.Read(path)
	if err != nil {
		return false
	}
	d, err := declarationFormat.Decode(path, found)
	if err != nil {
		return false
	}
	saved, err := d.encodeDerived()
	return err == nil && bytes.Equal(saved, found)
}

func (d *Declaration) encodeDerived() ([]byte, error) {
	plain, err := declarationFormat.Encode(d)
	if err != nil {
		return nil, err
	}
	return jsonfile.Encode(declarationFile{declarationFormat.Header, d, fmt.Sprintf("%.8x", sha256.Sum256(plain))})
}

// SameInputs reports whether two declarations differ in their classes at most.
func (d *Declaration) SameInputs(other *Declaration) bool {
	encode := func(d Declaration) []byte {
		d.Classes = nil
		data, _ := declarationFormat.Encode(&d) // one that is not valid equals none
		return data
	}
	own := encode(*d)
	return own != nil && bytes.Equal(own, encode(*other))
}
