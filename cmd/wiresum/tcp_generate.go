package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/trainer/netsim"
)

func tcpGenerateCommand(c *console) *cobra.Command {
	const maxCount = 1_000_000
	var (
		preset, output                                    string
		count                                             int
		seed                                              uint64
		routers, flows, bandwidth, delay, loss, queueSize rangeFlag
		duration                                          float64
	)
	cmd := &cobra.Command{
		Use:   "generate -o DIR",
		Short: "Draw random topologies",
		Long: `Draw random networks of routers with TCP flows across them, as DIR/PRESET-SEED-N.json.
That name decides the topology, so different presets and seeds share none.

  D1, D2  5 to 12 routers, 1 to 10 flows, queues of 125 kB
  D3      15 to 25 routers, 5 to 15 flows
  D4      queues of 50 to 200 kB
  D5      queues of 25 kB
  D6      queues of 10 to 200 kB

Those are trees. The presets dumbbell, parking-lot, leaf-spine, mesh and ring have
those shapes, up to 12 flows, and queues of 20 to 300 kB.

All have links of 10 to 100 Mbit/s and 1 to 50 ms, and last 60 s. A RANGE
replaces the preset's, and is VALUE, MIN:MAX or MIN:MAX:STEP.`,
		Example: "  wiresum tcp generate --preset D2 --count 100 --seed 7 --delay 1:10:0.5 -o topologies",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			g, err := netsim.Preset(preset)
			if err != nil {
				return err
			}
			if count < 1 || count > maxCount {
				return fmt.Errorf("--count must be from 1 to %d", maxCount)
			}
			g.Routers, g.Flows, g.QueueSize = routers.or(g.Routers), flows.or(g.Flows), queueSize.or(g.QueueSize)
			g.Bandwidth, g.Delay, g.Loss = bandwidth.or(g.Bandwidth), delay.or(g.Delay), loss.or(g.Loss)
			g.Duration = duration
			progress := c.progress("generating")
			for i := range count {
				name := fmt.Sprintf("%s-%d-%04d", preset, seed, i)
				topology, err := g.Generate(name)
				if err := cmp.Or(err, cmd.Context().Err()); err != nil {
					return err
				}
				if err := topology.Save(filepath.Join(output, name+".json")); err != nil {
					return err
				}
				progress(i+1, count)
			}
			return report(c, map[string]int{"topologies": count}, func(w io.Writer) {
				fmt.Fprintf(w, "topologies\t%d\nnext\twiresum tcp simulate %s -o RUNS\n", count, shellWord(output))
			})
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&output, "output", "o", "", "the directory to write to")
	flags.StringVar(&preset, "preset", "D2", "D1 to D6, dumbbell, parking-lot, leaf-spine, mesh or ring")
	flags.IntVar(&count, "count", 100, "how many topologies")
	flags.Uint64Var(&seed, "seed", 1, "the random seed")
	flags.Var(&routers, "routers", "routers, before a tree leaves out unused ones")
	flags.Var(&flows, "flows", "flows")
	flags.Var(&bandwidth, "bandwidth", "of links, in Mbit/s")
	flags.Var(&delay, "delay", "of links, in ms")
	flags.Var(&loss, "loss", "of links, as a share of packets")
	flags.Var(&queueSize, "queue-size", "of each node's ports, in kB")
	flags.Float64Var(&duration, "duration", 60, "seconds to simulate")
	require(cmd, "output")
	return cmd
}

// rangeFlag holds the one to three numbers of VALUE, MIN:MAX or MIN:MAX:STEP.
type rangeFlag []float64

func (*rangeFlag) Type() string   { return "RANGE" }
func (*rangeFlag) String() string { return "" }

func (f *rangeFlag) Set(text string) error {
	*f = nil
	for part := range strings.SplitSeq(text, ":") {
		number, err := strconv.ParseFloat(part, 64)
		if err != nil || len(*f) == 3 {
			return fmt.Errorf("%q is not VALUE, MIN:MAX or MIN:MAX:STEP", text)
		}
		*f = append(*f, number)
	}
	return nil
}

// or fills in what the flag leaves open from the preset's range.
func (f *rangeFlag) or(preset netsim.Range) netsim.Range {
	switch given := *f; len(given) {
	case 1, 2:
		return netsim.Range{Min: given[0], Max: given[len(given)-1], Step: preset.Step}
	case 3:
		return netsim.Range{Min: given[0], Max: given[1], Step: given[2]}
	}
	return preset
}
