// Command wiresum turns captures or a trained model into packet-processing
// firmware, verifies it, and keeps it current on live devices.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/runtime/rollout"
)

// Exit codes.
const (
	exitFailedCheck = 1
	exitBadInput    = 2
)

// failedCheck is an error that is a result: the input was fine, the answer is no.
type failedCheck struct{ error }

// failedChecks are the errors of other packages that are such results.
var failedChecks = []error{rollout.ErrCanaryFailed, rollout.ErrCheckFailed, wiresum.ErrNoFormat, wiresum.ErrChanged}

func main() {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // asking for it would undo nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// The first signal lets a command clean up; a second ends it at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	root := rootCommand(&console{out: stdout, log: stderr})
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, "wiresum:", strings.ReplaceAll(err.Error(), context.Canceled.Error(), "interrupted"))
	_, failed := errors.AsType[failedCheck](err)
	if failed || slices.ContainsFunc(failedChecks, func(check error) bool { return errors.Is(err, check) }) {
		return exitFailedCheck
	}
	return exitBadInput
}

func rootCommand(c *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "wiresum",
		Short: "Compile flow classifiers to firmware that only looks up and adds",
		Long: `wiresum turns captures or a trained model into packet-processing firmware that
only looks up and adds, shows how far that firmware is from the float model,
and keeps it current on live devices. Start with "wiresum demo", or with
"wiresum classify protocols CAPTURE" on a capture of your own.

DATA is a directory with one folder of captures per class. Exit codes: 0 for
success, 1 for a failed check, 2 for a usage or input error.`,
		Version:           version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: checkOutputs,
	}
	root.PersistentFlags().BoolVar(&c.json, "json", false, "report as JSON")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee %q", err, cmd.CommandPath()+" --help")
	})
	cobra.EnableCommandSorting = false
	root.AddCommand(
		demoCommand(c),
		flowsCommand(c),
		labelCommand(c),
		trainCommand(c),
		evalCommand(c),
		featuresCommand(c),
		importCommand(c),
		exportCommand(c),
		compileCommand(c),
		classifyCommand(c),
		explainCommand(c),
		verifyCommand(c),
		deployCommand(c),
		updateCommand(c),
		rollbackCommand(c),
		statusCommand(c),
		watchCommand(c),
		flushCommand(c),
		undeployCommand(c),
		diffCommand(c),
		switchCommand(c),
		np5Command(c),
		tcpCommand(c),
		congestionCommand(c),
		forecastCommand(c),
		manualCommand(),
	)
	completeValues(root)
	return root
}

// arguments accepts from least to most arguments, and otherwise shows the usage line.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("usage: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("%q is an argument too many\nusage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
