// Package p4rtserver serves a simulated device over P4Runtime and over BMv2's
// gRPC data plane.
//
// It answers as simple_switch_grpc does, also where that departs from the
// P4Runtime specification, so that a client which works here works there. What
// a device config means, and what happens to a packet, is up to a Target.
package p4rtserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"

	"github.com/wiresum/wiresum/internal/dataplane/dataplanepb"
	"github.com/wiresum/wiresum/internal/tlsfiles"
)

const (
	defaultCPUPort = 255
	dropPort       = 511
	maxRequest     = 256 << 20 // bytes, as on BMv2
)

// Options configure a Server. The zero value is device 0, in plaintext, on a
// free loopback port.
type Options struct {
	Listen                          string
	DataplaneListen                 string // plaintext; if empty, the data plane shares Listen, and TLS
	DeviceID                        uint64
	CPUPort                         uint32 // by default 255
	CertFile, KeyFile, ClientCAFile string
	TLS                             *tls.Config
	SpecArbitration                 bool              // in place of BMv2's
	Ports                           map[uint32]string // Linux interfaces
}

// A Server is a running device.
type Server struct {
	addr, dataplaneAddr string
	device              *device
	servers             []*grpc.Server
	serving             sync.WaitGroup
}

// Start serves a device that has no pipeline yet.
func Start(target Target, opts Options) (*Server, error) {
	d := &device{id: opts.DeviceID, cpuPort: cmp.Or(opts.CPUPort, defaultCPUPort), target: target}
	d.arbiter.spec = opts.SpecArbitration
	s := &Server{device: d}

	var secure []grpc.ServerOption
	if config, err := tlsfiles.Server(opts.CertFile, opts.KeyFile, opts.ClientCAFile); err != nil {
		return nil, err
	} else if config = cmp.Or(opts.TLS, config); config != nil {
		secure = append(secure, grpc.Creds(credentials.NewTLS(config)))
	}
	control := s.newGRPC(secure...)
	p4v1.RegisterP4RuntimeServer(control, d)
	data := control
	if opts.DataplaneListen != "" {
		data = s.newGRPC()
	}
	dataplanepb.RegisterDataplaneInterfaceServer(data, &dataplane{device: d})

	err := s.connect(opts.Ports)
	if err == nil {
		s.addr, err = s.serve(control, cmp.Or(opts.Listen, "127.0.0.1:0"))
	}
	s.dataplaneAddr = s.addr
	if err == nil && data != control {
		s.dataplaneAddr, err = s.serve(data, opts.DataplaneListen)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// connect makes ports of interfaces.
func (s *Server) connect(interfaces map[uint32]string) error {
	d, names := s.device, slices.Sorted(maps.Values(interfaces))
	if len(slices.Compact(names)) < len(interfaces) {
		return errors.New("an interface can be only one port")
	}
	d.ports.links = map[uint32]*link{}
	for port, name := range interfaces {
		if port == d.cpuPort || port >= dropPort {
			return fmt.Errorf("port %d cannot be %s: ports end at %d, and %d is the CPU's",
				port, name, dropPort-1, d.cpuPort)
		}
		l, err := openLink(name)
		if err != nil {
			return err
		}
		d.ports.links[port] = l
	}
	for port, l := range d.ports.links {
		s.serving.Go(func() {
			l.listen(func(frame []byte) {
				if d.live.Load() != nil {
					_ = d.receive(0, port, frame) // a frame that breaks the program is lost, and no more
				}
			})
		})
	}
	return nil
}

func (s *Server) newGRPC(opts ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(opts, grpc.MaxRecvMsgSize(maxRequest), grpc.WaitForHandlers(true))...)
	s.servers = append(s.servers, server)
	return server
}

func (s *Server) serve(server *grpc.Server, addr string) (string, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return "", fmt.Errorf("switch: %w", err)
	}
	s.serving.Go(func() { _ = server.Serve(listener) }) // returns when stopped
	return listener.Addr().String(), nil
}

// Addr returns the address of the P4Runtime service.
func (s *Server) Addr() string { return s.addr }

// DataplaneAddr returns the address of the data plane service.
func (s *Server) DataplaneAddr() string { return s.dataplaneAddr }

// Close cuts every connection and frees the ports.
func (s *Server) Close() error {
	// All at once: a handler of one service may be waiting for the other's client.
	for _, server := range s.servers {
		s.serving.Go(server.Stop)
	}
	for _, l := range s.device.ports.links {
		l.close()
	}
	s.serving.Wait()
	return nil
}

// A device is the state behind both services.
type device struct {
	p4v1.UnimplementedP4RuntimeServer

	id      uint64
	cpuPort uint32
	target  Target

	arbiter arbiter
	ports   ports

	// control serialises reads, writes and pushes. Packets never wait for it.
	control sync.Mutex
	pushed  bool // a push has been attempted, whatever came of it

	// A saved program takes reads and writes at once, but packets only from
	// its commit. Without one pending, both point to the same.
	saved, live atomic.Pointer[program]

	processing sync.Mutex // one packet at a time
}

var errNoPipeline = status.Error(codes.FailedPrecondition, "the device has no pipeline")

func invalid(format string, args ...any) error {
	return status.Errorf(codes.InvalidArgument, format, args...)
}

// failed is how BMv2 reports whatever goes wrong below its P4Runtime layer.
func failed(format string, args ...any) error {
	return status.Errorf(codes.Unknown, format, args...)
}

func unimplemented(what string) error {
	return status.Errorf(codes.Unimplemented, "%s is not supported", what)
}

// Capabilities gives the version that BMv2 gives.
func (d *device) Capabilities(context.Context, *p4v1.CapabilitiesRequest) (*p4v1.CapabilitiesResponse, error) {
	return &p4v1.CapabilitiesResponse{P4RuntimeApiVersion: "1.3.0"}, nil
}
