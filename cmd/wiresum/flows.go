package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/traffic"
)

func flowsCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "flows CAPTURE...",
		Short: "Count the packets and flows that the reader sees",
		Long: `Count the packets and flows that the reader sees, and what it skips and why.
A CAPTURE is pcap or pcapng, compressed or not, a directory of them, or "-" for
standard input.`,
		Args: arguments(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			corpus, err := traffic.Find(c.warn, args...)
			if err != nil {
				return err
			}
			total, err := interruptible(readingContext(cmd.Context(), args), func() (total traffic.Summary, _ error) {
				err := corpus.Each(func(_ traffic.Capture, r *traffic.Reader) error {
					_, summary, err := r.ReadFlows(0)
					total.Add(summary)
					return err
				})
				return total, err
			})
			if err != nil {
				return err
			}
			return report(c, total, func(w io.Writer) {
				fmt.Fprintf(w, "packets\t%d\ntcp\t%d\nudp\t%d\nflows\t%d\n", total.Packets, total.TCP, total.UDP, total.Flows)
				printRepairs(w, total.Repairs)
				printSkipped(w, total.Skipped)
			})
		},
	}
}

func printSkipped[N int | uint64](w io.Writer, skipped map[traffic.Skip]N) {
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		fmt.Fprintf(w, "skipped: %s\t%d\n", reason, skipped[reason])
	}
}
