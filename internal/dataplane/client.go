// Package dataplane sends packets to a switch's ports, and receives them,
// through the gRPC service that BMv2 and the embedded switch both offer.
package dataplane

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/wiresum/wiresum/internal/dataplane/dataplanepb"
)

// A Packet is a frame at a port.
type Packet struct {
	// ID is echoed on what the frame causes to come out. BMv2 stores every ID
	// but 0 for ever, and gives 0 to some copies.
	ID   uint64
	Port uint32
	Data []byte
}

// A Client is the one client that a switch's data plane admits. Send and Recv
// may run at the same time; no other two calls may.
type Client struct {
	conn     *grpc.ClientConn
	deviceID uint64
	ctx      context.Context // bounds every stream
	cancel   context.CancelFunc
	stream   grpc.BidiStreamingClient[dataplanepb.PacketStreamRequest, dataplanepb.PacketStreamResponse]
}

// Dial connects to the data plane at addr, in plaintext. The client lives until
// ctx ends or Close is called.
//
// The switch needs a pipeline first; without one, Recv fails with Unavailable.
// It silently discards packets for another device id.
func Dial(ctx context.Context, addr string, deviceID uint64) (*Client, error) {
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return nil, fmt.Errorf("data plane at %s: %w", addr, err)
	}
	c := &Client{conn: conn, deviceID: deviceID}
	c.ctx, c.cancel = context.WithCancel(ctx)
	if err := c.open(); err != nil {
		c.cancel()
		conn.Close()
		return nil, fmt.Errorf("data plane at %s: %w", addr, err)
	}
	return c, nil
}

func (c *Client) open() (err error) {
	c.stream, err = dataplanepb.NewDataplaneInterfaceClient(c.conn).PacketStream(c.ctx)
	return err
}

// Send puts p on its port. After io.EOF, Recv returns the cause.
func (c *Client) Send(p Packet) error {
	return c.stream.Send(&dataplanepb.PacketStreamRequest{Id: p.ID, DeviceId: c.deviceID, Port: p.Port, Packet: p.Data})
}

// Recv waits for the next packet that leaves the switch.
func (c *Client) Recv() (Packet, error) {
	r, err := c.stream.Recv()
	if err != nil {
		return Packet{}, err
	}
	return Packet{ID: r.GetId(), Port: r.GetPort(), Data: r.GetPacket()}, nil
}

// Flush waits until the switch has finished with every packet that it holds,
// and returns those that have come out and were not yet received.
func (c *Client) Flush() ([]Packet, error) {
	// A switch answers a half-close once its pipeline is empty.
	if err := c.stream.CloseSend(); err != nil {
		return nil, err
	}
	var out []Packet
	for {
		p, err := c.Recv()
		if errors.Is(err, io.EOF) {
			return out, c.open()
		}
		if err != nil {
			return out, err
		}
		out = append(out, p)
	}
}

// Close ends the connection, and with it a Send or Recv that is waiting. The
// switch may take a moment to admit the next client.
func (c *Client) Close() error {
	c.cancel()
	return c.conn.Close()
}
