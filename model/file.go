package model

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/wiresum/wiresum/internal/jsonfile"
)

var format = jsonfile.Format[Model]{
	Header:   jsonfile.Header{Format: "wiresum model", Version: 2},
	Validate: (*Model).Validate,
	Longest: map[string]int{
		"classes": MaxClasses, "layers": MaxLayers, "trees": MaxTrees, "nodes": MaxLeaves, "leaves": MaxLeaves,
	},
	File: func(h jsonfile.Header, m *Model) any { return &file{h, m} },
}

type file struct {
	jsonfile.Header
	*Model
}

// Load reads and validates a model file.
func Load(path string) (*Model, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s: a model is a file, such as a bundle's model.json, and this is a directory", path)
	}
	data, err := jsonfile.Read(path)
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(filepath.Ext(path), ".onnx") && !json.Valid(data) {
		return nil, fmt.Errorf("%s: `wiresum import` makes a model of an ONNX file", path)
	}
	return Decode(path, data)
}

// Decode is Load for a file in memory. The name appears in errors.
func Decode(name string, data []byte) (*Model, error) { return format.Decode(name, data) }

// Encode returns the model's file. The same model gives the same bytes.
func (m *Model) Encode() ([]byte, error) { return format.Encode(m) }

// Save writes the model's file, atomically.
func (m *Model) Save(path string) error { return format.Save(path, m) }
