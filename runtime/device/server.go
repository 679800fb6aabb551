package device

import "crypto/tls"

// Server is a P4Runtime device that runs on this machine. It starts without a program.
type Server interface {
	// Addr is the address of the P4Runtime service.
	Addr() string
	// DataplaneAddr is where frames reach the ports, through BMv2's gRPC data plane.
	DataplaneAddr() string
	// Close cuts every connection and frees the addresses. It may be called again.
	Close() error
}

// ServerOptions configure a Server. The zero value is device 0, in plaintext,
// on a free loopback port.
type ServerOptions struct {
	// Listen is the address of the P4Runtime service.
	Listen string
	// DataplaneListen is the address of the data plane, in plaintext. If it is
	// empty, wiresum's own servers share Listen with it, and so TLS.
	DataplaneListen string
	// DeviceID is the id that every request must name.
	DeviceID uint64
	// CPUPort is the port of packet-ins and packet-outs; 0 means 255.
	CPUPort uint32
	// CertFile and KeyFile, in PEM, put Listen under TLS. With ClientCAFile
	// too, clients need a certificate.
	CertFile, KeyFile, ClientCAFile string
	// TLS does that for one of wiresum's own servers without files.
	TLS *tls.Config
	// SpecArbitration has one of wiresum's own servers choose its primary as the
	// P4Runtime specification says, and not as BMv2 does.
	SpecArbitration bool
	// Ports gives one of wiresum's own servers Linux interfaces, by port number.
	// Its other ports stay with the data plane's client.
	Ports map[uint32]string
}
