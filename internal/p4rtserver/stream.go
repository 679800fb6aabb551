package p4rtserver

import (
	"errors"
	"io"
	"sync"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// maxBacklog bounds the packets and digests that wait for a slow controller.
// Further ones are dropped.
const maxBacklog = 1 << 16

// A controller is one open StreamChannel.
type controller struct {
	// The arbiter's lock guards these.
	seat
	standing bool
	id       *p4v1.Uint128 // nil for a standby

	mu      sync.Mutex
	backlog []*p4v1.StreamMessageResponse
	wake    chan struct{}
}

// offer queues m without waiting for the controller.
func (c *controller) offer(m *p4v1.StreamMessageResponse) {
	c.mu.Lock()
	if len(c.backlog) < maxBacklog || m.GetArbitration() != nil {
		c.backlog = append(c.backlog, m)
	}
	c.mu.Unlock()
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *controller) sendBacklog(stream p4v1.P4Runtime_StreamChannelServer) error {
	c.mu.Lock()
	backlog := c.backlog
	c.backlog = nil
	c.mu.Unlock()
	for _, m := range backlog {
		if err := stream.Send(m); err != nil {
			return err
		}
	}
	return nil
}

// StreamChannel serves one controller.
func (d *device) StreamChannel(stream p4v1.P4Runtime_StreamChannelServer) error {
	c := &controller{wake: make(chan struct{}, 1)}
	ended := make(chan error, 1)
	go func() {
		err := d.listen(c, stream)
		d.arbiter.leave(c)
		ended <- err
	}()
	for {
		select {
		case <-c.wake:
			if err := c.sendBacklog(stream); err != nil {
				return err
			}
		case err := <-ended:
			if sendErr := c.sendBacklog(stream); errors.Is(err, io.EOF) {
				return sendErr
			}
			return err
		}
	}
}

// listen handles a controller's messages until the first error.
func (d *device) listen(c *controller, stream p4v1.P4Runtime_StreamChannelServer) error {
	for {
		req, err := stream.Recv()
		if err != nil {
			return err
		}
		if update := req.GetArbitration(); update != nil {
			if d.arbiter.spec && !c.standing && update.GetDeviceId() != d.id {
				return status.Errorf(codes.NotFound, "this is device %d, not %d", d.id, update.GetDeviceId())
			}
			err = d.arbiter.stand(c, update)
		} else if c.deviceID == d.id && d.arbiter.isPrimary(c) {
			err = d.obey(req)
		}
		if err != nil {
			return err
		}
	}
}

// obey handles a message from the primary. A malformed one is dropped in
// silence: BMv2 reports no stream errors by default.
func (d *device) obey(req *p4v1.StreamMessageRequest) error {
	p := d.live.Load()
	if p == nil {
		return nil
	}
	switch m := req.GetUpdate().(type) {
	case *p4v1.StreamMessageRequest_Packet:
		if d.arbiter.spec && len(m.Packet.GetMetadata()) != len(p.packetOut) {
			return nil // the specification wants every field
		}
		if frame, ok := p.packetOut.encode(m.Packet); ok {
			return d.receive(0, d.cpuPort, frame)
		}
	case *p4v1.StreamMessageRequest_DigestAck:
		if dg := p.digests[m.DigestAck.GetDigestId()]; dg != nil {
			dg.acknowledge(m.DigestAck.GetListId())
		}
	}
	return nil
}
