package lstm

import "github.com/wiresum/wiresum/internal/jsonfile"

var format = jsonfile.Format[Model]{
	Header:   jsonfile.Header{Format: "wiresum lstm model", Version: 1},
	Validate: (*Model).check,
	File:     func(h jsonfile.Header, m *Model) any { return &file{h, m} },
}

type file struct {
	jsonfile.Header
	*Model
}

// Load reads and validates a model file.
func Load(path string) (*Model, error) { return jsonfile.Load(path, Decode) }

// Decode is Load for a file in memory. The name appears in errors.
func Decode(name string, data []byte) (*Model, error) { return format.Decode(name, data) }

// Encode returns the model's file. The same model gives the same bytes.
func (m *Model) Encode() ([]byte, error) { return format.Encode(m) }
