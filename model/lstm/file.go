package lstm

import (
	"github.com/wiresum/wiresum/internal/jsonfile"
)

var header = jsonfile.Header{Format: "wiresum lstm model", Version: 1}

type file struct {
	jsonfile.Header
	Model
}

// IsFile tells whether a file claims to be a model of this package.
func IsFile(path string) bool { return header.Names(path) }

// Load reads and validates a model file.
func Load(path string) (*Model, error) {
	data, err := jsonfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Decode(path, data)
}

// Decode is Load for a file in memory. The name appears in errors.
func Decode(name string, data []byte) (*Model, error) {
	var f file
	if err := jsonfile.DecodeValid(header, name, data, &f); err != nil {
		return nil, err
	}
	return &f.Model, nil
}

// Encode returns the model's file. The same model gives the same bytes.
func (m *Model) Encode() ([]byte, error) {
	if err := m.Validate(); err != nil {
		return nil, err
	}
	return jsonfile.Encode(file{header, *m})
}
