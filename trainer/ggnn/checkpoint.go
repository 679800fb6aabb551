package ggnn

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/trainer/internal/autodiff"
)

var checkpointHeader = jsonfile.Header{Format: "wiresum tcp checkpoint", Version: 1}

type checkpoint struct {
	jsonfile.Header
	progress
	Adam autodiff.AdamState `json:"adam"`
}

func fingerprint(examples []Example) string {
	hash := sha256.New()
	for _, e := range examples {
		fmt.Fprintln(hash, e.Network.Ports, e.Network.Flows, e.Run.Flows, e.Run.Queues)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// save writes a checkpoint, after at least one epoch.
func (t *Training) save(path string) error {
	return jsonfile.Save(path, checkpoint{checkpointHeader, t.progress, t.adam.State()})
}

// resume goes on from a checkpoint, and ends as if training had never stopped.
// The examples and the options must be the same, but for the number of epochs.
func (t *Training) resume(path string) error {
	var c checkpoint
	if err := checkpointHeader.Load(path, &c); err != nil {
		return err
	}
	if c.Options.Epochs = t.Options.Epochs; c.Options != t.Options || c.Data != t.Data || c.Epoch < 1 {
		return fmt.Errorf("%s is the checkpoint of other options or runs; remove it to start afresh", path)
	}
	if err := cmp.Or(t.program.Check(c.Weights), t.program.Check(c.Best)); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	t.progress = c.progress
	t.bind()
	if err := t.adam.Restore(c.Adam); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
