package window

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/policy"
)

const (
	manifestFile = "manifest.json"
	policyFile   = "policy.json"
	entriesFile  = "entries.json"
)

var header = jsonfile.Header{Format: "wiresum window bundle", Version: 1}

type manifest struct {
	jsonfile.Header
	Target bundle.Target          `json:"target"`
	Files  map[string]bundle.Hash `json:"sha256"`
}

// IsBundle reports whether a directory holds a policy's bundle, of whatever version.
func IsBundle(dir string) bool { return header.Names(filepath.Join(dir, manifestFile)) }

// Save writes the bundle to a directory that is empty or holds an older one.
// The manifest comes last, so Open refuses what an interruption leaves.
func (b *Bundle) Save(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && !IsBundle(dir) {
		return fmt.Errorf("will not write to %s: it holds something other than a policy's bundle", dir)
	}
	files, m := maps.Clone(b.Files), manifest{header, b.Target, map[string]bundle.Hash{}}
	var errs [2]error
	files[policyFile], errs[0] = b.Policy.Encode()
	files[entriesFile], errs[1] = jsonfile.Encode(b.Table)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	for name, data := range files {
		if err := atomicfile.Write(filepath.Join(dir, name), data); err != nil {
			return err
		}
		m.Files[name] = sha256.Sum256(data)
	}
	data, err := jsonfile.Encode(m)
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(dir, manifestFile), data)
}

// Open reads a bundle, and refuses one that changed after it was compiled.
func Open(dir string) (*Bundle, error) {
	path := filepath.Join(dir, manifestFile)
	data, err := jsonfile.Read(path)
	if err != nil {
		return nil, err
	}
	var m manifest
	if err := header.Check(path, data); err != nil {
		return nil, err
	} else if err := jsonfile.Decode(path, data, &m); err != nil {
		return nil, err
	} else if m.Target != bundle.XDP && m.Target != bundle.BMv2 {
		return nil, fmt.Errorf("%s: no policy runs on the target %q", path, m.Target)
	}
	b := &Bundle{Target: m.Target, Files: map[string][]byte{}}
	for name, hash := range m.Files {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s: the file %q is outside the bundle", path, name)
		}
		if b.Files[name], err = jsonfile.Read(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
		if sha256.Sum256(b.Files[name]) != hash {
			return nil, fmt.Errorf("%s: %s changed after the bundle was compiled; compile it again", dir, name)
		}
	}
	if b.Policy, err = policy.Decode(filepath.Join(dir, policyFile), b.Files[policyFile]); err != nil {
		return nil, err
	}
	if err := jsonfile.Decode(filepath.Join(dir, entriesFile), b.Files[entriesFile], &b.Table); err != nil {
		return nil, err
	}
	delete(b.Files, policyFile)
	delete(b.Files, entriesFile)
	return b, nil
}
