package stf

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/wiresum/wiresum/internal/dataplane"
)

// CPUPort is a CPU port that p4c's tests do not use. A test cannot see what
// leaves by the CPU port.
const CPUPort = 510

// Run's errors wrap these where they apply.
var (
	ErrRefused     = errors.New("the switch refused the pipeline")
	ErrWrongPacket = errors.New("wrong packet")
)

// A Switch is device 0, in plaintext, with no controller connected. BMv2 keeps
// multicast groups and clone sessions across pipelines, so it should be new.
type Switch interface {
	Addr() string
	DataplaneAddr() string
}

// Run pushes a pipeline, plays the test in text, and compares what came out of
// each port with what the test expects there.
func Run(ctx context.Context, sw Switch, json []byte, info *configv1.P4Info, text string) error {
	s, err := parse(text, info)
	if err != nil {
		return err
	}
	conn, err := grpc.NewClient(sw.Addr(), grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	control := p4v1.NewP4RuntimeClient(conn)
	_, err = control.SetForwardingPipelineConfig(ctx, &p4v1.SetForwardingPipelineConfigRequest{
		Action: p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_COMMIT,
		Config: &p4v1.ForwardingPipelineConfig{P4Info: info, P4DeviceConfig: json},
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	ports, err := dataplane.Dial(ctx, sw.DataplaneAddr(), 0)
	if err != nil {
		return err
	}
	defer ports.Close()
	frames, err := s.play(ctx, control, ports)
	if err != nil {
		return err
	}
	return s.check(frames)
}

// play returns the frames that came out, by port.
func (s *script) play(ctx context.Context, control p4v1.P4RuntimeClient, ports *dataplane.Client) (map[uint32][][]byte, error) {
	frames := map[uint32][][]byte{}
	for _, step := range s.steps {
		if step.update != nil {
			if _, err := control.Write(ctx, &p4v1.WriteRequest{Updates: []*p4v1.Update{step.update}}); err != nil {
				return nil, fmt.Errorf("line %d: %w %v", step.line, err, status.Convert(err).Details())
			}
			continue
		}
		out, err := ports.Exchange([]dataplane.Packet{step.packet})
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", step.line, err)
		}
		for _, p := range out {
			frames[p.Port] = append(frames[p.Port], p.Data)
		}
	}
	return frames, nil
}

func (s *script) check(frames map[uint32][][]byte) error {
	for _, port := range slices.Sorted(maps.Keys(s.expected)) {
		got := frames[port]
		for i, want := range s.expected[port] {
			if i >= len(got) {
				return fmt.Errorf("line %d: %w: got nothing, want %s", want.line, ErrWrongPacket, want.pattern)
			}
			if !want.matches(got[i]) {
				return fmt.Errorf("line %d: %w: got %x, want %s", want.line, ErrWrongPacket, got[i], want.pattern)
			}
		}
	}
	for _, port := range slices.Sorted(maps.Keys(frames)) {
		if extra := frames[port][len(s.expected[port]):]; len(extra) > 0 {
			return fmt.Errorf("%w: port %d also sent %x", ErrWrongPacket, port, extra[0])
		}
	}
	return nil
}
