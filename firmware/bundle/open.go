package bundle

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/rwnd"
)

// The files that are no target's own.
const (
	manifestFile = "manifest.json"
	programFile  = "program.json"
	entriesFile  = "entries.json"
	policyFile   = "policy.json" // in place of model.json and program.json
)

// The Files of a bundle for the Fixed target: the float model, and its integer network.
const (
	ModelFile   = "model.json"
	NetworkFile = "network.json"
)

// ErrNoBundle marks a directory that holds something else.
var ErrNoBundle = errors.New("not a bundle")

var header = jsonfile.Header{Format: "wiresum bundle", Version: 2}

type manifest struct {
	jsonfile.Header
	Target  Target           `json:"target"`
	Options compiler.Options `json:"options,omitzero"`
	Frame   Frame            `json:"frame,omitzero"`
	// FrameVersion is frame.Version. Version 1 of the manifest, which lacks it, has firmware of version 1.
	FrameVersion int             `json:"frame_version,omitzero"`
	Files        map[string]Hash `json:"sha256"`
}

// Open reads a bundle, and refuses one that changed after it was compiled.
func Open(dir string) (*Bundle, error) {
	b, changed, err := OpenChanged(dir)
	if err == nil && len(changed) > 0 {
		return nil, fmt.Errorf("%s: %s changed after the bundle was compiled; compile it again",
			dir, strings.Join(changed, " and "))
	}
	return b, err
}

// OpenChanged is Open for those who want to see what a change does: it
// returns the names of the files that no longer match the manifest.
func OpenChanged(dir string) (b *Bundle, changed []string, err error) {
	m, err := readManifest(dir)
	if err != nil {
		return nil, nil, err
	}
	b = &Bundle{Target: m.Target, Options: m.Options, Frame: m.Frame, frameVersion: max(1, m.FrameVersion)}
	if b.Files, changed, err = m.readFiles(dir); err != nil {
		return nil, nil, err
	}
	switch {
	case m.Target == Fixed:
		b.Kind = KindOf(b.Files[ModelFile])
		return b, changed, nil
	case b.Files[policyFile] != nil:
		b.Kind, err = Rwnd, b.decodePolicy(dir)
	default:
		b.Kind, err = Classifier, b.decodeClassifier(dir)
	}
	if err != nil {
		return nil, nil, err
	}
	b.seal()
	return b, changed, nil
}

func (m *manifest) readFiles(dir string) (files map[string][]byte, changed []string, err error) {
	files = map[string][]byte{}
	for _, name := range slices.Sorted(maps.Keys(m.Files)) {
		if files[name], err = jsonfile.Read(filepath.Join(dir, name)); err != nil {
			return nil, nil, err
		}
		if sha256.Sum256(files[name]) != m.Files[name] {
			changed = append(changed, name)
		}
	}
	return files, changed, nil
}

func readManifest(dir string) (*manifest, error) {
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s: a bundle is the directory that `wiresum compile` writes, and this is a file", dir)
	}
	path := filepath.Join(dir, manifestFile)
	data, err := jsonfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w, since it has no %s", dir, ErrNoBundle, manifestFile)
	} else if err != nil {
		return nil, err
	}
	var m manifest
	if err := header.Decode(path, data, &m); err != nil {
		return nil, err
	}
	for name := range m.Files {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%s: %q lies outside the bundle", path, name)
		}
	}
	return &m, nil
}

// take removes a file from Files, and returns it with its path.
func (b *Bundle) take(dir, name string) (string, []byte) {
	defer delete(b.Files, name)
	return filepath.Join(dir, name), b.Files[name]
}

func (b *Bundle) decodePolicy(dir string) (err error) {
	if b.Policy, err = rwnd.Decode(b.take(dir, policyFile)); err != nil {
		return err
	}
	var windows rwnd.Table
	path, data := b.take(dir, entriesFile)
	err = jsonfile.Decode(path, data, &windows)
	b.setWindows(windows)
	return err
}

func (b *Bundle) decodeClassifier(dir string) (err error) {
	if err := b.Frame.complete(); err != nil {
		return fmt.Errorf("%s: %w", filepath.Join(dir, manifestFile), err)
	}
	if b.Model, err = model.Decode(b.take(dir, ModelFile)); err != nil {
		return err
	}
	path, data := b.take(dir, programFile)
	b.Program = &ir.Program{}
	if err := jsonfile.Decode(path, data, b.Program); err != nil {
		return err
	}
	if err := b.Program.Check(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	path, data = b.take(dir, entriesFile)
	if err := jsonfile.Decode(path, data, &b.Contents); err != nil {
		return err
	}
	if err := b.checkContents(); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (b *Bundle) checkContents() error {
	if err := b.Program.CheckContents(b.Contents); err != nil {
		return err
	}
	for _, t := range b.Program.Tables {
		for i, row := range b.Contents[t.Name] {
			if t.Kind == ir.Classes && row[0]&^ir.Sure > int64(len(b.Model.Classes)) {
				return fmt.Errorf("table %s, row %d: the model has no class %d", t.Name, i, row[0])
			}
		}
	}
	return nil
}
