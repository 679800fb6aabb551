package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
)

// fleetReport is the JSON of every command that works on devices.
type fleetReport[T any] struct {
	Devices []T    `json:"devices"`
	Error   string `json:"error,omitzero"`
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// reportOutcomes shows each device's state, also after a failure, which it returns.
func reportOutcomes(c *console, outcomes []rollout.Outcome, failure error) error {
	type row struct {
		rollout.Outcome
		Error string `json:"error,omitzero"`
	}
	rows := make([]row, len(outcomes))
	for i, outcome := range outcomes {
		rows[i] = row{outcome, errorText(outcome.Err)}
	}
	err := report(c, fleetReport[row]{rows, errorText(failure)}, func(w io.Writer) {
		if len(outcomes) == 1 && outcomes[0].Err != nil {
			return // the error says it all
		}
		for _, outcome := range outcomes {
			fmt.Fprintf(w, "%s\t%s\t%s\n", outcome.Device, strings.ReplaceAll(string(outcome.Fate), "_", " "), describeOutcome(outcome))
		}
	})
	return cmp.Or(failure, err)
}

func describeOutcome(o rollout.Outcome) string {
	live := fmt.Sprintf("version %d is live", o.Version)
	if o.SettingsChanged > 0 {
		live += fmt.Sprintf("; the config changed %d of its settings", o.SettingsChanged)
	}
	switch {
	case o.Fate == rollout.Uncertain:
		return "its state could not be read"
	case o.Version == 0:
		return "no model is live"
	case o.Installed:
		return fmt.Sprintf("%s; program loaded, %d entries written", live, o.Written)
	case o.Fate == rollout.Updated:
		return fmt.Sprintf("%s; %d entries written", live, o.Written)
	case o.Fate == rollout.RolledBack:
		return fmt.Sprintf("%s in place of %d", live, o.Previous)
	}
	return live
}

// suggestDeploy adds, to the refusal of a bundle, the command that would load its program.
func suggestDeploy(cmd *cobra.Command, bundlePath string, err error) error {
	switch {
	case errors.Is(err, rollout.ErrOtherProgram) || errors.Is(err, device.ErrForeignProgram):
		return fmt.Errorf("%w\nTo replace the program, which loses the device's flows, counters and config:\n  %s --replace", err, deployLine(cmd, bundlePath))
	case errors.Is(err, device.ErrNoProgram) && cmd.Name() != "deploy":
		return fmt.Errorf("%w\nTo load one:\n  %s", err, deployLine(cmd, bundlePath))
	}
	return err
}

// deployLine is a deploy command with those of cmd's flags that deploy has too.
func deployLine(cmd *cobra.Command, bundlePath string) string {
	words := []string{cmd.Root().Name(), "deploy", shellWord(bundlePath)}
	siblings := cmd.Root().Commands()
	deploy := siblings[slices.IndexFunc(siblings, func(c *cobra.Command) bool { return c.Name() == "deploy" })]
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if deploy.LocalFlags().Lookup(flag.Name) == nil || flag.Name == "replace" {
			return
		}
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			switch {
			case flag.NoOptDefVal == "":
				words = append(words, "--"+flag.Name, shellWord(value))
			case value == flag.NoOptDefVal:
				words = append(words, "--"+flag.Name)
			}
		}
	})
	return strings.Join(words, " ")
}
