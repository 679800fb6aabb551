package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/wiresum/wiresum/internal/jsonfile"
)

// Kind is what a bundle holds, named by the format of its model's file.
type Kind string

// The kinds.
const (
	Classifier Kind = "wiresum model"
	Rwnd       Kind = "wiresum window policy"
	TCP        Kind = "wiresum tcp model"
	LSTM       Kind = "wiresum lstm model"
)

var kindNames = map[Kind]string{
	Classifier: "a classifier", Rwnd: "a window policy", TCP: "a TCP model", LSTM: "an LSTM",
}

func (k Kind) String() string { return kindNames[k] }

// Multiplies reports whether the kind is one for the Fixed target.
func (k Kind) Multiplies() bool { return k == TCP || k == LSTM }

// KindOf returns the kind of a model's file. Anything else counts as a
// Classifier, whose reader then says what is wrong with it.
func KindOf(file []byte) Kind {
	var h jsonfile.Header
	if json.Unmarshal(bytes.TrimPrefix(file, []byte("\ufeff")), &h) != nil || kindNames[Kind(h.Format)] == "" {
		return Classifier
	}
	return Kind(h.Format)
}

// Classifies fails unless the bundle is a Classifier's.
func (b *Bundle) Classifies() error {
	if b.Kind != Classifier {
		return fmt.Errorf("the bundle of %s classifies no packets", b.Kind)
	}
	return nil
}
