// Package switchtest runs a test on the embedded switch and on real BMv2.
package switchtest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/simpleswitch"
	"github.com/wiresum/wiresum/runtime/softswitch"
)

// A Kind is an implementation of the switch.
type Kind string

// The kinds, which are also the names of their subtests.
const (
	Embedded Kind = "embedded"
	BMv2     Kind = "bmv2"
)

// Options configure a switch. The zero value is device 0 in plaintext, with CPU
// port 255, on free loopback ports.
type Options struct {
	DeviceID uint64
	CPUPort  uint32
	Listen   string // such as the address of a closed switch, to play a restart

	TLS    *Certificates // secures P4Runtime, but not the data plane
	Mutual bool          // with TLS: clients need a certificate
}

// A Switch is a running switch that began without a pipeline. The end of the
// test closes it, if the test has not.
type Switch struct {
	Server
	Kind    Kind
	Options Options
}

// A Server is a *softswitch.Switch or a *simpleswitch.Switch.
type Server interface {
	Addr() string
	DataplaneAddr() string
	Close() error
}

// Each runs test as a subtest on a new switch of each kind.
func Each(t *testing.T, test func(*testing.T, Switch)) { EachWith(t, Options{}, test) }

// EachWith is Each with options.
func EachWith(t *testing.T, opts Options, test func(*testing.T, Switch)) {
	for _, kind := range []Kind{Embedded, BMv2} {
		t.Run(string(kind), func(t *testing.T) { test(t, Start(t, kind, opts)) })
	}
}

// Start starts one switch, for a benchmark or a test that needs several. It
// skips the test if BMv2 is asked for and not installed, and fails it if BMv2
// crashes.
func Start(t testing.TB, kind Kind, opts Options) Switch {
	t.Helper()
	start := startEmbedded
	if kind == BMv2 {
		start = startBMv2
	}
	server, err := start(t, opts)
	if errors.Is(err, simpleswitch.ErrNotInstalled) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return Switch{server, kind, opts}
}

func startEmbedded(_ testing.TB, opts Options) (Server, error) {
	config := softswitch.Options{Listen: opts.Listen, DataplaneListen: "127.0.0.1:0", DeviceID: opts.DeviceID, CPUPort: opts.CPUPort}
	if opts.TLS != nil {
		config.TLS = opts.TLS.serverConfig(opts.Mutual)
	}
	return softswitch.Start(config)
}

func startBMv2(t testing.TB, opts Options) (Server, error) {
	config := simpleswitch.Options{Listen: opts.Listen, DeviceID: opts.DeviceID, CPUPort: opts.CPUPort}
	if c := opts.TLS; c != nil {
		config.CertFile, config.KeyFile = c.ServerCertFile, c.ServerKeyFile
		if opts.Mutual {
			config.ClientCAFile = c.CAFile
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return simpleswitch.Start(ctx, config)
}
