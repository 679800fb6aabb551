package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/trainer/netsim"
)

func tcpSimulateCommand(c *console) *cobra.Command {
	var (
		job           netsim.Job
		shard, output string
	)
	cmd := &cobra.Command{
		Use:   "simulate TOPOLOGIES -o RUNS",
		Short: "Simulate topologies packet by packet",
		Long: `Simulate a topology file, or a directory of them, packet by packet. Each result
is a file in the directory RUNS. Results that are already there are kept, so the
same command resumes an interrupted job.

The built-in engine needs no install. The ns3 engine needs g++ and libns3-dev,
and builds its driver on first use.`,
		Example: `  wiresum tcp simulate topologies -o runs
  seq 0 7 | parallel wiresum tcp simulate topologies --engine ns3 --shard {}/8 --jobs 1 -o runs`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if job.Shard, job.Shards, err = parseShard(shard); err != nil {
				return err
			}
			job.Progress = c.progress("simulating")
			summary, err := job.Run(cmd.Context(), args[0], output)
			if errors.Is(err, context.Canceled) {
				return fmt.Errorf("interrupted after %d simulations; the same command resumes", summary.Simulated)
			} else if err != nil {
				return err
			}
			return report(c, summary, func(w io.Writer) {
				fmt.Fprintf(w, "simulated\t%d\nkept\t%d\ncpu\t%.2f s\n", summary.Simulated, summary.Kept, summary.CPUSeconds)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "the directory to write to")
	flags.StringVar((*string)(&job.Engine), "engine", string(netsim.Builtin), "builtin or ns3")
	flags.StringVar(&shard, "shard", "0/1", "take only part `I/N` of the topologies, with I from 0 to N-1")
	flags.IntVar(&job.Workers, "jobs", 0, "simulations at a time (default: one per core)")
	flags.Uint64Var(&job.Seed, "seed", 1, "the random seed of lossy links")
	require(cmd, "output")
	return cmd
}

func parseShard(text string) (shard, shards int, err error) {
	before, after, _ := strings.Cut(text, "/")
	shard, errShard := strconv.Atoi(before)
	shards, errShards := strconv.Atoi(after)
	if errShard != nil || errShards != nil || shard < 0 || shard >= shards {
		return 0, 0, fmt.Errorf("--shard %q is not I/N, with I from 0 to N-1", text)
	}
	return shard, shards, nil
}
