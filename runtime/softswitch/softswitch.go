// Package softswitch is a P4 switch that runs inside a Go program, in place of
// BMv2's simple_switch_grpc.
//
// It executes the same JSON, from any compiler, and serves P4Runtime and BMv2's
// gRPC data plane with the same answers and error codes. A program that needs a
// feature which it lacks is refused when it is pushed, with the feature's name.
package softswitch

import (
	"crypto/tls"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/runtime/softswitch/internal/v1model"
)

// Options configure a Switch. The zero value is device 0, in plaintext, on a
// free loopback port.
type Options struct {
	// Listen is the address of the P4Runtime service.
	Listen string

	// DataplaneListen is the address of the data plane, in plaintext as on
	// BMv2. If it is empty, the data plane shares Listen, and with it TLS.
	DataplaneListen string

	// DeviceID is the id that every request must name.
	DeviceID uint64

	// CPUPort is the port of packet-ins and packet-outs; 0 means 255.
	CPUPort uint32

	// TLS, if set, secures Listen.
	TLS *tls.Config
}

// A Switch is a running switch.
type Switch struct{ server *p4rtserver.Server }

// Start returns a switch that is listening, and has no pipeline yet.
func Start(opts Options) (*Switch, error) {
	server, err := p4rtserver.Start(v1model.Load, p4rtserver.Options(opts))
	if err != nil {
		return nil, err
	}
	return &Switch{server}, nil
}

// Addr returns the address of the P4Runtime service.
func (s *Switch) Addr() string { return s.server.Addr() }

// DataplaneAddr returns the address of the data plane.
func (s *Switch) DataplaneAddr() string { return s.server.DataplaneAddr() }

// Close cuts every connection and frees the ports. It may be called again.
func (s *Switch) Close() error {
	s.server.Close()
	return nil
}
