// Package rwndlab compares ways of avoiding congestion by the completion times of
// the same flows, with real Linux TCP or in the built-in simulator.
package rwndlab

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/trainer/rwndtrain"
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
	Scenario *rwndtrain.Scenario
	Engine   Engine
	Policy   *rwnd.Policy
	// Arms, if set, picks among cubic, bbr, dctcp, fixed (each of the policy's
	// windows), any one window as in fixed-4K, loop and tables. cubic always runs.
	Arms       []string
	Runs, Jobs int
	Interval   time.Duration // of the loop; 0 for rwndtrain.DefaultInterval
	// Directory, if set, keeps each run, and those that it holds are not repeated.
	Directory string
	Progress  func(done, total int)
}

// timing is what an engine measured.
type timing struct {
	completions []time.Duration
	lag         time.Duration // by which a flow started late, on average
}

type engine interface {
	run(ctx context.Context, a arm, transfers []rwndtrain.Transfer) (timing, error)
	close() error
}

type builtinEngine struct{ scenario *rwndtrain.Scenario }

func (builtinEngine) close() error { return nil }

func (e builtinEngine) run(ctx context.Context, a arm, transfers []rwndtrain.Transfer) (t timing, err error) {
	if a.loop != nil {
		t.completions, err = e.scenario.SimulateLoop(ctx, transfers, &rwndtrain.Controller{Policy: a.loop, RTT: a.rtt}, a.interval)
	} else {
		t.completions, err = e.scenario.Simulate(ctx, transfers, a.windows(), a.rtt)
	}
	return t, err
}

// Run runs the experiment. It leaves nothing behind, however it ends.
func (e *Experiment) Run(ctx context.Context) (*Report, error) {
	if e.Runs < 1 || e.Runs > maxRuns || e.Jobs < 1 {
		return nil, fmt.Errorf("an experiment has 1 to %d runs, and at least one job", maxRuns)
	}
	if e.Interval != 0 && (e.Interval < time.Millisecond || e.Interval > time.Minute) {
		return nil, errors.New("the interval must be from 1ms to a minute")
	}
	if err := e.Scenario.Check(); err != nil {
		return nil, err
	}
	arms, err := e.arms()
	if err != nil {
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
