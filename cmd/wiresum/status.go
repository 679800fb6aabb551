package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/traffic"
)

func statusCommand(c *console) *cobra.Command {
	var devices deviceFlags
	var configPath string
	cmd := &cobra.Command{
		Use:   "status [BUNDLE] --device HOST:PORT",
		Short: "Show each device's version, banks and counters, and its drift from a bundle",
		Long: `Show each device's version, banks, counters and flow table. It only reads, so it
works beside any controller. Given a bundle or a config, it compares the device
with them entry by entry, and exits with 1 if they differ.`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			config, err := readConfig(configPath)
			var b *bundle.Bundle
			if err == nil && len(args) > 0 {
				b, err = bundle.Open(args[0])
			}
			if err != nil {
				return err
			}
			return devices.with(func(fleet rollout.Fleet) error {
				statuses, failure := askEach(fleet, func(d device.Device) (*rollout.Status, error) {
					return rollout.Inspect(cmd.Context(), d, b, config)
				})
				err := report(c, fleetReport[*rollout.Status]{statuses, errorText(failure)}, func(w io.Writer) {
					for i, status := range statuses {
						if i > 0 {
							fmt.Fprintln(w)
						}
						printStatus(w, status, b != nil || config != nil)
					}
				})
				return cmp.Or(failure, err, checkDrift(statuses))
			})
		},
	}
	devices.register(cmd)
	cmd.Flags().StringVar(&configPath, "config", "", "YAML `FILE` of class actions and forwarding to compare with")
	return cmd
}

func checkDrift(statuses []*rollout.Status) error {
	var drifted []string
	for _, status := range statuses {
		if status.Drift != nil {
			drifted = append(drifted, status.Device)
		}
	}
	if drifted != nil {
		return failedCheck{fmt.Errorf("drift on %s", strings.Join(drifted, ", "))}
	}
	return nil
}

func printStatus(w io.Writer, s *rollout.Status, compared bool) {
	counters := s.Counters
	fmt.Fprintf(w, "device\t%s\nversion\t%d\n", s.Device, s.Version)
	fmt.Fprintf(w, "program\t%s\n", strings.TrimPrefix(string(s.Signature), bundle.SignaturePrefix))
	for bank := range s.Headers {
		fmt.Fprintf(w, "bank %d\t%s\n", bank, describeBank(s, device.Bank(bank)))
	}
	for _, name := range slices.Sorted(maps.Keys(s.Ports)) {
		fmt.Fprintf(w, "port %s\t%s\n", name, s.Ports[name])
	}
	classifies := s.Signature.Drives(bundle.Classifier)
	if classifies {
		fmt.Fprintf(w, "flows\t%d started, %d evicted, %d cut off by an update\n", counters.FlowsStarted, counters.FlowsEvicted, counters.FlowsCutOff)
		fmt.Fprintf(w, "flow table\t%d of %d slots used (%s)\n",
			counters.SlotsFilled, s.Slots, percent(float64(counters.SlotsFilled)/float64(max(s.Slots, 1))))
		if homeless := counters.Skipped[traffic.Collision]; homeless > 0 {
			fmt.Fprintf(w, "warning\t%s\n", fullTable(homeless))
		}
		printPolicy(w, s)
		printSkipped(w, counters.Skipped)
	} else if !s.Signature.Drives(bundle.Rwnd) {
		fmt.Fprint(w, "firmware\tof another release, whose counters cannot be read; `deploy --replace` upgrades it\n")
	}
	for _, line := range s.Drift {
		fmt.Fprintf(w, "drift\t%s\n", line)
	}
	if compared && s.Drift == nil {
		fmt.Fprintln(w, "drift\tnone")
	}
	if !classifies {
		return
	}
	if s.Policy.Observe {
		fmt.Fprintln(w, "\nclass\tpackets\tbytes\tverdicts\twould mark\twould steer\twould drop\taction, not applied")
	} else {
		fmt.Fprintln(w, "\nclass\tpackets\tbytes\tverdicts\tmarked\tsteered\tdropped\taction")
	}
	for _, class := range s.Classes {
		n := counters.Classes[class.ID]
		fmt.Fprintf(w, "%s\t%d\t%d\t%d", class.Name, n.Packets, n.Bytes, n.Verdicts)
		for action := range frame.Actions {
			fmt.Fprintf(w, "\t%d", *n.Action(action, s.Policy.Observe))
		}
		if fmt.Fprintf(w, "\t%s", class.Treatment); class.Since > 0 {
			fmt.Fprintf(w, " (flows from before version %d: %s)", class.Since, class.Earlier.Treatment)
		}
		fmt.Fprintln(w)
	}
}

func fullTable(packets uint64) string {
	return fmt.Sprintf("%d packets of new flows found no slot, and went unclassified; compile with more --slots", packets)
}

func printPolicy(w io.Writer, s *rollout.Status) {
	if s.Blind {
		fmt.Fprintln(w, "warning\tthe model reads payloads, and the program around it gives it none")
	}
	if s.Policy.Settle > 0 {
		fmt.Fprintf(w, "settle\tfrom packet %d\n", s.Policy.Settle)
	}
	for _, m := range s.Never {
		fmt.Fprintf(w, "never\t%s\n", m)
	}
}

func describeBank(s *rollout.Status, bank device.Bank) string {
	header := s.Headers[bank]
	model := fmt.Sprintf("version %d, model %s", header.Version, header.Hash.Short())
	switch {
	case header.Version == 0:
		return "empty"
	case !header.Sealed:
		return fmt.Sprintf("version %d, unfinished", header.Version)
	case header.Version == s.Version:
		return model + ", live"
	case header.Version == s.RollbackTo:
		return model + ", ready for a rollback"
	}
	return model + ", staged or rolled back"
}
