package p4rt

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/firmware/p4text"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

func (c *Client) read(ctx context.Context, what string, wanted ...*p4v1.Entity) (entities []*p4v1.Entity, err error) {
	var responses []*p4v1.ReadResponse
	if err := readInto(ctx, c, what, wanted, &responses); err != nil {
		return nil, err
	}
	for _, response := range responses {
		entities = append(entities, response.GetEntities()...)
	}
	return entities, nil
}

// readInto appends the answers to a Read, as messages of any type.
func readInto[Message any](ctx context.Context, c *Client, what string, wanted []*p4v1.Entity, responses *[]*Message) error {
	ctx, cancel := c.deadline(ctx)
	defer cancel()
	stream, err := c.rpc.Read(ctx, &p4v1.ReadRequest{DeviceId: c.options.DeviceID, Entities: wanted})
	for err == nil {
		response := new(Message)
		if err = stream.RecvMsg(response); err == nil {
			*responses = append(*responses, response)
		}
	}
	if !errors.Is(err, io.EOF) {
		return c.explain("reading "+what, err)
	}
	return nil
}

// State implements device.Device.
func (c *Client) State(ctx context.Context) (*device.State, error) {
	s, err := c.fetchSchema(ctx)
	if err != nil {
		return nil, err
	}
	var wanted []*p4v1.Entity
	for _, t := range []*table{s.live, s.headers, s.classes, s.earlier, s.exemptions, s.forwarding, s.ports} {
		if t != nil && len(t.info.GetMatchFields()) == 0 {
			wanted = append(wanted, tableEntity(t.defaultEntry()))
		} else if t != nil {
			wanted = append(wanted, tableEntity(t.entry()))
		}
	}
	entities, err := c.read(ctx, "the state", wanted...)
	if err != nil {
		return nil, err
	}
	state := &device.State{Signature: s.signature, Forwarding: map[uint32]uint32{}, Ports: map[string]rwnd.Port{}}
	if s.classes != nil {
		state.Hosted, state.Blind = s.forwarding == nil, p4text.Blind(s.info)
	}
	for _, entity := range entities {
		s.decodeState(state, entity.GetTableEntry())
	}
	s.decodeRules(&state.Rules, entities)
	return state, nil
}

func (s *schema) decodeState(state *device.State, entry *p4v1.TableEntry) {
	t := s.byID[entry.GetTableId()]
	if t == nil || entry.GetAction() == nil {
		return
	}
	parameter := func(i int) uint64 { return t.parameter(entry, i) }
	switch t {
	case s.live:
		state.Live = device.Live{Bank: device.Bank(parameter(0) & 1), Version: uint32(parameter(1))}
		if s.classes != nil {
			state.RuleBank = device.Bank(parameter(2) & 1)
			state.Policy = device.Policy{
				Settle: uint16(parameter(3)), ActOnMidstream: parameter(4) != 0, Observe: parameter(5) != 0,
			}
		}
	case s.headers:
		header := &state.Headers[t.key(entry, 0)&1]
		header.Version = uint32(parameter(0))
		header.Sealed = copy(header.Hash[:], entry.GetMetadata()) == len(header.Hash)
	case s.ports:
		port := rwnd.Port{Medium: uint32(parameter(0)), High: uint32(parameter(1)), Doublings: uint8(parameter(2))}
		state.Ports[fmt.Sprint(t.key(entry, 0))] = port
	case s.forwarding:
		state.Forwarding[uint32(t.key(entry, 0))] = uint32(parameter(0))
	}
}

// Counters implements device.Device.
func (c *Client) Counters(ctx context.Context) (*device.Counters, error) {
	s, err := c.schema(ctx)
	if err != nil {
		return nil, err
	}
	counters := &device.Counters{Classes: map[device.ClassID]device.ClassCounters{}, Skipped: map[traffic.Skip]uint64{}}
	if s.classes == nil {
		return counters, nil
	}
	names := map[uint32]string{}
	var wanted []*p4v1.Entity
	for _, name := range append([]string{"skipped", "events", "class_packets", "class_verdicts"}, frame.Actions...) {
		id, err := s.counter(name)
		if err != nil {
			return nil, err
		}
		names[id], wanted = name, append(wanted, counterEntity(id))
	}
	entities, err := c.read(ctx, "the counters", wanted...)
	if err != nil {
		return nil, err
	}
	for _, entity := range entities {
		if entry := entity.GetCounterEntry(); entry.GetData().GetPacketCount() != 0 {
			addCount(counters, names[entry.GetCounterId()], entry.GetIndex().GetIndex(), entry.GetData())
		}
	}
	return counters, nil
}

func addCount(c *device.Counters, counter string, index int64, data *p4v1.CounterData) {
	packets, class := uint64(data.GetPacketCount()), c.Classes[device.ClassID(index)]
	switch {
	case counter == "skipped":
		c.Skipped[traffic.Skip(index)] = packets
	case counter == "events" && int(index) < len(frame.Events):
		*c.Event(frame.Event(index)) = packets
	case counter == "class_packets":
		class.Packets, class.Bytes = packets, uint64(data.GetByteCount())
		c.Classes[device.ClassID(index)] = class
	case counter == "class_verdicts":
		class.Verdicts = packets
		c.Classes[device.ClassID(index)] = class
	case slices.Contains(frame.Actions, counter):
		*class.Action(slices.Index(frame.Actions, counter), index >= frame.Classes) = packets
		c.Classes[device.ClassID(index)] = class
	}
}
