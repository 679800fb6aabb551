// Package probe asks a device what it makes of packets.
package probe

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// Prober runs records through one bank of a device, and gives the answers in
// the reference's terms.
type Prober struct {
	device  device.Device
	session device.Session
	state   *device.State
	bundle  *bundle.Bundle
	run     device.ProbeRun
}

// New returns a prober for the bundle's model, which the device holds as at.
func New(d device.Device, session device.Session, state *device.State, b *bundle.Bundle, at device.Live) *Prober {
	p := &Prober{d, session, state, b, device.ProbeRun{Model: at, Accumulators: b.Program.StateLanes()}}
	p.Reset()
	return p
}

// Reset begins a run, which meets an empty flow table.
func (p *Prober) Reset() { p.run.ID = rand.Uint32N(1<<32-1) + 1 }

// Slot is the device's slot function.
func (p *Prober) Slot(key traffic.Key) uint32 { return p.device.Slot(key, p.bundle.Frame.Slots) }

// Trace returns what the device makes of each record. Packets are the records
// decoded. Trace decodes them again as they are sent and within the device's
// limits, so that the reference passes over what the device cannot read.
func (p *Prober) Trace(ctx context.Context, records []traffic.Record, packets []traffic.Packet) ([]ref.Result, error) {
	results := make([]ref.Result, len(records))
	var probes []device.Probe
	var origins []int
	for i := range records {
		if data := frame.Ethernet(&records[i], &packets[i]); data != nil {
			probes, origins = append(probes, device.Probe{Time: records[i].Time, Frame: data}), append(origins, i)
		} else {
			results[i].Skip = packets[i].Skip
		}
	}
	answers, err := p.session.Probe(ctx, p.run, probes)
	if err != nil {
		return nil, err
	}
	for n, answer := range answers {
		i := origins[n]
		if answer.CutOff || answer.Skip == traffic.NotSkipped && answer.Version != p.run.Model.Version {
			return nil, fmt.Errorf("bank %d no longer holds version %d", p.run.Model.Bank, p.run.Model.Version)
		}
		byParser := answer.Skip != traffic.NotSkipped && answer.Skip != traffic.Collision && answer.Skip != traffic.NoModel
		if p.state.Hosted && byParser {
			packets[i].Skip = answer.Skip // what to parse is the user's choice
		}
		if p.state.Blind {
			packets[i].Head = traffic.Head{}
		}
		results[i] = ref.Result{
			Skip: answer.Skip, Packets: answer.Packets, Midstream: answer.Midstream,
			Verdict: p.verdict(answer.Class), Settled: answer.Settled, Accumulators: answer.Accumulators,
		}
	}
	return results, nil
}

// verdict numbers a class as the model does. One that the model lacks gets a
// number that matches none of its own.
func (p *Prober) verdict(id device.ClassID) model.Verdict {
	if id == 0 {
		return model.Unknown
	}
	if class := slices.Index(p.bundle.Model.Classes, p.state.ClassName(id)); class >= 0 {
		return model.VerdictFor(class)
	}
	return model.MaxClasses + 1
}
