package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/runtime/configfile"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/rollout"
)

// deviceFlags choose the devices that a command works on.
type deviceFlags struct {
	connection connectionFlags
	addresses  []string // of P4Runtime devices
	inventory  string
	interfaces interfaceFlags
	parallel   int
}

func (f *deviceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.addresses, "device", nil, "P4Runtime server at `HOST:PORT`; repeat it for a fleet")
	cmd.Flags().StringVar(&f.inventory, "inventory", "", "YAML `FILE` that lists devices")
	f.connection.register(cmd)
	f.interfaces.register(cmd)
	cmd.Flags().IntVar(&f.parallel, "parallel", rollout.DefaultParallel, "work on at most `N` devices at once")
}

// with opens the devices for the time of work.
func (f *deviceFlags) with(work func(rollout.Fleet) error) error {
	if f.parallel < 1 {
		return errors.New("--parallel must be at least 1")
	}
	fleet := rollout.Fleet{Parallel: f.parallel}
	defer func() {
		for _, d := range fleet.Devices {
			d.Close()
		}
	}()
	if err := f.open(func(d device.Device) { fleet.Devices = append(fleet.Devices, d) }); err != nil {
		return err
	}
	if len(fleet.Devices) == 0 {
		return errors.New("name a device, as with --device HOST:PORT, --inventory FILE or --interface NAME")
	}
	named := map[string]bool{}
	for _, d := range fleet.Devices {
		if named[d.Name()] {
			return fmt.Errorf("the device %s is named twice", d.Name())
		}
		named[d.Name()] = true
	}
	return work(fleet)
}

// open passes add each device that the flags name.
func (f *deviceFlags) open(add func(device.Device)) error {
	for _, address := range f.addresses {
		client, err := f.connection.dial(address)
		if err != nil {
			return err
		}
		add(client)
	}
	if f.inventory != "" {
		endpoints, err := configfile.ReadInventory(f.inventory, f.connection.Endpoint)
		if err != nil {
			return err
		}
		for _, e := range endpoints {
			client, err := connectionFlags{e, f.connection.options}.dial(e.Address)
			if err != nil {
				return fmt.Errorf("%s:%d: %w", f.inventory, e.Line, err)
			}
			add(client)
		}
	}
	return f.interfaces.open(add)
}

// readConfig returns nil without a path, which leaves a device's config alone.
func readConfig(path string) (*device.Config, error) {
	if path == "" {
		return nil, nil
	}
	return configfile.ReadConfig(path)
}
