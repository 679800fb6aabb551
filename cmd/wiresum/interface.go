package main

import (
	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
)

// interfaceFlags name a device in this machine's kernel.
type interfaceFlags struct{ options xdpdevice.Options }

func (f *interfaceFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&f.options.Interfaces, "interface", nil, "network interface for an xdp bundle: one `NAME` on a host, or two for a bump in the wire")
	cmd.Flags().StringVar(&f.options.PinDirectory, "pin-dir", xdpdevice.DefaultPinDirectory, "`DIRECTORY` in a BPF file system that keeps what runs on --interface")
}

func (f *interfaceFlags) open(add func(device.Device)) error {
	if len(f.options.Interfaces) == 0 {
		return nil
	}
	d, err := xdpdevice.Open(f.options)
	if err == nil {
		add(d)
	}
	return err
}
