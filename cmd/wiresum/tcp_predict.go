package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/model/ggnn"
	tcptrainer "github.com/wiresum/wiresum/trainer/ggnn"
	"github.com/wiresum/wiresum/trainer/netsim"
)

type tcpPredictFlags struct {
	model, inputs, flows, save string
	exact                      bool
	assumed                    netsim.Assumptions
	duration                   float64
	failures, capacities       []string
}

func tcpPredictCommand(c *console) *cobra.Command {
	var f tcpPredictFlags
	cmd := &cobra.Command{
		Use:   "predict TOPOLOGY",
		Short: "Predict each flow's round-trip time and rate, and each queue's use",
		Long: `Predict the means that a simulation of the topology would measure, each with its
90% interval. Queues that carry no data are not listed. A warning names each
quantity that lies outside what the model was trained on.

TOPOLOGY is JSON, or a map in GraphML or GML with the flows of a CSV. That has the
columns from and to, and perhaps name, algorithm, count, start, duration, bytes,
bandwidth and route. --fail and --capacity add a second case beside the first.`,
		Example: `  wiresum tcp predict examples/tcp/campus.json --exact
  wiresum tcp predict examples/tcp/nordic.gml --flows examples/tcp/flows.csv --fail Oslo,Stockholm`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			r, err := f.run(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			for _, warning := range r.Warnings {
				c.warn(warning)
			}
			return report(c, r, r.print)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.flows, "flows", "", "take the flows from this CSV `file`")
	flags.StringArrayVar(&f.failures, "fail", nil, "also predict without the link between `A,B`; repeatable")
	flags.StringArrayVar(&f.capacities, "capacity", nil, "also predict with another capacity, `A,B=MBITS`; repeatable")
	flags.BoolVar(&f.exact, "exact", false, "run the built-in simulator, and not the model")
	flags.Float64Var(&f.duration, "duration", 0, "`seconds` that the flows run (default: the topology's, or 60)")
	flags.Float64Var(&f.assumed.Bandwidth, "bandwidth", 0,
		"`Mbit/s` of a map's links without a speed (default: median)")
	flags.Float64Var(&f.assumed.Delay, "delay", 0, "`ms` of a map's links that have no length (default 1)")
	flags.Float64Var(&f.assumed.QueueSize, "queue-size", 0,
		"`kB` of a map's queues (default: 10 ms of the fastest link)")
	flags.StringVar(&f.save, "save", "", "also write the whole topology to this JSON `file`, for tcp simulate")
	flags.StringVar(&f.model, "model", "", "use this `file`, not the embedded model")
	flags.StringVar(&f.inputs, "onnx-inputs", "", "also write the inputs of the exported model to this JSON `file`")
	cmd.MarkFlagsMutuallyExclusive("exact", "model")
	cmd.MarkFlagsMutuallyExclusive("exact", "onnx-inputs")
	return cmd
}

func (f *tcpPredictFlags) run(ctx context.Context, path string) (*tcpPrediction, error) {
	m, errModel := wiresum.LoadTCP(cmp.Or(f.model, wiresum.EmbeddedTCP))
	changes, errChanges := f.changes()
	t, warnings, err := netsim.ReadNetwork(path, f.assumed)
	if err := cmp.Or(errModel, errChanges, err); err != nil {
		return nil, err
	}
	r := &tcpPrediction{Nodes: len(t.Nodes), Links: len(t.Links), Exact: f.exact, Warnings: warnings}
	if t.Duration = cmp.Or(f.duration, t.Duration); f.flows != "" {
		if warnings, err = t.ReadFlows(f.flows); err != nil {
			return nil, err
		}
		r.Warnings = append(r.Warnings, warnings...)
	}
	if err := t.Complete(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	changed, err := t.WhatIf(changes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	found := ggnn.Range{}
	if r.tcpCase, err = f.predict(ctx, m, t, found, f.inputs); err == nil && changes != nil {
		r.WhatIf = new(tcpCase)
		*r.WhatIf, err = f.predict(ctx, m, changed, found, "")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if outside := m.Range.Outside(found); outside != nil {
		r.Warnings = append(append(r.Warnings, outside...),
			"so the errors may be larger than stated; --exact simulates")
	}
	if f.save != "" {
		err = t.Save(f.save)
	}
	return r, err
}

func (f *tcpPredictFlags) changes() (changes []netsim.Change, err error) {
	for _, link := range f.failures {
		changes = append(changes, netsim.Change{Link: link})
	}
	for _, text := range f.capacities {
		link, number, _ := strings.Cut(text, "=")
		rate, err := strconv.ParseFloat(number, 64)
		if err != nil || !(rate > 0) {
			return nil, errors.New("--capacity takes a link and its Mbit/s, as in Oslo,Berlin=100")
		}
		changes = append(changes, netsim.Change{Link: link, Bandwidth: rate})
	}
	return changes, nil
}

// predict widens found by what the model was shown, and writes that to inputs if that is named.
func (f *tcpPredictFlags) predict(
	ctx context.Context, m *ggnn.Model, t *netsim.Topology, found ggnn.Range, inputs string,
) (tcpCase, error) {
	if t.Flows == nil { // a failure has cut them all off
		return newTCPCase(t, nil, ggnn.Prediction{}), nil
	}
	if f.exact {
		p, queues, err := tcptrainer.Simulate(ctx, t)
		if err != nil {
			return tcpCase{}, err
		}
		return newTCPCase(t, queues, p), nil
	}
	a, err := tcptrainer.Analyze(t, m.Shape)
	if err != nil {
		return tcpCase{}, err
	}
	found.Include(a)
	p := m.Predict(a)
	result := newTCPCase(t, a.Queues, p)
	if low, high, ok := m.Intervals(a, p); ok {
		result.bound(a.Queues, low, high)
	}
	if inputs != "" {
		err = jsonfile.Save(inputs, a.Graph(m.Shape).ONNXInputs())
	}
	return result, err
}
