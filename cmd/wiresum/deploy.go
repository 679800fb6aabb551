package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/rollout"
	"github.com/wiresum/wiresum/targets/bmv2"
)

// modelFlags are what deploy and update share.
type modelFlags struct {
	devices deviceFlags
	options rollout.Options
	config  string
	observe bool
	ports   portFlags
}

func (f *modelFlags) register(cmd *cobra.Command) {
	f.devices.register(cmd)
	f.ports.register(cmd)
	cmd.Flags().StringVar(&f.config, "config", "", "YAML `FILE` of class actions and forwarding, which replaces the device's")
	cmd.Flags().BoolVar(&f.options.Force, "force", false, "write a new version even if the model is live, to mend edited entries")
	cmd.Flags().BoolVar(&f.observe, "observe", false, "with --config, count what each action would do, and do nothing")
	only(cmd, bundle.Classifier, "config", "observe")
	only(cmd, bundle.Rwnd, "port", "rtt")
}

// open reads the bundle, and the config or the ports into the options.
func (f *modelFlags) open(cmd *cobra.Command, path string) (*bundle.Bundle, error) {
	b, err := bundle.Open(path)
	if err != nil {
		return nil, err
	} else if err := cmp.Or(checkKind(cmd, b.Kind), f.ports.check()); err != nil {
		return nil, err
	}
	if f.options.Config = f.ports.config(); f.config != "" {
		f.options.Config, err = readConfig(f.config)
	} else if f.observe {
		err = errors.New("--observe needs the --config whose actions it is to count")
	}
	if err == nil && f.observe {
		f.options.Config.Policy.Observe = true
	}
	return b, err
}

func deployCommand(c *console) *cobra.Command {
	var flags modelFlags
	var program bmv2.Program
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
			b, err := flags.open(cmd, args[0])
			if err != nil {
				return err
			}
			if b.Kind == bundle.Rwnd && flags.options.Config == nil {
				return errors.New("name the ports to control and their capacities, as in --port eth0=100")
			}
			options := wiresum.DeployOptions{Options: flags.options, Program: program, Observer: wiresum.Observer{Warn: c.warn}}
			return flags.devices.with(func(fleet rollout.Fleet) error {
				outcomes, err := wiresum.Deploy(cmd.Context(), b, fleet, options)
				return reportOutcomes(c, outcomes, suggestDeploy(cmd, args[0], err))
			})
		},
	}
	flags.register(cmd)
	registerProgram(cmd, &program)
	cmd.Flags().BoolVar(&flags.options.Replace, "replace", false, "replace a different program, losing its flows, counters and entries")
	return cmd
}
