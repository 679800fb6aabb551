package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/internal/tlsfiles"
	"github.com/wiresum/wiresum/runtime/configfile"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/p4rt"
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

func (f *deviceFlags) named() bool {
	return len(f.addresses) > 0 || f.inventory != "" || len(f.interfaces.options.Interfaces) > 0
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

// connectionFlags say how to reach a P4Runtime server.
type connectionFlags struct {
	configfile.Endpoint // what an inventory can override
	options             p4rt.Options
}

func (f *connectionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Uint64Var(&f.DeviceID, "device-id", 0, "P4Runtime device id")
	flags.Uint64Var(&f.options.ElectionID, "election-id", 0,
		"election id to write with on a server without roles, above 2 (default: one that shuts nobody out)")
	flags.BoolVar(&f.options.TakePrimary, "take-primary", false,
		"demote another controller while writing, or load a program beside it")
	flags.DurationVar(&f.options.Timeout, "timeout", p4rt.DefaultTimeout, "deadline of each call to a device")
	flags.BoolVar(&f.Insecure, "insecure", false, "allow plaintext to addresses other than loopback")
	flags.BoolVar(&f.TLS, "tls", false, "use TLS; the flags below imply it")
	flags.StringVar(&f.CA, "tls-ca", "",
		"PEM `FILE` of the authority that signed the device's certificate (default: the system's)")
	flags.StringVar(&f.Cert, "tls-cert", "", "PEM `FILE` with our certificate, for mutual TLS")
	flags.StringVar(&f.Key, "tls-key", "", "PEM `FILE` with that certificate's key")
	flags.StringVar(&f.ServerName, "tls-server-name", "", "`NAME` in the device's certificate, if not its host")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// dial connects to a device. Its flags may differ from the command's, as in an inventory.
func (f connectionFlags) dial(address string) (_ *p4rt.Client, err error) {
	if f.options.Timeout <= 0 {
		return nil, errors.New("--timeout must be positive")
	}
	f.options.DeviceID, f.options.Insecure = f.DeviceID, f.Insecure
	if f.TLS || f.CA != "" || f.Cert != "" || f.ServerName != "" {
		if f.options.TLS, err = tlsfiles.Client(f.Cert, f.Key, f.CA, f.ServerName); err != nil {
			return nil, err
		}
	}
	return p4rt.Dial(address, f.options)
}
