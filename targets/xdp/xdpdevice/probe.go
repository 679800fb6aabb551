package xdpdevice

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cilium/ebpf"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// prober runs the probe program with BPF_PROG_TEST_RUN. The session's lock
// keeps others out of the probes' slots, so a slot is its probe's answer.
type prober struct {
	program      *ebpf.Program
	flows        *ebpf.Map
	accumulators []xdpabi.Lane
	header, slot []byte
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
		p.slot = make([]byte, p.flows.ValueSize())
		xdpabi.ProbeRun.Put(p.header, uint64(run.ID))
		xdpabi.ProbeLive.Put(p.header, encodeLive(run.Model))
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
	data := slices.Concat(p.header, probe.Frame[:min(len(probe.Frame), frame.MaxHeaders)])
	if _, err := p.program.Run(&ebpf.RunOptions{Data: data, DataOut: data}); err != nil {
		return device.Answer{}, err
	}
	if skip := traffic.Skip(xdpabi.ProbeSkip.Get(data)); skip != traffic.NotSkipped {
		return device.Answer{Skip: skip}, nil
	}
	if err := p.flows.Lookup(uint32(xdpabi.ProbeSlot.Get(data)), p.slot); err != nil {
		return device.Answer{}, err
	}
	verdict := device.ReadVerdict(func(name string) uint64 { return xdpabi.InFlow(name).Get(p.slot) })
	answer := device.Answer{Verdict: verdict, Accumulators: make([]uint32, len(p.accumulators))}
	for i, lane := range p.accumulators {
		answer.Accumulators[i] = lane.Of(p.slot)
	}
	return answer, nil
}
