package rwndlab

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
)

var recordHeader = jsonfile.Header{Format: "wiresum congestion run", Version: 1}

// record is one arm's run.
type record struct {
	jsonfile.Header
	Arm     string    `json:"arm"`
	Seed    uint64    `json:"seed"`
	Bytes   []int64   `json:"bytes"`
	Seconds []float64 `json:"seconds"`
	Lag     float64   `json:"lag_seconds"`
}

// obtain reads a run from the directory, or else makes it.
func (e *Experiment) obtain(ctx context.Context, carrier engine, a arm, seed uint64) (r record, err error) {
	transfers := e.Scenario.Transfers(seed)
	path, err := e.path(a, seed)
	if err != nil {
		return r, err
	}
	if e.Directory != "" {
		if r, err := readRecord(path, len(transfers)); !errors.Is(err, fs.ErrNotExist) {
			return r, err
		}
		a.recording = strings.TrimSuffix(path, ".json")
	}
	measured, err := carrier.run(ctx, a, transfers)
	if err != nil {
		return r, err
	}
	r = record{Header: recordHeader, Arm: a.name, Seed: seed, Lag: measured.lag.Seconds()}
	for i, t := range transfers {
		r.Bytes, r.Seconds = append(r.Bytes, t.Bytes), append(r.Seconds, measured.completions[i].Seconds())
	}
	if e.Directory == "" {
		return r, nil
	}
	return r, jsonfile.Save(path, r)
}

// path names a run's file after all that decides it.
func (e *Experiment) path(a arm, seed uint64) (string, error) {
	s := *e.Scenario
	s.Seed = seed
	var learnt *rwnd.Policy // the other arms' names say all
	if a.name == loop || a.name == tables {
		learnt = e.Policy
	}
	causes, err := json.Marshal(struct {
		Scenario rwndtrain.Scenario
		Policy   *rwnd.Policy
		Interval time.Duration `json:",omitzero"`
	}{s, learnt, a.interval})
	sum := sha256.Sum256(causes)
	return filepath.Join(e.Directory, fmt.Sprintf("%s-%s-%d-%x.json", e.Engine, a.name, seed, sum[:6])), err
}

func readRecord(path string, flows int) (r record, err error) {
	if err := recordHeader.Load(path, &r); err != nil {
		return r, err
	}
	if len(r.Bytes) != flows || len(r.Seconds) != flows || slices.Min(r.Seconds) <= 0 {
		return r, fmt.Errorf("%s: expected the sizes and positive times of %d flows", path, flows)
	}
	return r, nil
}
