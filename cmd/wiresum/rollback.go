package main

import (
	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/runtime/rollout"
)

func rollbackCommand(c *console) *cobra.Command {
	var devices deviceFlags
	cmd := &cobra.Command{
		Use:   "rollback --device HOST:PORT",
		Short: "Go back to the model before the live one, in one write",
		Long: `Go back to the model before the live one, in one write. It is still in the idle
bank, unless a later update has begun. Class actions stay as they are.`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return devices.with(func(fleet rollout.Fleet) error {
				outcomes, err := fleet.Rollback(cmd.Context())
				return reportOutcomes(c, outcomes, err)
			})
		},
	}
	devices.register(cmd)
	return cmd
}
