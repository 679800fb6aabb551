// Package lab compares ways of avoiding congestion by the completion times of
// the same flows, with real Linux TCP or in the built-in simulator.
package lab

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
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/internal/atomicfile"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/policy"
	"github.com/wiresum/wiresum/trainer/congestion"
)

// Engine is what carries the flows.
type Engine string

// The engines.
const (
	Builtin Engine = "builtin"
	Linux   Engine = "linux" // needs root, ip, tc and ethtool
)

const maxRuns = 10_000

// Experiment is paired runs of a scenario: in each, every arm gets the same flows.
type Experiment struct {
	Scenario *congestion.Scenario
	Engine   Engine
	Policy   *policy.Policy
	// Arms, if set, picks among cubic, bbr, dctcp, fixed (or one, as in
	// fixed-4K), loop and tables. cubic always runs.
	Arms       []string
	Runs, Jobs int
	// Directory, if set, keeps each run, and those that it holds are not repeated.
	Directory string
	Progress  func(done, total int)
}

// The arms that others are compared with, or that need something special.
const (
	cubic  = "cubic"
	dctcp  = "dctcp"
	tables = "tables"
)

// arm is one way to carry flows: a congestion control, under a table, a controller or neither.
type arm struct {
	name, algorithm string
	table           *policy.Table
	loop            *policy.Policy
	recording       string // if set, the stem of the files for the loop's telemetry
}

type engine interface {
	run(ctx context.Context, a arm, transfers []congestion.Transfer) ([]time.Duration, error)
	close() error
}

type builtinEngine struct{ scenario *congestion.Scenario }

func (builtinEngine) close() error { return nil }

func (e builtinEngine) run(ctx context.Context, a arm, transfers []congestion.Transfer) ([]time.Duration, error) {
	if a.loop != nil {
		return e.scenario.SimulateLoop(ctx, transfers, &congestion.Controller{Policy: a.loop}, congestion.DefaultInterval)
	}
	return e.scenario.Simulate(ctx, transfers, a.table)
}

func (e *Experiment) arms() (arms []arm, err error) {
	algorithms := []string{cubic}
	if e.Engine == Linux {
		if algorithms, err = linuxAlgorithms(); err != nil {
			return nil, err
		}
	} else if e.Engine != Builtin {
		return nil, fmt.Errorf("there is no engine %q; choose %s or %s", e.Engine, Builtin, Linux)
	}
	for _, name := range algorithms {
		arms = append(arms, arm{name: name, algorithm: name})
	}
	for _, window := range e.Policy.Windows {
		arms = append(arms, arm{name: "fixed-" + policy.FormatWindow(window), algorithm: cubic, table: (*policy.Table)(slices.Repeat([]uint32{window}, policy.Rows))})
	}
	arms = append(arms, arm{name: "loop", algorithm: cubic, loop: e.Policy}, arm{name: tables, algorithm: cubic, table: new(e.Policy.Table())})

	var names []string
	for _, a := range arms {
		names = append(names, a.name)
	}
	for _, name := range e.Arms {
		if name != "fixed" && !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no arm %q here; choose among %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(arms, func(a arm) bool {
		family, _, _ := strings.Cut(a.name, "-")
		return len(e.Arms) > 0 && a.name != cubic && !slices.Contains(e.Arms, a.name) && !slices.Contains(e.Arms, family)
	}), nil
}

// Run runs the experiment. It leaves nothing behind, however it ends.
func (e *Experiment) Run(ctx context.Context) (*Report, error) {
	if e.Runs < 1 || e.Runs > maxRuns || e.Jobs < 1 {
		return nil, fmt.Errorf("an experiment has 1 to %d runs, and at least one job", maxRuns)
	}
	arms, err := e.arms()
	if err = errors.Join(err, e.Scenario.Check()); err != nil {
		return nil, err
	}
	results := make([][]record, len(arms))
	queue := make(chan [2]int, len(arms)*e.Runs)
	for i := range cap(queue) { // the arms of a run side by side, so that they share the machine's moods
		results[i%len(arms)] = append(results[i%len(arms)], record{})
		queue <- [2]int{i % len(arms), i / len(arms)}
	}
	close(queue)

	var progress sync.Mutex
	done := 0
	group, ctx := errgroup.WithContext(ctx)
	for range min(e.Jobs, cap(queue)) {
		group.Go(func() (err error) {
			carrier := e.newEngine()
			defer func() { err = errors.Join(err, carrier.close()) }()
			for job := range queue {
				a, seed := arms[job[0]], e.Scenario.Seed+uint64(job[1])
				if results[job[0]][job[1]], err = e.obtain(ctx, carrier, a, seed); err != nil {
					return fmt.Errorf("%s, seed %d: %w", a.name, seed, err)
				}
				progress.Lock()
				if done++; e.Progress != nil {
					e.Progress(done, cap(queue))
				}
				progress.Unlock()
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return newReport(e.Engine, results), nil
}

func (e *Experiment) newEngine() engine {
	if e.Engine == Linux {
		return newLinuxEngine(e.Scenario)
	}
	return builtinEngine{e.Scenario}
}

var recordHeader = jsonfile.Header{Format: "wiresum congestion run", Version: 1}

// record is one arm's run.
type record struct {
	jsonfile.Header
	Arm     string    `json:"arm"`
	Seed    uint64    `json:"seed"`
	Bytes   []int64   `json:"bytes"`
	Seconds []float64 `json:"seconds"`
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
	times, err := carrier.run(ctx, a, transfers)
	if err != nil {
		return r, err
	}
	r = record{Header: recordHeader, Arm: a.name, Seed: seed}
	for i, t := range transfers {
		r.Bytes, r.Seconds = append(r.Bytes, t.Bytes), append(r.Seconds, times[i].Seconds())
	}
	if e.Directory == "" {
		return r, nil
	}
	data, err := jsonfile.Encode(r)
	if err != nil {
		return r, err
	}
	return r, atomicfile.Write(path, data)
}

// path names a run's file after all that decides it.
func (e *Experiment) path(a arm, seed uint64) (string, error) {
	s := *e.Scenario
	s.Seed = seed
	causes, err := json.Marshal(struct {
		Scenario congestion.Scenario
		Table    *policy.Table
		Loop     *policy.Policy
	}{s, a.table, a.loop})
	sum := sha256.Sum256(causes)
	return filepath.Join(e.Directory, fmt.Sprintf("%s-%s-%d-%x.json", e.Engine, a.name, seed, sum[:6])), err
}

func readRecord(path string, flows int) (r record, err error) {
	data, err := jsonfile.Read(path)
	if err != nil {
		return r, err
	}
	if err := recordHeader.Check(path, data); err != nil {
		return r, err
	}
	if err := jsonfile.Decode(path, data, &r); err != nil {
		return r, err
	}
	if len(r.Bytes) != flows || len(r.Seconds) != flows || slices.Min(r.Seconds) <= 0 {
		return r, fmt.Errorf("%s: expected the sizes and positive times of %d flows", path, flows)
	}
	return r, nil
}
