package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/traffic"
)

func flowsCommand(c *console) *cobra.Command {
	var devices deviceFlags
	cmd := &cobra.Command{
		Use:   "flows CAPTURE... | --device HOST:PORT | --interface NAME",
		Short: "Count the flows in captures, or list those that a device holds",
		Long: `Count the packets and flows that the reader sees, and what it skips and why.
A CAPTURE is pcap or pcapng, compressed or not, a directory of them, or "-" for
standard input. With a device instead, list the flows that it holds now, each with
its class, the version of its model and the action that its last packet met.`,
		Args: arguments(0, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if onDevice := devices.named(); onDevice == (len(args) > 0) {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			} else if onDevice {
				return showFlows(c, &devices, printFlows, func(d device.Device) (*rollout.Flows, error) { return rollout.ListFlows(cmd.Context(), d) })
			}
			corpus, err := labelsFlag{}.find(c, args...)
			if err != nil {
				return err
			}
			total, err := interruptible(readingContext(cmd.Context(), args), func() (total traffic.Summary, _ error) {
				err := corpus.Each(func(_ traffic.Capture, r *traffic.Reader) error {
					summary, err := r.EachFlow(0, func(*traffic.Flow) error { return nil })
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
	devices.register(cmd)
	return cmd
}

func flushCommand(c *console) *cobra.Command {
	var devices deviceFlags
	var class string
	cmd := &cobra.Command{
		Use:   "flush --device HOST:PORT",
		Short: "Make devices forget their flows, or those of one class",
		Long: `Make devices forget their flows, without losing a packet. The next packet of each
begins a new flow. That of an open TCP connection counts as met mid-stream, so no
action touches it unless the policy has act_on_midstream.`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return showFlows(c, &devices, func(w io.Writer, list *rollout.Flows) {
				fmt.Fprintf(w, "%s: forgot %d flows\n", list.Device, len(list.Flows))
			}, func(d device.Device) (*rollout.Flows, error) { return rollout.Flush(cmd.Context(), d, class) })
		},
	}
	devices.register(cmd)
	cmd.Flags().StringVar(&class, "class", "", "forget only the flows of this `CLASS`")
	return cmd
}

func showFlows(c *console, devices *deviceFlags, show func(io.Writer, *rollout.Flows), ask func(device.Device) (*rollout.Flows, error)) error {
	return devices.with(func(fleet rollout.Fleet) error {
		lists, failure := askEach(fleet, ask)
		return cmp.Or(failure, report(c, fleetReport[*rollout.Flows]{lists, errorText(failure)}, func(w io.Writer) {
			for _, list := range lists {
				show(w, list)
			}
		}))
	})
}

func printFlows(w io.Writer, list *rollout.Flows) {
	fmt.Fprintf(w, "%s holds %d flows\n", list.Device, len(list.Flows))
	if len(list.Flows) > 0 {
		fmt.Fprintln(w, "proto\tsource\tdestination\tpackets\tquiet\tclass\tsettled\tversion\taction")
	}
	for _, f := range list.Flows {
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%.1fs\t%s\t%t\t%d\t%s\n",
			f.Protocol, f.Source, f.Destination, f.Packets, f.Quiet, f.Class, f.Settled, f.Version, f.Action)
	}
}

func printSkipped[N int | uint64](w io.Writer, skipped map[traffic.Skip]N) {
	for _, reason := range slices.Sorted(maps.Keys(skipped)) {
		fmt.Fprintf(w, "skipped: %s\t%d\n", reason, skipped[reason])
	}
}
