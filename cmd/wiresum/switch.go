package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/runtime/softswitch"
)

func switchCommand(c *console) *cobra.Command {
	var (
		options       softswitch.Options
		cert, key, ca string
	)
	cmd := &cobra.Command{
		Use:   "switch",
		Short: "Run the embedded P4 switch",
		Long: `Run a switch that executes BMv2 JSON, and serves P4Runtime and BMv2's gRPC data
plane, until it is interrupted. It starts without a program.`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if options.TLS, err = serverTLS(cert, key, ca); err != nil {
				return err
			}
			running, err := softswitch.Start(options)
			if err != nil {
				return err
			}
			addresses := struct {
				P4Runtime string `json:"p4runtime"`
				Dataplane string `json:"dataplane"`
			}{running.Addr(), running.DataplaneAddr()}
			if err = report(c, addresses, func(w io.Writer) {
				fmt.Fprintf(w, "P4Runtime\t%s\ndata plane\t%s\n", addresses.P4Runtime, addresses.Dataplane)
			}); err == nil {
				<-cmd.Context().Done()
			}
			return errors.Join(err, running.Close())
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:9559", "serve P4Runtime at `HOST:PORT`; port 0 takes a free one")
	flags.StringVar(&options.DataplaneListen, "dataplane", "", "serve the data plane at `HOST:PORT` (default: beside P4Runtime)")
	flags.Uint64Var(&options.DeviceID, "device-id", 0, "P4Runtime device id")
	flags.Uint32Var(&options.CPUPort, "cpu-port", 255, "port of packet-ins and packet-outs")
	flags.StringVar(&cert, "tls-cert", "", "PEM `FILE` with the switch's certificate")
	flags.StringVar(&key, "tls-key", "", "PEM `FILE` with its key")
	flags.StringVar(&ca, "tls-client-ca", "", "demand client certificates from the authority in this PEM `FILE`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return cmd
}

func serverTLS(cert, key, clientCA string) (_ *tls.Config, err error) {
	if cert == "" {
		if clientCA != "" {
			err = errors.New("--tls-client-ca needs --tls-cert and --tls-key")
		}
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if config.Certificates, err = loadCertificate(cert, key); err != nil {
		return nil, err
	}
	if config.ClientCAs, err = loadAuthority(clientCA); config.ClientCAs != nil {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	return config, err
}
