package p4rt

import (
	"context"
	"math/rand/v2"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// Flows implements device.Session. A flow's ways fill in order and never empty
// again, so only those after a full one are asked for.
func (s *session) Flows(ctx context.Context) (flows []device.Flow, err error) {
	run, signature, err := s.slotRun(ctx, frame.Read)
	if err != nil {
		return nil, err
	}
	probes := make([]device.Probe, signature.Number("slots")/traffic.Ways)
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
	run, _, err := s.slotRun(ctx, frame.Forget)
	if err != nil {
		return err
	}
	probes := make([]device.Probe, len(flows))
	for i, flow := range flows {
		probes[i] = device.Probe{Slot: flow.Slot, Class: flow.Class}
	}
	_, err = s.Probe(ctx, run, probes)
	return err
}

func (s *session) slotRun(ctx context.Context, command frame.Command) (device.ProbeRun, bundle.Signature, error) {
	tables, err := s.client.fetchSchema(ctx)
	if err != nil {
		return device.ProbeRun{}, "", err
	} else if tables.classes == nil {
		return device.ProbeRun{}, "", device.ErrNoVerdicts
	}
	accumulators := tables.signature.Number("accumulators")
	return device.ProbeRun{ID: rand.Uint32(), Accumulators: accumulators, Command: command}, tables.signature, nil
}
