package main

import "github.com/spf13/cobra"

func tcpCommand(c *console) *cobra.Command {
	return group(
		&cobra.Command{Use: "tcp", Short: "Simulate and predict TCP's round-trip time, rate and queue use"},
		tcpGenerateCommand(c), tcpSimulateCommand(c), tcpTrainCommand(c), tcpEvalCommand(c), tcpPredictCommand(c),
	)
}

// group makes cmd the parent of some commands, with no work of its own.
func group(cmd *cobra.Command, commands ...*cobra.Command) *cobra.Command {
	// Without these, cobra answers a misspelt command with help and success.
	cmd.Args, cmd.RunE = cobra.NoArgs, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(commands...)
	return cmd
}
