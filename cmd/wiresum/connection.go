package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/wiresum/wiresum/internal/tlsfiles"
	"github.com/wiresum/wiresum/runtime/configfile"
	"github.com/wiresum/wiresum/runtime/p4rt"
)

// connectionFlags say how to reach a P4Runtime server.
type connectionFlags struct {
	configfile.Endpoint // what an inventory can override
	options             p4rt.Options
}

func (f *connectionFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Uint64Var(&f.DeviceID, "device-id", 0, "P4Runtime device id")
	flags.Uint64Var(&f.options.ElectionID, "election-id", 0, "election id to write with, above 2 (default: from the clock)")
	flags.BoolVar(&f.options.TakePrimary, "take-primary", false, "demote another controller while writing")
	flags.DurationVar(&f.options.Timeout, "timeout", p4rt.DefaultTimeout, "deadline of each call to a device")
	flags.BoolVar(&f.Insecure, "insecure", false, "allow plaintext to addresses other than loopback")
	flags.BoolVar(&f.TLS, "tls", false, "use TLS; the flags below imply it")
	flags.StringVar(&f.CA, "tls-ca", "", "PEM `FILE` of the authority that signed the device's certificate (default: the system's)")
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
