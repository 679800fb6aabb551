// Package wiresum compiles, verifies and deploys with one call each, as the
// commands of those names do. It takes every kind of model and every target.
package wiresum

import (
	"cmp"
	"os"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

// The names that stand for the embedded models wherever a file's may.
const (
	EmbeddedTCP    = "tcp"
	EmbeddedPolicy = "congestion"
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
