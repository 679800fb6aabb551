package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/xdpdevice"
)

type undeployment struct {
	Device  string `json:"device"`
	Removed bool   `json:"removed"`
}

func undeployCommand(c *console) *cobra.Command {
	var interfaces interfaceFlags
	cmd := &cobra.Command{
		Use:   "undeploy --interface NAME",
		Short: "Take an xdp bundle off its interfaces",
		Long: `Detach the programs from the interfaces and remove their pins, and with them the
flows, counters and models. A bump in the wire then stops forwarding. Name all its
interfaces, in any order. Running it again changes nothing.`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, err := xdpdevice.Open(interfaces.options)
			if err != nil {
				return err
			}
			defer d.Close()
			if err = d.Undeploy(cmd.Context()); err != nil && !errors.Is(err, device.ErrNoProgram) {
				return fmt.Errorf("%s: %w", d.Name(), err)
			}
			result := undeployment{d.Name(), err == nil}
			return report(c, fleetReport[undeployment]{Devices: []undeployment{result}}, func(w io.Writer) {
				if result.Removed {
					fmt.Fprintf(w, "%s\tremoved\n", result.Device)
				} else {
					fmt.Fprintf(w, "%s\tnothing is deployed there, by the pins in %s\n",
						result.Device, interfaces.options.PinDirectory)
				}
			})
		},
	}
	interfaces.register(cmd)
	require(cmd, "interface")
	return cmd
}
