// Package dataplane sends packets to a switch's ports, and receives them,
// through the gRPC service that BMv2 and the embedded switch both offer.
package dataplane

import (
	"context"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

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
// may run at the same time, and Close with anything; no other two calls may.
//
// Dial and Exchange end by opening a new stream, which reaches the switch
// a moment later. Until then, what a packet-out sends to a port is lost; once a
// packet has come back through Recv, nothing is.
type Client struct {
	conn     *grpc.ClientConn
	deviceID uint64
	ctx      context.Context // bounds every stream
	cancel   context.CancelFunc
	inUse    sync.RWMutex // shared by all calls, so that Close can tell whether one is running
	stream   grpc.BidiStreamingClient[dataplanepb.PacketStreamRequest, dataplanepb.PacketStreamResponse]
}

// Dial connects to the data plane at addr, in plaintext. The client lives until
// ctx ends or Close is called.
//
// It fails with Unavailable if the switch has no pipeline, and ResourceExhausted
// if it has another client. A switch silently discards packets for another
// device id.
func Dial(ctx context.Context, addr string, deviceID uint64) (*Client, error) {
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return nil, fmt.Errorf("data plane at %s: %w", addr, err)
	}
	c := &Client{conn: conn, deviceID: deviceID}
	c.ctx, c.cancel = context.WithCancel(ctx)
	if err := c.awaitAdmission(); err != nil {
		c.cancel()
		conn.Close()
		return nil, fmt.Errorf("data plane at %s: %w", addr, err)
	}
	return c, nil
}

// awaitAdmission tries for a second: BMv2 opens its ports a moment after the
// first commit, and either switch takes one to notice that a client has left.
func (c *Client) awaitAdmission() error {
	if err := c.open(); err != nil {
		return err
	}
	for pause := time.Millisecond; ; pause *= 2 {
		_, err := c.Exchange(nil)
		code := status.Code(err)
		if code != codes.Unavailable && code != codes.ResourceExhausted || pause > time.Second/2 {
			return err
		}
		time.Sleep(pause)
		if err := c.open(); err != nil {
			return err
		}
	}
}

func (c *Client) open() error {
	stream, err := dataplanepb.NewDataplaneInterfaceClient(c.conn).PacketStream(c.ctx)
	if err == nil {
		c.stream = stream
	}
	return err
}

// Send puts p on its port. After io.EOF, Recv returns the cause.
func (c *Client) Send(p Packet) error {
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	return c.stream.Send(&dataplanepb.PacketStreamRequest{Id: p.ID, DeviceId: c.deviceID, Port: p.Port, Packet: p.Data})
}

// Recv waits for the next packet that leaves the switch.
func (c *Client) Recv() (Packet, error) {
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	r, err := c.stream.Recv()
	if err != nil {
		return Packet{}, err
	}
	return Packet{ID: r.GetId(), Port: r.GetPort(), Data: r.GetPacket()}, nil
}

// Close ends the connection, and with it a Send or Recv that is waiting.
func (c *Client) Close() error {
	if c.inUse.TryLock() {
		c.leave()
		c.inUse.Unlock()
	}
	c.cancel()
	return c.conn.Close()
}

// leave gives the switch a second to end the stream itself. Then it is sure to
// admit the next client.
func (c *Client) leave() {
	defer time.AfterFunc(time.Second, c.cancel).Stop()
	for err := c.stream.CloseSend(); err == nil; {
		_, err = c.stream.Recv()
	}
}
