package p4rt

import (
	"context"
	"math/rand/v2"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// Flows implements device.Session. A flow's ways fill in order and never empty
// again, so only those after a full one are asked for.
func (s *session) Flows(ctx context.Context) (flows []device.Flow, err error) {
	tables, err := s.classifier(ctx)
	if err != nil {
		return nil, err
	}
	run, probes := tables.slotRun(frame.Read), make([]device.Probe, tables.signature.Number("slots")/traffic.Ways)
	for i := range probes {
		probes[i].Slot = uint32(i * traffic.Ways)
	}
	for range traffic.Ways {
		answers, err := s.Probe(ctx, run, probes)
		if err != nil {
			return nil, err
		}
		probes = probes[:0]
		for _, answer := range answers {
			if answer.Packets > 0 {
				flows, probes = append(flows, answer.Flow), append(probes, device.Probe{Slot: answer.Slot + 1})
			}
		}
	}
	return flows, nil
}

// Forget implements device.Session.
func (s *session) Forget(ctx context.Context, flows []device.Flow) error {
	tables, err := s.classifier(ctx)
	if err != nil {
		return err
	}
	probes := make([]device.Probe, len(flows))
	for i, flow := range flows {
		probes[i] = device.Probe{Slot: flow.Slot, Class: flow.Class}
	}
	_, err = s.Probe(ctx, tables.slotRun(frame.Forget), probes)
	return err
}

func (s *session) classifier(ctx context.Context) (*schema, error) {
	tables, err := s.client.fetchSchema(ctx)
	if err == nil && tables.classes == nil {
		return nil, device.ErrNoVerdicts
	}
	return tables, err
}

func (s *schema) slotRun(command frame.Command) device.ProbeRun {
	return device.ProbeRun{ID: rand.Uint32(), Accumulators: s.signature.Number("accumulators"), Command: command}
}
