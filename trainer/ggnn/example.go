// Package ggnn trains and evaluates the models of package model/ggnn on simulated runs.
package ggnn

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/wiresum/wiresum/model/ggnn"
	"github.com/wiresum/wiresum/trainer/netsim"
)

var algorithms = map[netsim.Algorithm]ggnn.Algorithm{netsim.Cubic: ggnn.Cubic, netsim.Reno: ggnn.Reno, netsim.NewReno: ggnn.NewReno}

// Analyze checks a topology, and prepares it for models of a shape. Flows and ports keep their order.
func Analyze(t *netsim.Topology, shape ggnn.Shape) (*ggnn.Analysis, error) {
	paths, err := t.Paths()
	if err != nil {
		return nil, err
	}
	nodes := make(map[int]netsim.Node, len(t.Nodes))
	for _, node := range t.Nodes {
		nodes[node.ID] = node
	}
	n := &ggnn.Network{Duration: t.Duration}
	if n.Opening, err = t.Opening(shape.Opening); err != nil {
		return nil, err
	}
	for _, link := range t.Links {
		for _, id := range []int{link.LHS, link.RHS} {
			n.Ports = append(n.Ports, ggnn.Port{Device: id, Bandwidth: link.Bandwidth, Delay: link.Delay, QueueSize: nodes[id].QueueSize, Loss: link.Loss})
		}
	}
	for i, f := range t.Flows {
		flow := ggnn.Flow{Path: paths[i], Algorithm: algorithms[nodes[f.HostA].Algorithm], Start: f.Start, Stop: t.Duration}
		if f.TimeLimit != nil {
			flow.Stop = min(flow.Stop, f.Start+*f.TimeLimit)
		}
		if f.DataLimit != nil {
			flow.Bytes = *f.DataLimit
		}
		n.Flows = append(n.Flows, flow)
	}
	return ggnn.Analyze(n)
}

// Simulate returns what the built-in simulator measures in the form of a prediction, and the ports that carry data.
func Simulate(ctx context.Context, t *netsim.Topology) (p ggnn.Prediction, queues []int, err error) {
	run, err := netsim.Builtin.Simulate(ctx, t, 1)
	if err != nil {
		return p, nil, err
	}
	for _, f := range run.Flows {
		p.RTT, p.Rate = append(p.RTT, f.RTT), append(p.Rate, f.Rate)
	}
	for _, q := range run.Queues {
		p.Use = append(p.Use, q.Use)
	}
	paths, err := t.Paths()
	return p, slices.Compact(slices.Sorted(slices.Values(slices.Concat(paths...)))), err
}

// Example is a run with the analysis of its topology.
type Example struct {
	*ggnn.Analysis
	Run *netsim.Run
}

// analyzeRuns analyzes runs, on all cores.
func analyzeRuns(
	ctx context.Context, runs []netsim.Run, shape ggnn.Shape, progress func(done, total int),
) ([]Example, error) {
	examples := make([]Example, len(runs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	var counting sync.Mutex
	done := 0
	for i := range runs {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			analysis, err := Analyze(&runs[i].Topology, shape)
			if err != nil {
				return fmt.Errorf("run %s: %w", runs[i].Name, err)
			}
			examples[i] = Example{analysis, &runs[i]}
			counting.Lock()
			defer counting.Unlock()
			done++
			progress(done, len(runs))
			return nil
		})
	}
	return examples, group.Wait()
}

// measurable tells whether a relative error can be had for a flow.
func measurable(f netsim.FlowResult) bool { return f.RTT > 0 && f.Rate > 0 }

// ReadExamples reads the runs in some files, and analyzes them.
func ReadExamples(
	ctx context.Context, paths []string, shape ggnn.Shape, progress func(done, total int),
) ([]Example, error) {
	var runs []netsim.Run
	for _, path := range paths {
		more, err := netsim.ReadRuns(path)
		if err != nil {
			return nil, err
		}
		runs = append(runs, more...)
	}
	return analyzeRuns(ctx, runs, shape, progress)
}
