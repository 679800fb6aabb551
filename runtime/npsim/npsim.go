// Package npsim is wiresum's model of the NP-5 network processor as a device.
// It takes an assembled image over P4Runtime, and serves the image's search
// structures as tables and its statistics as counters. Frames reach its ports
// through BMv2's gRPC data plane, and pass through it one at a time.
package npsim

import (
	"crypto/tls"

	"github.com/wiresum/wiresum/internal/p4rtserver"
)

// Options configure a Simulator. The zero value is device 0, in plaintext, on a
// free loopback port. The CPU port is always 255.
type Options struct {
	// Listen is the address of the P4Runtime service.
	Listen string

	// DataplaneListen is the address of the data plane, in plaintext. If it is
	// empty, the data plane shares Listen, and with it TLS.
	DataplaneListen string

	// DeviceID is the id that every request must name.
	DeviceID uint64

	// TLS, if set, secures Listen.
	TLS *tls.Config
}

// A Simulator is a running device.
type Simulator struct{ server *p4rtserver.Server }

// Start returns a simulator that is listening, and has no image yet.
func Start(opts Options) (*Simulator, error) {
	server, err := p4rtserver.Start(load, p4rtserver.Options{
		Listen: opts.Listen, DataplaneListen: opts.DataplaneListen, DeviceID: opts.DeviceID, TLS: opts.TLS,
	})
	if err != nil {
		return nil, err
	}
	return &Simulator{server}, nil
}

// Addr returns the address of the P4Runtime service.
func (s *Simulator) Addr() string { return s.server.Addr() }

// DataplaneAddr returns the address of the data plane.
func (s *Simulator) DataplaneAddr() string { return s.server.DataplaneAddr() }

// Close cuts every connection and frees the ports. It may be called again.
func (s *Simulator) Close() error {
	s.server.Close()
	return nil
}
