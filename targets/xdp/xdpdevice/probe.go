package xdpdevice

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// prober runs the probe program with BPF_PROG_TEST_RUN. The session's lock
// keeps others out of the probes' slots, so a slot is its probe's answer.
type prober struct {
	program        *ebpf.Program
	flows          *ebpf.Map
	accumulators   []xdpabi.Lane
	header, bucket []byte
}

func (s *session) Probe(ctx context.Context, run device.ProbeRun, probes []device.Probe) ([]device.Answer, error) {
	answers := make([]device.Answer, len(probes))
	return answers, s.with(ctx, func(f *firmware) (err error) {
		p := prober{accumulators: f.about.Accumulators, header: make([]byte, xdpabi.Probe.Size())}
		if p.flows, err = f.open(xdpabi.FlowsMap); err != nil {
			return err
		}
		if p.program, err = f.objects.Program(xdpabi.ProbeProgram); err != nil {
			return explainForeign(err)
		}
		defer p.program.Close()
		p.bucket = make([]byte, p.flows.ValueSize())
		xdpabi.ProbeRun.Put(p.header, uint64(run.ID))
		xdpabi.ProbeLive.Put(p.header, encodeLive(run.Model))
		xdpabi.ProbeCommand.Put(p.header, uint64(run.Command))
		for i, probe := range probes {
			if answers[i], err = p.ask(probe); err != nil {
				return fmt.Errorf("probe %d: %w", i+1, err)
			}
		}
		return nil
	})
}

func (p *prober) ask(probe device.Probe) (device.Answer, error) {
	xdpabi.ProbeNow.Put(p.header, uint64(probe.Time.Truncate(time.Microsecond)))
	xdpabi.ProbeSlot.Put(p.header, uint64(probe.Slot))
	xdpabi.ProbeClass.Put(p.header, uint64(probe.Class))
	data := slices.Concat(p.header, probe.Frame[:min(len(probe.Frame), frame.MaxHeaders)])
	if _, err := p.program.Run(&ebpf.RunOptions{Data: data, DataOut: data}); err != nil {
		return device.Answer{}, err
	}
	if skip := traffic.Skip(xdpabi.ProbeSkip.Get(data)); skip != traffic.NotSkipped {
		return device.Answer{Skip: skip}, nil
	}
	index := uint32(xdpabi.ProbeSlot.Get(data))
	if err := p.flows.Lookup(index/traffic.Ways, p.bucket); err != nil {
		return device.Answer{}, err
	}
	slot := xdpabi.SlotIn(p.bucket, index)
	answer := device.Answer{
		Flow: device.Flow{Verdict: verdictIn(slot)}, Accumulators: make([]uint32, len(p.accumulators)),
	}
	for i, lane := range p.accumulators {
		answer.Accumulators[i] = lane.Of(slot)
	}
	return answer, nil
}

func verdictIn(slot []byte) device.Verdict {
	return device.ReadVerdict(func(name string) uint64 { return xdpabi.InFlow(name).Get(slot) })
}

// Flows implements device.Session.
func (s *session) Flows(ctx context.Context) (flows []device.Flow, err error) {
	err = s.with(ctx, func(f *firmware) error {
		if !f.about.Signature.Drives(bundle.Classifier) {
			return device.ErrNoVerdicts
		}
		table, err := f.open(xdpabi.FlowsMap)
		if err != nil {
			return err
		}
		bucket := make([]byte, table.ValueSize())
		for index := range table.MaxEntries() / 2 * traffic.Ways {
			if index%traffic.Ways == 0 {
				if err := table.LookupWithFlags(index/traffic.Ways, bucket, ebpf.LookupLock); err != nil {
					return err
				}
			}
			if slot := xdpabi.SlotIn(bucket, index); xdpabi.InFlow("packets").Get(slot) > 0 {
				flows = append(flows, device.Flow{
					Slot: index, Key: bpfcode.ReadKey(slot), Fins: uint8(xdpabi.InFlow("fins").Get(slot)),
					Verdict: verdictIn(slot),
					Quiet:   sinceBoot() - time.Duration(xdpabi.InFlow("last_seen").Get(slot)),
				})
			}
		}
		return nil
	})
	return flows, err
}

// Forget implements device.Session.
func (s *session) Forget(ctx context.Context, flows []device.Flow) error {
	probes := make([]device.Probe, len(flows))
	for i, flow := range flows {
		probes[i] = device.Probe{Slot: flow.Slot, Class: flow.Class}
	}
	_, err := s.Probe(ctx, device.ProbeRun{Command: frame.Forget}, probes)
	return err
}
