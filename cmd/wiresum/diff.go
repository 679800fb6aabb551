package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/traffic"
)

func diffCommand(c *console) *cobra.Command {
	var configPath, newConfigPath string
	var list int
	var maxChanged float64
	cmd := &cobra.Command{
		Use:   "diff OLD NEW CAPTURE...",
		Short: "Show which flows an update would give another class or action",
		Long: `Run two bundles over captures, on this host, and show the flows whose
verdict differs by class name. With --config, also show how the action on each
would change, and from which packet. Name one bundle twice, with --new-config
alone, to see every flow that a config would hit. Of two bundles, it says too
whether NEW fits the program of OLD.`,
		Example: `  wiresum diff firmware firmware-v2 office.pcapng --config actions.yaml --max-changed 0.02`,
		Args:    arguments(3, math.MaxInt),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !(maxChanged >= 0 && maxChanged <= 1) {
				return errors.New("--max-changed is a share from 0 to 1")
			}
			before, errBefore := openSetup(args[0], configPath)
			after, errAfter := openSetup(args[1], newConfigPath)
			if err := cmp.Or(errBefore, errAfter); err != nil {
				return err
			}
			after.Config = cmp.Or(after.Config, before.Config) // which is read once, since it may be a pipe
			corpus, err := traffic.Find(c.warn, args[2:]...)
			if err != nil {
				return err
			}
			d, err := rollout.Diff(readingContext(cmd.Context(), args), before, after, corpus, list)
			if err != nil {
				return err
			}
			if !isBundle(args[0]) || !isBundle(args[1]) {
				d.OtherProgram = nil // a model has no program until it is compiled
			}
			return reportDifference(c, d, maxChanged)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&configPath, "config", "", "YAML `FILE` of class actions")
	flags.StringVar(&newConfigPath, "new-config", "", "the `FILE` of actions after the update, if it is another")
	flags.IntVar(&list, "list", 1000, "list at most `N` of the changed flows; -1 for all")
	flags.Float64Var(&maxChanged, "max-changed", 1, "exit with 1 if more than this `SHARE` of the flows changes")
	return cmd
}

func openSetup(bundlePath, configPath string) (setup rollout.Setup, err error) {
	if setup.Config, err = readConfig(configPath); err == nil {
		setup.Bundle, err = wiresum.OpenClassifier(bundlePath)
	}
	return setup, err
}

func isBundle(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func reportDifference(c *console, d *rollout.Difference, maxChanged float64) error {
	if d.Flows == 0 {
		return errors.New("the captures have no TCP or UDP flow; `wiresum flows` says what was skipped")
	}
	warnOfCut(c, true, d.Cut, d.Flows)
	if err := report(c, d, func(w io.Writer) { printDifference(w, d) }); err != nil {
		return err
	}
	if share := float64(d.Changed) / float64(d.Flows); share > maxChanged {
		return failedCheck{fmt.Errorf("%s of the flows change, and the limit is %s", percent(share), percent(maxChanged))}
	}
	return nil
}

func printDifference(w io.Writer, d *rollout.Difference) {
	if len(d.Listed) > 0 {
		fmt.Fprintln(w, "file\tproto\tsource\tdestination\tpackets\tclass\taction\tfrom packet")
		for _, f := range d.Listed {
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%d\t%s\t%s\n",
				f.File, f.Protocol, f.Source, f.Destination, f.Packets, describeMove(f.Move), packetOrNone(cmp.Or(f.NewFrom, f.OldFrom)))
		}
		if more := d.Changed - len(d.Listed); more > 0 {
			fmt.Fprintf(w, "and %d more; see --list\n", more)
		}
		fmt.Fprintln(w)
	}
	if len(d.Moves) > 0 {
		fmt.Fprintln(w, "flows\tclass\taction")
		for _, m := range d.Moves {
			fmt.Fprintf(w, "%d\t%s\n", m.Flows, describeMove(m.Move))
		}
		fmt.Fprintln(w)
	}
	fmt.Fprintf(w, "%d of %d flows change (%s): %d in class, %d in action\n",
		d.Changed, d.Flows, percent(float64(d.Changed)/float64(d.Flows)), d.ClassChanged, d.ActionChanged)
	for _, reason := range d.OtherProgram {
		fmt.Fprintf(w, "NEW needs `deploy --replace`, since %s\n", reason)
	}
}

func describeMove(m rollout.Move) string {
	arrow := func(from, to string) string {
		if from == to {
			return from
		}
		return from + " -> " + to
	}
	return arrow(m.OldClass, m.NewClass) + "\t" + arrow(m.OldAction, m.NewAction)
}

func packetOrNone(packet int) string {
	if packet == 0 {
		return ""
	}
	return strconv.Itoa(packet)
}
