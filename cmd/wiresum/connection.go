package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/internal/tlsfiles"
	"github.com/wiresum/wiresum/runtime/p4rt"
)

// connectionFlags say how to reach a P4Runtime server.
type connectionFlags struct {
	options                   p4rt.Options
	tls                       bool
	ca, cert, key, serverName string
}

func (f *connectionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Uint64Var(&f.options.DeviceID, "device-id", 0, "P4Runtime device id")
	flags.Uint64Var(&f.options.ElectionID, "election-id", 0, "election id to write with, above 2 (default: from the clock)")
	flags.BoolVar(&f.options.TakePrimary, "take-primary", false, "demote another controller while writing")
	flags.DurationVar(&f.options.Timeout, "timeout", p4rt.DefaultTimeout, "deadline of each call to a device")
	flags.BoolVar(&f.options.Insecure, "insecure", false, "allow plaintext to addresses other than loopback")
	flags.BoolVar(&f.tls, "tls", false, "use TLS; the flags below imply it")
	flags.StringVar(&f.ca, "tls-ca", "", "PEM `FILE` of the authority that signed the device's certificate (default: the system's)")
	flags.StringVar(&f.cert, "tls-cert", "", "PEM `FILE` with our certificate, for mutual TLS")
	flags.StringVar(&f.key, "tls-key", "", "PEM `FILE` with that certificate's key")
	flags.StringVar(&f.serverName, "tls-server-name", "", "`NAME` in the device's certificate, if not its host")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
}

// dial connects to a device. Its flags may differ from the command's, as in an inventory.
func (f connectionFlags) dial(address string) (_ *p4rt.Client, err error) {
	if f.options.Timeout <= 0 {
		return nil, errors.New("--timeout must be positive")
	}
	if f.tls || f.ca != "" || f.cert != "" || f.serverName != "" {
		if f.options.TLS, err = tlsfiles.Client(f.cert, f.key, f.ca, f.serverName); err != nil {
			return nil, err
		}
	}
	return p4rt.Dial(address, f.options)
}
