// Package switchtest runs a test on the embedded switch and on real BMv2.
package switchtest

import (
	"context"
	"errors"
	"os/exec"
	"testing"
	"time"

	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/bmv2"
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
	device.Server
	Kind    bmv2.Switch
	Options Options
}

// Each runs test as a subtest on a new switch of each kind.
func Each(t *testing.T, test func(*testing.T, Switch)) { EachWith(t, Options{}, test) }

// EachWith is Each with options.
func EachWith(t *testing.T, opts Options, test func(*testing.T, Switch)) {
	for _, kind := range []bmv2.Switch{bmv2.Embedded, bmv2.Real} {
		t.Run(string(kind), func(t *testing.T) { test(t, Start(t, kind, opts)) })
	}
}

// Spec is the kind of the embedded switch when it arbitrates as the specification says.
const Spec bmv2.Switch = "spec"

// EachArbitration is Each, and runs test on a Spec switch too.
func EachArbitration(t *testing.T, test func(*testing.T, Switch)) {
	Each(t, test)
	t.Run(string(Spec), func(t *testing.T) { test(t, Start(t, Spec, Options{})) })
}

// Start starts one switch, for a benchmark or a test that needs several. It
// skips the test if BMv2 is asked for and not installed, and fails it if BMv2
// crashes.
func Start(t testing.TB, kind bmv2.Switch, opts Options) Switch {
	t.Helper()
	options := device.ServerOptions{Listen: opts.Listen, DeviceID: opts.DeviceID, CPUPort: opts.CPUPort}
	implementation := kind
	if kind == Spec {
		implementation, options.SpecArbitration = bmv2.Embedded, true
	}
	if implementation == bmv2.Embedded {
		options.DataplaneListen = "127.0.0.1:0" // apart from TLS, as on BMv2
	}
	if c := opts.TLS; c != nil {
		options.CertFile, options.KeyFile = c.ServerCertFile, c.ServerKeyFile
		if opts.Mutual {
			options.ClientCAFile = c.CAFile
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	server, err := implementation.Start(ctx, options)
	if errors.Is(err, exec.ErrNotFound) {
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
