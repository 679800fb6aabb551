// Package wiresum compiles, verifies and deploys with one call each, as the
// commands of those names do. It takes every kind of model and every target.
package wiresum

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/wiresum/wiresum/compiler"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/model/protocols"
	"github.com/wiresum/wiresum/targets/native"
	"github.com/wiresum/wiresum/traffic"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

// The names that stand for the embedded models wherever a file's may.
const (
	EmbeddedClassifier = protocols.Name
	EmbeddedTCP        = "tcp"
	EmbeddedPolicy     = "congestion"
)

// KindOf tells what a model's file, or an embedded model, is. A file that
// cannot be read counts as a classifier, whose reader says what is wrong.
func KindOf(model string) bundle.Kind {
	if info, err := os.Stat(model); err == nil && info.Mode().IsRegular() {
		file, _ := jsonfile.Read(model)
		if kind := bundle.KindOf(file); kind != bundle.Classifier {
			return kind
		}
	}
	return cmp.Or(map[string]bundle.Kind{EmbeddedTCP: bundle.TCP, EmbeddedPolicy: bundle.Rwnd}[model], bundle.Classifier)
}

// LoadClassifier reads a classifier's file, or returns the embedded one.
func LoadClassifier(name string) (*model.Model, error) {
	if info, err := os.Stat(name); name == EmbeddedClassifier && (err != nil || info.IsDir()) {
		return protocols.Model()
	}
	m, err := model.Load(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; the built-in model is called %s", err, EmbeddedClassifier)
	} else if err != nil && isCapture(name) {
		return nil, fmt.Errorf("%s is a capture, where a model or a bundle belongs", name)
	}
	return m, err
}

func isCapture(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() { // a pipe cannot be read again
		return false
	}
	r, err := traffic.Open(path)
	return err == nil && r.Close() == nil
}

// OpenClassifier opens a classifier's bundle, or compiles a model for this host.
func OpenClassifier(name string) (*bundle.Bundle, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		switch b, err := bundle.Open(name); {
		case err == nil && b.Classifies() != nil:
			return nil, fmt.Errorf("%s: %w", name, b.Classifies())
		case name != EmbeddedClassifier || !errors.Is(err, bundle.ErrNoBundle): // a folder of captures may have that name
			return b, err
		}
	}
	m, err := LoadClassifier(name)
	if err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(m, compiler.Options{})
	if err != nil {
		return nil, err
	}
	return native.Build(compiled, bundle.Frame{})
}

// LoadPolicy reads a window policy's file, or returns the embedded policy.
func LoadPolicy(model string) (*rwnd.Policy, error) {
	if model == EmbeddedPolicy && !rwnd.IsFile(model) {
		return rwndtrain.Embedded()
	}
	return rwnd.Open(model)
}

// LoadTCP reads a TCP model's file, or returns the embedded model.
func LoadTCP(model string) (*ggnn.Model, error) {
	if model == EmbeddedTCP {
		return ggnn.Embedded()
	}
	return ggnn.Load(model)
}

// Observer hears of a long call. Each function may be nil.
type Observer struct {
	Warn     func(message string)
	Progress func(done, total int)
}

func (o Observer) warn(messages ...string) {
	for _, message := range messages {
		if o.Warn != nil {
			o.Warn(message)
		}
	}
}
