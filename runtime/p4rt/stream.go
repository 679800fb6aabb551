package p4rt

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

var (
	errElectionIDTaken = errors.New("the election id is taken")
	errRoleRefused     = errors.New("the device refuses the role")
)

// stream is a StreamChannel that has been through arbitration.
type stream struct {
	role     string // empty for the default role
	election *p4v1.Uint128
	first    *p4v1.MasterArbitrationUpdate // the answer to ours
	timeout  time.Duration

	sending sync.Mutex
	channel p4v1.P4Runtime_StreamChannelClient
	cancel  context.CancelFunc
	ended   chan struct{}
	err     error // why, once ended is closed
}

// openStream passes every message after the first to receive, which may be nil
// and must not block. The stream lives until close; ctx bounds only the opening.
func (c *Client) openStream(
	ctx context.Context, role string, election *p4v1.Uint128, receive func(*p4v1.StreamMessageResponse),
) (*stream, error) {
	opening, done := c.deadline(ctx)
	defer done()
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	spare := context.AfterFunc(opening, cancel)

	s := &stream{role: role, election: election, timeout: c.options.Timeout, cancel: cancel, ended: make(chan struct{})}
	err := s.arbitrate(life, c)
	if !spare() {
		err = opening.Err()
	}
	if err != nil {
		cancel()
		switch code := status.Code(err); {
		case code == codes.InvalidArgument:
			return nil, errElectionIDTaken
		case role != "" && (code == codes.Unimplemented || code == codes.PermissionDenied):
			return nil, fmt.Errorf("%w %s", errRoleRefused, role)
		case code == codes.NotFound:
			return nil, fmt.Errorf("the server has no device id %d", c.options.DeviceID)
		}
		return nil, c.explain("opening a stream", err)
	}
	go func() {
		defer close(s.ended)
		for {
			var message *p4v1.StreamMessageResponse
			if message, s.err = s.channel.Recv(); s.err != nil {
				return
			}
			if receive != nil {
				receive(message)
			}
		}
	}()
	return s, nil
}

func (s *stream) arbitrate(ctx context.Context, c *Client) (err error) {
	if s.channel, err = c.rpc.StreamChannel(ctx); err != nil {
		return err
	}
	bid := &p4v1.MasterArbitrationUpdate{DeviceId: c.options.DeviceID, ElectionId: s.election}
	if s.role != "" {
		bid.Role = &p4v1.Role{Name: s.role}
	}
	// Recv has the cause of a failure.
	_ = s.send(&p4v1.StreamMessageRequest{Update: &p4v1.StreamMessageRequest_Arbitration{Arbitration: bid}})
	for s.first == nil { // a digest can overtake the answer
		message, err := s.channel.Recv()
		if err != nil {
			return err
		}
		s.first = message.GetArbitration()
	}
	return nil
}

func (s *stream) send(request *p4v1.StreamMessageRequest) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.channel.Send(request)
}

// close waits a moment for the server to let go, so that the id is free again.
func (s *stream) close() {
	if s == nil {
		return
	}
	abandon := time.AfterFunc(min(s.timeout, time.Second), s.cancel)
	s.sending.Lock()
	_ = s.channel.CloseSend() // never fails
	s.sending.Unlock()
	<-s.ended
	abandon.Stop()
	s.cancel()
}

func electionText(id *p4v1.Uint128) string {
	if id.GetHigh() == 0 {
		return fmt.Sprint(id.GetLow())
	}
	return fmt.Sprintf("(%d, %d)", id.GetHigh(), id.GetLow())
}
