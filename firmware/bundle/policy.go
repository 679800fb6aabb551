package bundle

import (
	"crypto/sha256"
	"fmt"
	"maps"

	"github.com/wiresum/wiresum/internal/jsonfile"
)

// The files of every PolicyBundle.
const (
	PolicyFile        = "policy.json"
	PolicyEntriesFile = entriesFile
)

// PolicyBundle holds the files of a window policy, and of its firmware.
type PolicyBundle struct {
	Target Target
	Files  map[string][]byte
}

func (m *manifest) isPolicy() bool {
	_, listed := m.Files[PolicyFile]
	return listed
}

// Save writes the bundle as Bundle.Save does.
func (b *PolicyBundle) Save(dir string) (err error) {
	files, m := maps.Clone(b.Files), manifest{Header: header, Target: b.Target, Files: map[string]Hash{}}
	for name, data := range files {
		m.Files[name] = sha256.Sum256(data)
	}
	if files[manifestFile], err = jsonfile.Encode(m); err != nil {
		return err
	}
	return saveFiles(dir, files)
}

// IsPolicy tells whether dir holds a PolicyBundle.
func IsPolicy(dir string) bool {
	m, err := readManifest(dir)
	return err == nil && m.isPolicy()
}

// OpenPolicy reads a PolicyBundle, and refuses one that changed after it was compiled.
func OpenPolicy(dir string) (*PolicyBundle, error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, err
	}
	if !m.isPolicy() || m.Target != BMv2 && m.Target != XDP {
		return nil, fmt.Errorf("%s: not the bundle of a window policy for %s or %s", dir, BMv2, XDP)
	}
	files, changed, err := m.readFiles(dir)
	if err == nil && len(changed) > 0 {
		err = changedError(dir, changed)
	}
	return &PolicyBundle{m.Target, files}, err
}
