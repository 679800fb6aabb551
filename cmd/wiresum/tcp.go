package main

import "github.com/spf13/cobra"

func tcpCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tcp",
		Short: "Simulate and predict TCP's round-trip time, rate and queue use",
		// Without these, cobra answers a misspelt command with help and success.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(
		tcpGenerateCommand(c),
		tcpSimulateCommand(c),
		tcpTrainCommand(c),
		tcpEvalCommand(c),
		tcpPredictCommand(c),
	)
	return cmd
}
