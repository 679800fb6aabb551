package p4rt

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/targets"
)

// pipelineOf returns a bundle's firmware, with its hash as the cookie.
func pipelineOf(b *bundle.Bundle) (*p4v1.ForwardingPipelineConfig, error) {
	target, err := targets.Find(b.Target, targets.Tools{})
	if err != nil {
		return nil, err
	}
	program, binaryInfo := b.Files[target.Describe().Image], b.Files[p4text.BinaryFile]
	if program == nil || binaryInfo == nil {
		return nil, fmt.Errorf("a bundle for %s has nothing to load over P4Runtime; compile with --target %s or %s", b.Target, bundle.BMv2, bundle.NP5)
	}
	info := &p4configv1.P4Info{}
	if err := proto.Unmarshal(binaryInfo, info); err != nil {
		return nil, fmt.Errorf("%s: %w", p4text.BinaryFile, err)
	}
	sum := sha256.Sum256(slices.Concat(program, binaryInfo))
	cookie := &p4v1.ForwardingPipelineConfig_Cookie{Cookie: binary.BigEndian.Uint64(sum[:])}
	return &p4v1.ForwardingPipelineConfig{P4Info: info, P4DeviceConfig: program, Cookie: cookie}, nil
}

// Runs implements device.Device.
func (c *Client) Runs(ctx context.Context, b *bundle.Bundle) (bool, error) {
	wanted, err := pipelineOf(b)
	if err != nil {
		return false, err
	}
	// Asked for its cookie alone, a program that has none looks like no program.
	running, err := c.pipeline(ctx, p4v1.GetForwardingPipelineConfigRequest_P4INFO_AND_COOKIE)
	return proto.Equal(running.GetCookie(), wanted.GetCookie()), err
}

func (s *session) Install(ctx context.Context, b *bundle.Bundle) error {
	config, err := pipelineOf(b)
	if err != nil {
		return err
	}
	return s.push(ctx, config)
}

func (s *session) push(ctx context.Context, config *p4v1.ForwardingPipelineConfig) error {
	tables, err := newSchema(config.GetP4Info())
	if err != nil {
		return err
	}
	if err := s.commit(ctx, config); err != nil {
		return err
	}
	s.client.known.Store(tables)
	s.hasHeader = [2]bool{}
	return nil
}

func (s *session) commit(ctx context.Context, config *p4v1.ForwardingPipelineConfig) error {
	if err := s.held(); err != nil {
		return err
	}
	c := s.client
	if s.besideController && !c.options.TakePrimary {
		return fmt.Errorf("%w, and loading a program would empty its tables; --take-primary allows it",
			ErrOtherController)
	}
	set := func(action p4v1.SetForwardingPipelineConfigRequest_Action, config *p4v1.ForwardingPipelineConfig) error {
		ctx, cancel := c.deadline(ctx)
		defer cancel()
		_, err := c.rpc.SetForwardingPipelineConfig(ctx, &p4v1.SetForwardingPipelineConfigRequest{
			DeviceId: c.options.DeviceID, Role: s.primary.role, ElectionId: s.primary.election,
			Action: action, Config: config,
		})
		return err
	}
	err := set(p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_COMMIT, config)
	// BMv2 takes no program while one that was saved awaits its commit, and cannot drop that one.
	if status.Code(err) == codes.Unknown && set(p4v1.SetForwardingPipelineConfigRequest_COMMIT, nil) == nil {
		err = set(p4v1.SetForwardingPipelineConfigRequest_VERIFY_AND_COMMIT, config)
	}
	if err != nil {
		// BMv2 lets a wrong device id through arbitration, and fails only here.
		return c.explain(fmt.Sprintf("loading the program onto device id %d", c.options.DeviceID), err)
	}
	return nil
}
