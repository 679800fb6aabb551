package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/rollout"
)

// modelFlags are what deploy and update share.
type modelFlags struct {
	devices deviceFlags
	options rollout.Options
	config  string
	ports   portFlags
}

func (f *modelFlags) register(cmd *cobra.Command) {
	f.devices.register(cmd)
	f.ports.register(cmd)
	cmd.Flags().StringVar(&f.config, "config", "", "YAML `FILE` of class actions and forwarding, which replaces the device's")
	cmd.Flags().BoolVar(&f.options.Force, "force", false, "write a new version even if the model is live, to mend edited entries")
}

// open reads the bundle, and the config into the options.
func (f *modelFlags) open(path string) (_ *bundle.Bundle, err error) {
	if f.ports.given() {
		return nil, errors.New("--port and --rtt are for the bundle of a window policy")
	}
	if f.options.Config, err = readConfig(f.config); err != nil {
		return nil, err
	}
	return bundle.Open(path)
}

func deployCommand(c *console) *cobra.Command {
	var flags modelFlags
	var program programFlags
	cmd := &cobra.Command{
		Use:   "deploy BUNDLE --device HOST:PORT",
		Short: "Load a bundle's program and model onto devices",
		Long: `Load a bundle's program onto devices that lack it, and make its model live.
Running it again changes nothing. A device that runs a different program is
left alone without --replace.`,
		Example: `  wiresum deploy firmware --device 127.0.0.1:9559 --config actions.yaml
  wiresum deploy firmware --inventory fleet.yaml --program router.p4`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if bundle.IsPolicy(args[0]) {
				return flags.rollOutPolicy(cmd, c, args[0], true)
			}
			b, err := flags.open(args[0])
			if err != nil {
				return err
			}
			if b, err = program.link(cmd.Context(), c, b); err != nil {
				return err
			}
			flags.options.Exact = program.own()
			return flags.devices.with(func(fleet rollout.Fleet) error {
				outcomes, err := fleet.Deploy(cmd.Context(), b, flags.options)
				return reportOutcomes(c, outcomes, suggestDeploy(cmd, args[0], err))
			})
		},
	}
	flags.register(cmd)
	program.register(cmd)
	cmd.Flags().BoolVar(&flags.options.Replace, "replace", false, "replace a different program, losing its flows, counters and entries")
	return cmd
}
