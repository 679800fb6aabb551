package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/compiler/ref"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/runtime/probe"
	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

// ErrCheckFailed means that a device did not hold or compute what was written to it.
var ErrCheckFailed = errors.New("the new bank failed its check")

// stage fills the idle bank and proves it, and changes nothing that a packet
// of the live model reads. It returns the number of rows written. The order of
// the steps is what makes an update safe; docs/updates.md says why.
func (p *plan) stage(ctx context.Context, d device.Device, session device.Session, state *device.State) (int, error) {
	program, bank := p.bundle.Program, p.target.Bank
	// From here on, a flow that began on the old contents discards its lookups.
	if err := session.WriteHeader(ctx, bank, p.header(false)); err != nil {
		return 0, err
	}
	if err := session.AddClasses(ctx, p.newClasses); err != nil {
		return 0, err
	}
	state.Classes = slices.Concat(state.Classes, p.newClasses)
	held, err := d.ReadBank(ctx, program, bank)
	if err != nil {
		return 0, err
	}
	changes := p.changes(held)
	if len(changes) > 0 {
		if err := session.WriteBank(ctx, program, bank, changes); err != nil {
			return 0, err
		}
		if err := p.readBack(ctx, d, changes); err != nil {
			return 0, err
		}
	}
	if err := session.WriteHeader(ctx, bank, p.header(true)); err != nil {
		return 0, err
	}
	state.Headers[bank] = p.header(true)
	if p.bundle.Kind != bundle.Classifier {
		return len(changes), nil // only a classifier answers probes
	}
	return len(changes), p.probe(ctx, probe.New(d, session, state, p.bundle, p.target))
}

// readBack checks the rows that were written. The others were right when they
// were read, under the same lock.
func (p *plan) readBack(ctx context.Context, d device.Device, changes []device.Change) (err error) {
	var held ir.Contents
	if reader, ok := d.(device.RowReader); ok {
		held, err = reader.ReadRows(ctx, p.bundle.Program, p.target.Bank, changes)
	} else {
		held, err = d.ReadBank(ctx, p.bundle.Program, p.target.Bank)
	}
	if err != nil {
		return err
	}
	var wrong []device.Change
	for _, change := range changes {
		if change.Old = held[change.Table][change.Row]; !slices.Equal(change.Old, change.New) {
			wrong = append(wrong, change)
		}
	}
	if len(wrong) > 0 {
		return fmt.Errorf("%w: %d rows read back wrong, the first in table %s: row %d is %v, not %v",
			ErrCheckFailed, len(wrong), wrong[0].Table, wrong[0].Row, wrong[0].Old, wrong[0].New)
	}
	return nil
}

// knownPackets show that the rows, which were read back, are also used rightly.
var knownPackets = synth.Traffic(1, 8, 32)

func (p *plan) probe(ctx context.Context, prober *probe.Prober) error {
	packets := make([]traffic.Packet, len(knownPackets))
	for i, record := range knownPackets {
		packets[i].Decode(record.Link, record.Data, record.WireLength)
	}
	results, err := prober.Trace(ctx, knownPackets, packets)
	if err != nil {
		return err
	}
	b := p.bundle
	reference, classified := ref.NewTable(ref.NewMachine(b.Program, b.Contents), prober.Slot, b.Frame.Idle()), false
	for i, got := range results {
		want := reference.Process(knownPackets[i].Time, &packets[i])
		if difference := ref.Compare(want, got, b.Model.Classes); difference != nil {
			return fmt.Errorf("%w: probe %d: %s", ErrCheckFailed, i+1, difference)
		}
		classified = classified || got.Skip == traffic.NotSkipped
	}
	if !classified {
		return fmt.Errorf("%w: the program classified none of the probes", ErrCheckFailed)
	}
	return nil
}
