// Package dataplane sends packets to a switch's ports, and receives them,
// through the gRPC service that BMv2 and the embedded switch both offer.
package dataplane

import (
	"context"
	"errors"
	"fmt"
	"io"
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

const (
	// window bounds the packets in flight: BMv2's egress queues hold 64 and
	// drop the rest silently.
	window = 48

	// patience is how long a full window waits for a packet before it asks the
	// switch whether the rest were dropped. It affects speed only.
	patience = 5 * time.Millisecond
)

// Exchange sends packets in order, fewer than 64 at a time, and returns all
// that come out, in order of arrival, once the switch has finished with them.
// BMv2 keeps order within a port only.
//
// Dropped packets cost time, nothing else. Every arrival lets another packet
// go, so with multicast or clones on BMv2, exchange a few packets at a time.
func (c *Client) Exchange(packets []Packet) ([]Packet, error) {
	c.inUse.RLock()
	defer c.inUse.RUnlock()
	out := make([]Packet, 0, len(packets))
	for {
		// The receiver owns out until it reports on done.
		arrived := make(chan struct{}, window)
		done := make(chan error, 1)
		go func() { done <- c.collect(&out, arrived) }()

		sent, sendErr := c.sendWhileAnswered(packets, arrived)
		packets = packets[sent:]
		closeErr := c.stream.CloseSend() // which a switch answers once its pipeline is empty
		if err := <-done; err != nil {
			return out, err
		}
		if err := errors.Join(sendErr, closeErr, c.open()); err != nil || len(packets) == 0 {
			return out, err
		}
	}
}

// collect appends packets to out until the stream ends, and signals each.
func (c *Client) collect(out *[]Packet, arrived chan<- struct{}) error {
	for {
		p, err := c.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		*out = append(*out, p)
		select {
		case arrived <- struct{}{}:
		default:
		}
	}
}

// sendWhileAnswered sends a window of packets and then one for each arrival. It
// returns how many it sent before the arrivals stopped.
func (c *Client) sendWhileAnswered(packets []Packet, arrived <-chan struct{}) (int, error) {
	timer := time.NewTimer(patience)
	defer timer.Stop()
	for i, p := range packets {
		if i >= window {
			timer.Reset(patience)
			select {
			case <-arrived:
			case <-timer.C:
				return i, nil
			}
		}
		if err := c.Send(p); err != nil {
			return i, err
		}
	}
	return len(packets), nil
}
