package bundle

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path"
	"regexp"

	"github.com/wiresum/wiresum/compiler/ir"
)

// Hash is a SHA-256 sum.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short returns enough of the hash for a person to compare.
func (h Hash) Short() string { return h.String()[:12] }

// MarshalText implements encoding.TextMarshaler.
func (h Hash) MarshalText() ([]byte, error) { return []byte(h.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (h *Hash) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(h)) {
		return fmt.Errorf("%q is no SHA-256 sum", text)
	}
	_, err := hex.Decode(h[:], text)
	return err
}

// RowsExtension ends the name of a target's file that holds rows of the model, and so is no part of the program.
const RowsExtension = ".hex"

// ProgramHash identifies all that a device loads, apart from the entries. A
// device can be updated from one bundle to another exactly when they share it.
func (b *Bundle) ProgramHash() Hash { return b.programHash }

var carriedHash = regexp.MustCompile(SignaturePrefix + `program=[0-9a-f]{32}`)

// seal hashes the firmware, and writes the hash into the signature that the
// firmware carries. That place is left out of the hash, and keeps its length.
func (b *Bundle) seal() {
	files := map[string]Hash{}
	for name, data := range b.Files {
		if path.Ext(name) != RowsExtension {
			files[name] = sha256.Sum256(carriedHash.ReplaceAllLiteral(data, nil))
		}
	}
	b.programHash = hashOf(struct {
		Target Target
		Shape  Hash
		Files  map[string]Hash
	}{b.Target, b.shapeHash(), files})
	for name, data := range b.Files {
		b.Files[name] = carriedHash.ReplaceAllLiteral(data, []byte(b.signatureHead()))
	}
}

// shapeHash covers what the model and the options decide of a program.
func (b *Bundle) shapeHash() Hash {
	return hashOf(struct {
		Frame   Frame
		Program *ir.Program
	}{b.Frame, b.Program})
}

// ModelHash identifies what a bank holds: the entries, and the names of the
// classes that they give.
func (b *Bundle) ModelHash() Hash {
	return hashOf(struct {
		Classes  []string
		Contents ir.Contents
	}{b.Classes(), b.Contents})
}

func hashOf[T any](value T) Hash {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // integers and strings always encode
	}
	return sha256.Sum256(data)
}
