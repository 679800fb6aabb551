package p4rt

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/runtime/device"
)

const (
	// maxBatch keeps the per-update results of a failed Write, which travel in
	// gRPC trailers, within maxHeaderSize.
	maxBatch = 4096
	// probesInFlight stays below BMv2's egress queue of 64, which drops silently.
	probesInFlight = 48
)

// session implements device.Session.
type session struct {
	writer
	guard, primary   *stream
	besideController bool // which is primary in another role
	packets          chan []byte
	demoted          chan struct{}
	demote           func()
	digests          atomic.Pointer[func(*p4v1.DigestList)] // if set, is given each; it must not block
}

func newSession(c *Client) *session {
	s := &session{packets: make(chan []byte, 16*probesInFlight), demoted: make(chan struct{})}
	s.writer, s.demote = writer{client: c, send: s.sendWrites}, sync.OnceFunc(func() { close(s.demoted) })
	return s
}

func (s *session) receive(message *p4v1.StreamMessageResponse) {
	if update := message.GetArbitration(); update != nil && !isPrimary(update) {
		s.demote() // for good: whoever came in between may have written
	}
	if note := s.digests.Load(); note != nil && message.GetDigest() != nil {
		(*note)(message.GetDigest())
	}
	if packet := message.GetPacket(); packet != nil && device.IsProbe(packet.GetPayload()) {
		select {
		case s.packets <- packet.GetPayload():
		default: // nobody is probing
		}
	}
}

// held returns an error if the lock has been lost at any time.
func (s *session) held() error {
	select {
	case <-s.demoted:
		return fmt.Errorf("%w to another controller", device.ErrLostLock)
	case <-s.guard.ended:
	case <-s.primary.ended:
	default:
		return nil
	}
	return fmt.Errorf("%w: the connection broke", device.ErrLostLock)
}

// Unlock ends the writing stream first, so that it never outlives the guard.
func (s *session) Unlock() {
	s.primary.close()
	s.guard.close()
}

func (s *session) sendWrites(ctx context.Context, tables *schema, updates []*p4v1.Update) error {
	for batch := range slices.Chunk(updates, maxBatch) {
		if err := s.held(); err != nil {
			return err
		}
		if err := s.client.write(ctx, tables, s.primary, batch); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) write(ctx context.Context, s *schema, as *stream, updates []*p4v1.Update) error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	request := &p4v1.WriteRequest{DeviceId: c.options.DeviceID, Role: as.role, ElectionId: as.election, Updates: updates}
	if _, err := c.rpc.Write(ctx, request); err != nil {
		return c.explainWrite(s, updates, err)
	}
	return nil
}

func (s *session) Probe(ctx context.Context, run device.ProbeRun, probes []device.Probe) ([]device.Answer, error) {
	tables, err := s.client.schema(ctx)
	if err != nil {
		return nil, err
	}
	metadata := tables.packetOutMetadata()
	answers := make([]device.Answer, 0, len(probes))
	timeout := s.client.options.Timeout
	patience := time.NewTimer(timeout)
	defer patience.Stop()
	for sent := 0; len(answers) < len(probes); {
		for ; sent < len(probes) && sent-len(answers) < probesInFlight; sent++ {
			packet := &p4v1.PacketOut{Payload: run.Encode(uint32(sent), probes[sent]), Metadata: metadata}
			_ = s.primary.send(&p4v1.StreamMessageRequest{Update: &p4v1.StreamMessageRequest_Packet{Packet: packet}}) // a failure ends the stream
		}
		select {
		case payload := <-s.packets:
			sequence, answer, ours := run.Decode(payload)
			if !ours {
				continue
			}
			if int(sequence) != len(answers) {
				return nil, fmt.Errorf("probe %d of %d was lost or overtaken", len(answers)+1, len(probes))
			}
			answers = append(answers, answer)
			patience.Reset(timeout)
		case <-s.demoted:
			return nil, s.held()
		case <-s.primary.ended:
			return nil, s.held()
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-patience.C:
			return nil, fmt.Errorf("no answer to probe %d within %s; the switch needs a CPU port, for BMv2 `-- --cpu-port 255`, and the program must send probes back to it", len(answers)+1, timeout)
		}
	}
	return answers, nil
}
