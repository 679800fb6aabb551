package bundle

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/jsonfile"
)

// Save writes the bundle to dir, whole or not at all. It replaces an older
// bundle there, but refuses a directory that holds anything else.
func (b *Bundle) Save(dir string) error {
	files, err := b.encode()
	if err != nil {
		return err
	}
	// Check the very path that is replaced: "" and "missing/.." do not exist
	// as they stand, yet lead to a directory that does.
	if dir, err = filepath.Abs(atomicfile.Follow(dir)); err != nil {
		return err
	}
	dir = atomicfile.Follow(dir)
	if err := checkReplaceable(dir); err != nil {
		return err
	}
	staging := filepath.Join(filepath.Dir(dir), "."+filepath.Base(dir)+"-"+rand.Text())
	defer os.RemoveAll(staging)
	for name, data := range files {
		if err := atomicfile.Write(filepath.Join(staging, name), data); err != nil {
			return err
		}
	}
	return replaceDir(dir, staging)
}

func (b *Bundle) encode() (map[string][]byte, error) {
	files := map[string][]byte{}
	maps.Copy(files, b.Files)
	var errs [4]error
	switch b.Kind {
	case Classifier:
		files[ModelFile], errs[0] = b.Model.Encode()
		files[programFile], errs[1] = jsonfile.Encode(b.Program)
		files[entriesFile], errs[2] = jsonfile.Encode(b.Contents)
	case Rwnd:
		files[policyFile], errs[0] = b.Policy.Encode()
		files[entriesFile], errs[1] = jsonfile.Encode(b.Windows())
	}
	m := manifest{header, b.Target, b.Options, b.Frame, b.frameVersion, map[string]Hash{}}
	for name, data := range files {
		m.Files[name] = sha256.Sum256(data)
	}
	files[manifestFile], errs[3] = jsonfile.Encode(m)
	return files, errors.Join(errs[:]...)
}

func checkReplaceable(dir string) error {
	if here, err := os.Getwd(); err == nil && atomicfile.Follow(here) == dir {
		return fmt.Errorf("will not replace %s, the working directory; name a directory for the bundle", dir)
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	old, err := readManifest(dir)
	if err != nil {
		return fmt.Errorf("will not replace a directory that is in use: %w", err)
	}
	for _, entry := range entries {
		name := entry.Name()
		if _, listed := old.Files[name]; !listed && name != manifestFile && name != ".DS_Store" {
			return fmt.Errorf("will not replace %s: it holds %s, which is no part of the bundle", dir, name)
		}
	}
	return nil
}

// replaceDir takes two renames, since no portable call swaps directories. A
// crash between them leaves the old bundle beside its place, whole.
func replaceDir(dir, staging string) error {
	old := staging + ".old"
	if err := os.Rename(dir, old); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(staging, dir)
	} else if err != nil {
		return err
	}
	if err := os.Rename(staging, dir); err != nil {
		return errors.Join(err, os.Rename(old, dir))
	}
	return os.RemoveAll(old)
}
