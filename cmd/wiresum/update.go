package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
	"github.com/wiresum/wiresum/runtime/rollout"
)

func updateCommand(c *console) *cobra.Command {
	var flags modelFlags
	var canary rollout.Canary
	var dryRun, emit bool
	cmd := &cobra.Command{
		Use:   "update BUNDLE --device HOST:PORT",
		Short: "Change the model of live devices, without losing a packet",
		Long: `Write a bundle's model into each device's idle bank, read it back, probe it, and
make it live in one write. If the command is interrupted, run it again.

A fleet is staged first; then the canary goes live, then the rest. A failure
rolls back to the old model. The canary's verdicts are counted before its flip and
again after, and must keep their shares. Without --soak, a canary that has too
little traffic to judge is reported, and the rest follow.`,
		Example: `  wiresum update firmware-v2 --device 127.0.0.1:9559 --dry-run
  wiresum update firmware-v2 --inventory fleet.yaml --soak 2m --max-shift 0.05`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			canary.Lenient = !cmd.Flags().Changed("soak")
			if err := checkCanary(cmd, canary); err != nil {
				return err
			}
			b, err := flags.open(cmd, args[0])
			if err != nil {
				return err
			}
			return flags.devices.with(func(fleet rollout.Fleet) error {
				switch ctx := cmd.Context(); {
				case dryRun:
					return suggestDeploy(cmd, args[0], previewUpdate(ctx, c, fleet, b, flags.options))
				case emit:
					return suggestDeploy(cmd, args[0], emitUpdate(ctx, c, fleet.Devices, b, flags.options))
				default:
					fleet.Canary, fleet.Progress = canary, func(phase string) { fmt.Fprintln(c.log, phase) }
					outcomes, err := fleet.Update(ctx, b, flags.options)
					return reportOutcomes(c, outcomes, suggestDeploy(cmd, args[0], err))
				}
			})
		},
	}
	flags.register(cmd)
	set := cmd.Flags()
	set.BoolVar(&dryRun, "dry-run", false, "show the plan, and write nothing")
	set.BoolVar(&emit, "emit", false, "print the requests as P4Runtime text, for another controller to send")
	set.IntVar(&canary.Devices, "canaries", 1, "go live on the first `N` devices before the rest")
	set.DurationVar(&canary.Soak, "soak", 5*time.Second,
		"count the canaries' verdicts for this long, before the flip and after; 0 judges nothing")
	set.Float64Var(&canary.MaxShift, "max-shift", 0.1, "fail the soak if a class's `SHARE` of the verdicts moves by more than this")
	set.Uint64Var(&canary.MinVerdicts, "min-verdicts", 100, "fail the soak if it sees fewer than `N` verdicts")
	only(cmd, bundle.Classifier, "soak", "max-shift", "min-verdicts")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "emit")
	cmd.MarkFlagsMutuallyExclusive("soak", "emit")
	return cmd
}

func checkCanary(cmd *cobra.Command, canary rollout.Canary) error {
	switch {
	case canary.Devices < 1:
		return errors.New("--canaries must be at least 1")
	case canary.Soak < 0:
		return errors.New("--soak must not be negative")
	case !(canary.MaxShift >= 0 && canary.MaxShift <= 1):
		return errors.New("--max-shift is a share from 0 to 1: 0.05 for five points")
	case canary.Soak == 0 && cmd.Flags().Changed("max-shift"):
		return errors.New("--max-shift judges nothing with --soak 0")
	case (canary.Soak == 0 || canary.Lenient) && cmd.Flags().Changed("min-verdicts"):
		return errors.New("to demand verdicts with --min-verdicts, you need --soak")
	}
	return nil
}

// askEach reads something from every device, and returns it for those that answer.
func askEach[T any](fleet rollout.Fleet, ask func(device.Device) (*T, error)) ([]*T, error) {
	answers, errs := make([]*T, len(fleet.Devices)), make([]error, len(fleet.Devices))
	fleet.Each(func(i int, d device.Device) { answers[i], errs[i] = ask(d) })
	found := []*T{}
	for i, answer := range answers {
		if errs[i] == nil {
			found = append(found, answer)
		}
	}
	return found, errors.Join(errs...)
}

func previewUpdate(ctx context.Context, c *console, fleet rollout.Fleet, b *bundle.Bundle, options rollout.Options) error {
	previews, failure := askEach(fleet, func(d device.Device) (*rollout.Preview, error) { return rollout.DryRun(ctx, d, b, options) })
	return cmp.Or(failure, report(c, fleetReport[*rollout.Preview]{previews, errorText(failure)}, func(w io.Writer) {
		for _, preview := range previews {
			printPreview(w, preview)
		}
	}))
}

func printPreview(w io.Writer, p *rollout.Preview) {
	if p.Version == p.Previous {
		fmt.Fprintf(w, "%s: the model is live already, as version %d\n", p.Device, p.Version)
	} else {
		fmt.Fprintf(w, "%s: would write %d entries to bank %d, and go from version %d to %d\n", p.Device, p.Written, p.Bank, p.Previous, p.Version)
	}
	for _, t := range p.Tables {
		fmt.Fprintf(w, "  table %s\tof %d rows, %d to add, %d to change, %d to delete\n", t.Table, t.Rows, t.Missing, t.Changed, t.Unwanted)
	}
	for _, name := range p.NewClasses {
		fmt.Fprintf(w, "  new class %q\n", name)
	}
	for _, change := range p.Config {
		fmt.Fprintf(w, "  %s\n", change)
	}
	if p.Overwrites != 0 {
		fmt.Fprintf(w, "  version %d would be overwritten, and flows still in their window on it cut off\n", p.Overwrites)
	}
}

func emitUpdate(ctx context.Context, c *console, devices []device.Device, b *bundle.Bundle, options rollout.Options) error {
	client, ok := devices[0].(*p4rt.Client)
	if !ok || len(devices) > 1 || c.json {
		return errors.New("--emit takes one P4Runtime device, whose entries decide the requests, and has no JSON form")
	}
	var requests bytes.Buffer // all of them or none
	preview, err := rollout.Emit(ctx, client, client.TextWriter(&requests), b, options)
	if err != nil {
		return err
	}
	printPreview(c.log, preview)
	_, err = requests.WriteTo(c.out)
	return err
}
