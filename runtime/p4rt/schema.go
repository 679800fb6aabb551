package p4rt

import (
	"context"
	"fmt"
	"strings"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/runtime/device"
)

// schema is wiresum's part of a P4Info, found by name, so that it can
// sit anywhere in a larger program.
type schema struct {
	info      *p4configv1.P4Info
	signature bundle.Signature
	prefix    string
	byName    map[string]*table
	byID      map[uint32]*table

	live, headers                *table // of all firmware
	classes, earlier, exemptions *table // of a classifier
	forwarding                   *table // of that, unless it is inside the user's own program
	clock, ports, limits         *table // of a window policy
}

func newSchema(info *p4configv1.P4Info) (*schema, error) {
	s := &schema{info: info, byName: map[string]*table{}, byID: map[uint32]*table{}}
	if s.signature, s.prefix = p4text.FindFirmware(info); s.signature == "" {
		return nil, device.ErrForeignProgram
	}
	actions := map[uint32]*p4configv1.Action{}
	for _, action := range info.GetActions() {
		actions[action.GetPreamble().GetId()] = action
	}
	for _, described := range info.GetTables() {
		t := &table{info: described}
		if refs := described.GetActionRefs(); len(refs) > 0 {
			t.action = actions[refs[0].GetId()]
		}
		s.byName[t.name()], s.byID[t.id()] = t, t
		if strings.HasSuffix(t.name(), ".wiresum_forwarding") && t.has(1, 1) {
			s.forwarding = t
		}
	}
	type shape struct {
		table            **table
		name             string
		keys, parameters int
	}
	wanted := []shape{{&s.live, "live", 0, 2}, {&s.headers, "bank_headers", 1, 1}}
	if s.signature.Drives(bundle.Classifier) {
		wanted[0].parameters = 6
		wanted = append(wanted, shape{&s.classes, "classes", 2, 7}, shape{&s.earlier, "earlier_rules", 2, 7},
			shape{&s.exemptions, "exemptions", keyWords + 1, 1})
	} else if s.signature.Drives(bundle.Rwnd) {
		wanted = append(wanted, shape{&s.clock, "clock", 0, 1}, shape{&s.ports, "ports", 1, 6}, shape{&s.limits, "limits", 1, 1})
	}
	for _, want := range wanted {
		if *want.table = s.byName[s.prefix+want.name]; !(*want.table).has(want.keys, want.parameters) {
			return nil, fmt.Errorf("the program's table %s%s is missing or was changed", s.prefix, want.name)
		}
	}
	return s, nil
}

func (s *schema) counter(name string) (uint32, error) {
	for _, counter := range s.info.GetCounters() {
		if counter.GetPreamble().GetName() == s.prefix+name {
			return counter.GetPreamble().GetId(), nil
		}
	}
	return 0, fmt.Errorf("the program has no counter %s%s", s.prefix, name)
}

func (s *schema) digest() (uint32, error) {
	if s.classes == nil {
		return 0, device.ErrNoVerdicts
	}
	for _, digest := range s.info.GetDigests() {
		if digest.GetPreamble().GetName() == "wiresum_verdict_t" {
			return digest.GetPreamble().GetId(), nil
		}
	}
	return 0, fmt.Errorf("the program has no digest wiresum_verdict_t")
}

// packetOutMetadata is a zero for each field of the program's packet-out header,
// without which the specification has a server drop the packet.
func (s *schema) packetOutMetadata() (metadata []*p4v1.PacketMetadata) {
	for _, header := range s.info.GetControllerPacketMetadata() {
		if header.GetPreamble().GetName() == "packet_out" {
			for _, field := range header.GetMetadata() {
				metadata = append(metadata, &p4v1.PacketMetadata{MetadataId: field.GetId(), Value: canonical(0)})
			}
		}
	}
	return metadata
}

func (c *Client) pipeline(ctx context.Context, parts p4v1.GetForwardingPipelineConfigRequest_ResponseType) (*p4v1.ForwardingPipelineConfig, error) {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	response, err := c.rpc.GetForwardingPipelineConfig(ctx, &p4v1.GetForwardingPipelineConfigRequest{DeviceId: c.options.DeviceID, ResponseType: parts})
	switch code := status.Code(err); {
	case code == codes.FailedPrecondition || code == codes.NotFound || err == nil && proto.Size(response.GetConfig()) == 0:
		// BMv2 answers the same for a device id that it does not have.
		return nil, fmt.Errorf("%w, or its device id is not %d", device.ErrNoProgram, c.options.DeviceID)
	case err != nil:
		return nil, c.explain("reading the program", err)
	}
	return response.GetConfig(), nil
}

// fetchSchema asks the device, which may have been given another program since the last time.
func (c *Client) fetchSchema(ctx context.Context) (*schema, error) {
	config, err := c.pipeline(ctx, p4v1.GetForwardingPipelineConfigRequest_P4INFO_AND_COOKIE)
	if err != nil {
		return nil, err
	}
	s, err := newSchema(config.GetP4Info())
	if err == nil {
		c.known.Store(s)
	}
	return s, err
}

func (c *Client) schema(ctx context.Context) (*schema, error) {
	if s := c.known.Load(); s != nil {
		return s, nil
	}
	return c.fetchSchema(ctx)
}
