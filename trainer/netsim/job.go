package netsim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Job simulates many topologies into a directory, a file for each. It skips
// those that are already there, so an interrupted job resumes when run again.
type Job struct {
	Engine Engine
	Seed   uint64
	// Of the topologies in the order of their names, this job takes number Shard,
	// counting from 0, and every Shards-th after it. No Shards means all.
	Shard, Shards int
	Workers       int                   // simulations at a time; 0 for one per core
	Progress      func(done, total int) // may be nil
}

// JobSummary says what a job did.
type JobSummary struct {
	Simulated  int     `json:"simulated"`
	Kept       int     `json:"kept"` // from an earlier job
	CPUSeconds float64 `json:"cpu_seconds"`
}

// Run simulates a topology file, or a directory's .json files, into output.
func (j Job) Run(ctx context.Context, input, output string) (JobSummary, error) {
	pending, kept, err := j.plan(ctx, input, output)
	if err != nil {
		return JobSummary{}, err
	}
	// Find out now, not after minutes of simulation, if nothing can be run or written.
	if _, err := j.Engine.prepare(ctx); err != nil {
		return JobSummary{}, err
	}
	if err := os.MkdirAll(output, 0o777); err != nil {
		return JobSummary{}, err
	}
	summary := JobSummary{Kept: kept}
	var mutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(j.Workers, runtime.GOMAXPROCS(0)))
	for _, file := range pending {
		group.Go(func() error {
			run, err := j.simulate(ctx, file, output)
			if err != nil {
				return err
			}
			mutex.Lock()
			defer mutex.Unlock()
			summary.Simulated++
			summary.CPUSeconds += run.CPUSeconds
			if j.Progress != nil {
				j.Progress(kept+summary.Simulated, kept+len(pending))
			}
			return nil
		})
	}
	err = group.Wait()
	return summary, err
}

// plan checks each of the shard's topologies, and returns those still to simulate.
func (j Job) plan(ctx context.Context, input, output string) (pending []string, kept int, err error) {
	shards := cmp.Or(j.Shards, 1)
	if j.Shard < 0 || j.Shard >= shards {
		return nil, 0, fmt.Errorf("there is no shard %d of %d: they count from 0", j.Shard, shards)
	}
	if j.Workers < 0 {
		return nil, 0, fmt.Errorf("cannot run %d simulations at a time", j.Workers)
	}
	files, err := findFiles(input, ".json")
	if err != nil {
		return nil, 0, err
	}
	for i, file := range files {
		if i%shards != j.Shard {
			continue
		}
		done, err := j.isDone(file, output)
		switch {
		case err != nil || ctx.Err() != nil:
			return nil, 0, cmp.Or(err, ctx.Err())
		case done:
			kept++
		default:
			pending = append(pending, file)
		}
	}
	return pending, kept, nil
}

// isDone reports whether output has this job's run of the topology as it now is.
func (j Job) isDone(file, output string) (bool, error) {
	topology, err := ReadTopology(file)
	if err != nil {
		return false, err
	}
	path := runPath(file, output)
	runs, err := readRunFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("cannot resume: %w", err)
	case len(runs) > 1 || runs[0].Engine != j.Engine:
		return false, fmt.Errorf("%s holds other runs than one by %q: choose another directory", path, j.Engine)
	}
	return runs[0].Seed == j.Seed && reflect.DeepEqual(runs[0].Topology, topology.essence()), nil
}

func (j Job) simulate(ctx context.Context, file, output string) (*Run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	topology, err := ReadTopology(file)
	if err != nil {
		return nil, err
	}
	run, err := j.Engine.Simulate(ctx, topology, j.Seed)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	run.Name = runName(file)
	return run, run.save(runPath(file, output))
}

func runName(file string) string { return strings.TrimSuffix(filepath.Base(file), ".json") }

func runPath(file, output string) string { return filepath.Join(output, runName(file)+runSuffix) }
