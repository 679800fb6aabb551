package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/internal/tlsfiles"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2"
)

func switchCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "switch",
		Short: "Run the embedded P4 switch",
		Long: `Run a switch that executes BMv2 JSON, and serves P4Runtime and BMv2's gRPC data
plane, until it is interrupted. It starts without a program.`,
		Example: "  sudo wiresum switch --port 0=veth0 --port 1=veth2",
	}
	var arbitration string
	options := serve(c, cmd, func(ctx context.Context, options device.ServerOptions) (device.Server, error) {
		if options.SpecArbitration = arbitration == "spec"; !options.SpecArbitration && arbitration != "bmv2" {
			return nil, fmt.Errorf("--arbitration is bmv2 or spec, not %q", arbitration)
		}
		return bmv2.Embedded.Start(ctx, options)
	})
	cmd.Flags().StringVar(&arbitration, "arbitration", "bmv2",
		"choose the primary by the `RULES` of bmv2, or of the P4Runtime specification: spec")
	cmd.Flags().Uint32Var(&options.CPUPort, "cpu-port", 255, "port of packet-ins and packet-outs")
	return cmd
}

type serverAddresses struct {
	P4Runtime string `json:"p4runtime"`
	Dataplane string `json:"dataplane"`
}

// serve makes cmd run a server until it is interrupted, and returns what its flags set.
func serve(
	c *console, cmd *cobra.Command, start func(context.Context, device.ServerOptions) (device.Server, error),
) *device.ServerOptions {
	options := new(device.ServerOptions)
	var insecure bool
	var ports []string
	cmd.Args = arguments(0, 0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkPlaintext(*options); err != nil && !insecure {
			return err
		}
		var err error
		if options.Ports, err = parseInterfaces(ports); err != nil {
			return err
		}
		running, err := start(cmd.Context(), *options)
		if err != nil {
			return err
		}
		addresses := serverAddresses{running.Addr(), running.DataplaneAddr()}
		if err = report(c, addresses, func(w io.Writer) {
			fmt.Fprintf(w, "P4Runtime\t%s\ndata plane\t%s\n", addresses.P4Runtime, addresses.Dataplane)
		}); err == nil {
			<-cmd.Context().Done()
		}
		return errors.Join(err, running.Close())
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:9559", "serve P4Runtime at `HOST:PORT`; port 0 takes a free one")
	flags.StringVar(&options.DataplaneListen, "dataplane", "",
		"serve the data plane at `HOST:PORT` (default: beside P4Runtime)")
	flags.Uint64Var(&options.DeviceID, "device-id", 0, "P4Runtime device id")
	flags.StringVar(&options.CertFile, "tls-cert", "", "PEM `FILE` with the server's certificate")
	flags.StringVar(&options.KeyFile, "tls-key", "", "PEM `FILE` with its key")
	flags.StringVar(&options.ClientCAFile, "tls-client-ca", "",
		"demand client certificates from the authority in this PEM `FILE`")
	flags.StringSliceVar(&ports, "port", nil,
		"connect a port to a Linux interface, as `N=INTERFACE`; repeat it for each")
	flags.BoolVar(&insecure, "insecure", false, "allow plaintext on addresses other than loopback")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return options
}

func checkPlaintext(o device.ServerOptions) error {
	switch {
	case o.Listen != "" && o.CertFile == "" && !tlsfiles.OnLoopback(o.Listen):
		return fmt.Errorf("--listen %s is not HOST:PORT on loopback, and plaintext lets anyone who reaches it "+
			"change the tables; use --tls-cert and --tls-key, or --insecure", o.Listen)
	case o.DataplaneListen != "" && !tlsfiles.OnLoopback(o.DataplaneListen):
		return fmt.Errorf("--dataplane %s is not HOST:PORT on loopback, and has no TLS; leave the flag out "+
			"to serve the data plane beside P4Runtime, or use --insecure", o.DataplaneListen)
	}
	return nil
}

func parseInterfaces(ports []string) (map[uint32]string, error) {
	interfaces := map[uint32]string{}
	for _, port := range ports {
		digits, name, _ := strings.Cut(port, "=")
		number, err := strconv.ParseUint(digits, 10, 32)
		if err != nil || name == "" {
			return nil, fmt.Errorf("--port %s is not N=INTERFACE, as in 0=veth0", port)
		} else if interfaces[uint32(number)] != "" {
			return nil, fmt.Errorf("--port names port %d twice", number)
		}
		interfaces[uint32(number)] = name
	}
	return interfaces, nil
}
