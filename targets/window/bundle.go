package window

import (
	"errors"
	"maps"
	"path/filepath"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/rwnd"
)

// Save writes the bundle to dir, whole or not at all.
func (b *Bundle) Save(dir string) error {
	stored := bundle.PolicyBundle{Target: b.Target, Files: maps.Clone(b.Files)}
	var errs [2]error
	stored.Files[bundle.PolicyFile], errs[0] = b.Policy.Encode()
	stored.Files[bundle.PolicyEntriesFile], errs[1] = jsonfile.Encode(b.Table)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	return stored.Save(dir)
}

// Open reads a bundle, and refuses one that changed after it was compiled.
func Open(dir string) (*Bundle, error) {
	stored, err := bundle.OpenPolicy(dir)
	if err != nil {
		return nil, err
	}
	b := &Bundle{Target: stored.Target, Files: stored.Files}
	if b.Policy, err = rwnd.Decode(filepath.Join(dir, bundle.PolicyFile), b.Files[bundle.PolicyFile]); err != nil {
		return nil, err
	}
	if err := jsonfile.Decode(filepath.Join(dir, bundle.PolicyEntriesFile), b.Files[bundle.PolicyEntriesFile], &b.Table); err != nil {
		return nil, err
	}
	delete(b.Files, bundle.PolicyFile)
	delete(b.Files, bundle.PolicyEntriesFile)
	return b, nil
}
