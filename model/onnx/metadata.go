package onnx

import (
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/internal/onnx"
)

const metadataKey = "wiresum"

var metadataHeader = jsonfile.Header{Format: "wiresum classifier", Version: 2}

// metadata is all of a model that its graph does not say.
type metadata struct {
	jsonfile.Header
	model.Declaration
	Decision    model.Decision `json:"decision"`
	SignForTanh bool           `json:"sign_for_tanh,omitempty"`
}

// readMetadata returns nil for a file that another program wrote.
func readMetadata(graph *onnx.Model) (*metadata, error) {
	const name = "the metadata"
	text, ok := graph.Metadata[metadataKey]
	if !ok {
		return nil, nil
	}
	own := &metadata{}
	return own, metadataHeader.Decode(name, []byte(text), own)
}
