// Package background is recorded traffic of a hundred protocols, which teaches
// a classifier what its classes are not. See examples/README.md.
package background

import (
	"cmp"
	"embed"
	"io/fs"
	"slices"
	"sync"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/label"
)

//go:embed captures
var captures embed.FS

// steps is enough of a flow for a window that begins a little late.
const steps = 48

var (
	// Taught returns the protocols that training may learn from. Callers must not change them.
	Taught = sync.OnceValues(func() (*traffic.Dataset, error) { return read("captures/taught") })
	// Unseen returns protocols that no training meets, on which a model shows how much foreign traffic it names.
	Unseen = sync.OnceValues(func() (*traffic.Dataset, error) { return read("captures/unseen") })
)

func read(dir string) (*traffic.Dataset, error) {
	folder, err := fs.Sub(captures, dir)
	if err != nil {
		return nil, err
	}
	corpus, err := traffic.FindFS(nil, folder, "background")
	if err != nil {
		return nil, err
	}
	return corpus.Dataset(steps)
}

// Foreign returns the flows of a background, by protocol, without the protocols
// that have the name of a class or look like the flows of one.
func Foreign(background *traffic.Dataset, classes []string, data *traffic.Dataset) ([][]*traffic.Flow, error) {
	alike, err := lookAlikes(data)
	if err != nil {
		return nil, err
	}
	protocols := make([][]*traffic.Flow, len(background.Classes))
	for i := range background.Samples {
		sample := &background.Samples[i]
		if name := background.Classes[sample.Class]; alike[name] == nil && label.Class(classes, name) < 0 {
			protocols[sample.Class] = append(protocols[sample.Class], &sample.Flow)
		}
	}
	return slices.DeleteFunc(protocols, func(flows []*traffic.Flow) bool { return flows == nil }), nil
}

// WithKin returns the data with more examples for some classes: the recordings of the protocol
// that the class is named after, if its flows look like that protocol's and no other class's do.
func WithKin(data *traffic.Dataset) (*traffic.Dataset, error) {
	taught, errTaught := Taught()
	alike, errAlike := lookAlikes(data)
	if err := cmp.Or(errTaught, errAlike); err != nil {
		return nil, err
	}
	more := *data
	more.Samples, more.Captures = slices.Clone(data.Samples), slices.Concat(data.Captures, taught.Captures)
	for _, sample := range taught.Samples {
		protocol := taught.Classes[sample.Class]
		class := label.Class(data.Classes, protocol)
		if slices.Equal(alike[protocol], []int{class}) && !slices.Contains(data.Captures, taught.Captures[sample.Capture]) {
			sample.Class, sample.Capture = class, len(data.Captures)+sample.Capture
			more.Samples = append(more.Samples, sample)
		}
	}
	return &more, nil
}
