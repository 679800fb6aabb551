// Package p4rt is a device reached over P4Runtime: BMv2, the embedded switch,
// or anything else that runs wiresum's tables.
package p4rt

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/wiresum/wiresum/internal/tlsfiles"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// DefaultTimeout is the deadline of each call, unless Options sets another.
const DefaultTimeout = 30 * time.Second

const (
	maxMessageSize = 256 << 20 // a Read returns a whole table in one message
	maxHeaderSize  = 16 << 20  // a failed Write has a result for each update in its trailers
)

// Options configure a client. The zero Options suit a switch on loopback.
type Options struct {
	DeviceID uint64
	// TLS, if set, secures the connection. Without it, an address that is not
	// loopback needs Insecure.
	TLS      *tls.Config
	Insecure bool
	// Timeout is the deadline of each call.
	Timeout time.Duration
	// TakePrimary allows writing while another controller is primary, which
	// demotes that controller for the time being. On a server with roles nobody
	// is demoted, and only loading a program needs it.
	TakePrimary bool
	// ElectionID, if set, is the id to write with on a server without roles. It
	// must be above 2 and should never be reused.
	ElectionID uint64
	// DialOptions are added to gRPC's, for interceptors and the like.
	DialOptions []grpc.DialOption
}

// Client is a connection to one device. It implements device.Device.
type Client struct {
	address string
	options Options
	conn    *grpc.ClientConn
	rpc     p4v1.P4RuntimeClient
	known   atomic.Pointer[schema] // as of the last State or Install
}

var _ device.Device = (*Client)(nil)

// Dial returns a client for the server at HOST:PORT. It connects on first use.
func Dial(address string, options Options) (*Client, error) {
	_, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("the device %q is not HOST:PORT", address)
	}
	if options.ElectionID != 0 && options.ElectionID <= lockElectionID {
		return nil, fmt.Errorf("election ids up to %d are taken by wiresum's own locking; choose a higher one", lockElectionID)
	}
	security := insecure.NewCredentials()
	if options.TLS != nil {
		security = credentials.NewTLS(options.TLS)
	} else if !options.Insecure && !tlsfiles.OnLoopback(address) {
		return nil, fmt.Errorf("%s is not on loopback, and plaintext lets anyone on the path change its tables; use TLS, or --insecure", address)
	}
	options.Timeout = cmp.Or(options.Timeout, DefaultTimeout)
	// gRPC's own back-off grows to minutes, in which a restarted device would look dead.
	reconnect := backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second}
	conn, err := grpc.NewClient("passthrough:///"+address, append([]grpc.DialOption{
		grpc.WithTransportCredentials(security),
		grpc.WithNoProxy(),
		grpc.WithMaxHeaderListSize(maxHeaderSize),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: reconnect, MinConnectTimeout: 2 * options.Timeout}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageSize), grpc.MaxCallSendMsgSize(maxMessageSize)),
	}, options.DialOptions...)...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", address, err)
	}
	return &Client{address: address, options: options, conn: conn, rpc: p4v1.NewP4RuntimeClient(conn)}, nil
}

// Name returns the address, with the device id if that is not 0.
func (c *Client) Name() string {
	if c.options.DeviceID != 0 {
		return fmt.Sprintf("%s/%d", c.address, c.options.DeviceID)
	}
	return c.address
}

// Slot implements device.Device.
func (c *Client) Slot(key traffic.Key, slots int) uint32 { return key.CRC32() % uint32(slots) }

// Close ends the connection, and any session on it.
func (c *Client) Close() error { return c.conn.Close() }

func (c *Client) deadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.options.Timeout)
}
