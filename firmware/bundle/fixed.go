package bundle

import (
	"crypto/sha256"
	"fmt"

	"github.com/wiresum/wiresum/internal/jsonfile"
)

// Fixed is the target of models that run on a controller, in package tensor.
// Its bundles are FixedBundles.
const Fixed Target = "fixed"

// The files of a FixedBundle.
const (
	FixedModelFile   = modelFile
	FixedNetworkFile = "network.json"
)

// FixedBundle holds the files of a float model, of any kind, and of its integer network.
type FixedBundle struct {
	Model, Network []byte
}

// Save writes the bundle as Bundle.Save does.
func (b *FixedBundle) Save(dir string) (err error) {
	files := map[string][]byte{FixedModelFile: b.Model, FixedNetworkFile: b.Network}
	hashes := map[string]Hash{FixedModelFile: sha256.Sum256(b.Model), FixedNetworkFile: sha256.Sum256(b.Network)}
	if files[manifestFile], err = jsonfile.Encode(manifest{Header: header, Target: Fixed, Files: hashes}); err != nil {
		return err
	}
	return saveFiles(dir, files)
}

// IsFixed tells whether dir holds a FixedBundle.
func IsFixed(dir string) bool {
	m, err := readManifest(dir)
	return err == nil && m.Target == Fixed
}

// OpenFixed reads a FixedBundle, and names the files that no longer match its manifest.
func OpenFixed(dir string) (b *FixedBundle, changed []string, err error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, nil, err
	}
	if m.Target != Fixed {
		return nil, nil, fmt.Errorf("%s: its target is %s, not %s", dir, m.Target, Fixed)
	}
	files, changed, err := m.readFiles(dir)
	return &FixedBundle{files[FixedModelFile], files[FixedNetworkFile]}, changed, err
}
