package xdpdevice

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/xdp/internal/bpfcode"
	"github.com/wiresum/wiresum/targets/xdp/internal/xdpabi"
	"github.com/wiresum/wiresum/traffic"
)

// State implements device.Device.
func (d *Device) State(ctx context.Context) (state *device.State, err error) {
	err = d.with(ctx, func(f *firmware) error {
		state = f.control.state()
		switch state.Signature = f.about.Signature; {
		case state.Signature.Drives(bundle.Classifier):
			state.Classes, err = f.classes()
			f.control.readRules(&state.Rules)
			f.control.readRoutes(state)
		case state.Signature.Drives(bundle.Rwnd):
			state.Ports, err = d.controlledPorts(f)
		}
		return err
	})
	return state, err
}

func (c control) state() *device.State {
	live := c.get(xdpabi.ControlLive)
	state := &device.State{
		Live: device.Live{Bank: device.Bank(live >> xdpabi.UpperBit & 1), Version: uint32(live)},
		Rules: device.Rules{RuleBank: device.Bank(live >> xdpabi.RuleBankBit & 1), Policy: device.Policy{
			Settle:         uint16(live >> xdpabi.SettleBit),
			ActOnMidstream: live>>xdpabi.MidstreamBit&1 != 0, Observe: live>>xdpabi.ObserveBit&1 != 0,
		}},
		Forwarding: map[uint32]uint32{},
	}
	for bank := range state.Headers {
		header, word := &state.Headers[bank], c.get(xdpabi.ControlHeaders.At(bank))
		if header.Version, header.Sealed = uint32(word), word>>xdpabi.UpperBit != 0; header.Sealed {
			copy(header.Hash[:], c.hash(device.Bank(bank)))
		}
	}
	return state
}

func (c control) readRoutes(state *device.State) {
	for port := range xdpabi.Ports {
		if route := c.get(xdpabi.ControlRoutes.At(port)); route&xdpabi.RouteSet != 0 {
			state.Forwarding[uint32(port)] = uint32(route &^ xdpabi.RouteSet)
		}
	}
}

func (f *firmware) classes() (classes []device.Class, err error) {
	names, err := f.open(xdpabi.ClassNamesMap)
	if err != nil {
		return nil, err
	}
	var id uint32
	var name []byte
	entries := names.Iterate()
	for entries.Next(&id, &name) {
		classes = append(classes, device.Class{ID: device.ClassID(id), Name: string(bytes.TrimRight(name, "\x00"))})
	}
	slices.SortFunc(classes, func(a, b device.Class) int { return cmp.Compare(a.ID, b.ID) })
	return classes, entries.Err()
}

func objectName(b *bundle.Bundle) string { return xdpabi.Stem(b.Kind) + ".o" }

func objectOf(b *bundle.Bundle) ([]byte, error) {
	if b.Target != bundle.XDP || b.Files[objectName(b)] == nil {
		return nil, fmt.Errorf("a bundle for %s has nothing to load on an interface; compile with --target %s",
			b.Target, bundle.XDP)
	}
	return b.Files[objectName(b)], nil
}

// Runs implements device.Device.
func (d *Device) Runs(ctx context.Context, b *bundle.Bundle) (same bool, err error) {
	object, err := objectOf(b)
	if err != nil {
		return false, err
	}
	err = d.with(ctx, func(f *firmware) error {
		same = f.control.runs(object)
		return nil
	})
	return same, err
}

// ReadBank implements device.Device. Only ranges and nodes can be absent: other
// rows that were never written are zeros.
func (d *Device) ReadBank(ctx context.Context, program *ir.Program, bank device.Bank) (ir.Contents, error) {
	contents := ir.Contents{}
	return contents, d.eachTable(ctx, program, bank, func(t xdpabi.Table, memory []byte) {
		contents[t.Name] = t.Read(memory)
	})
}

func (d *Device) eachTable(ctx context.Context, program *ir.Program, bank device.Bank,
	visit func(t xdpabi.Table, bank []byte)) error {
	return d.with(ctx, func(f *firmware) error {
		memory, err := f.bank(bank)
		if err != nil {
			return err
		}
		for _, shape := range program.Tables {
			t, err := f.about.Table(shape)
			if err != nil {
				return err
			}
			visit(t, memory)
		}
		return nil
	})
}

// Counters implements device.Device. Digests counts what there was to
// send, whether or not anyone was watching.
func (d *Device) Counters(ctx context.Context) (counters *device.Counters, err error) {
	err = d.with(ctx, func(f *firmware) error {
		counters, err = f.counters()
		return err
	})
	return counters, err
}

func (f *firmware) counters() (*device.Counters, error) {
	c := &device.Counters{Classes: map[device.ClassID]device.ClassCounters{}, Skipped: map[traffic.Skip]uint64{}}
	if !f.about.Signature.Drives(bundle.Classifier) {
		return c, nil
	}
	m, err := f.open(xdpabi.CountersMap)
	if err != nil {
		return nil, err
	}
	var cpus [][]byte
	if err := m.Lookup(uint32(0), &cpus); err != nil {
		return nil, err
	}
	sum := func(field bpfcode.Field) (total uint64) {
		for _, cpu := range cpus {
			total += field.Get(cpu)
		}
		return total
	}
	for event := range frame.Event(len(frame.Events)) {
		*c.Event(event) = sum(xdpabi.Count(event))
	}
	for reason := range frame.SkipCounters {
		if packets := sum(xdpabi.CountSkipped.At(reason)); packets > 0 {
			c.Skipped[traffic.Skip(reason)] = packets
		}
	}
	for id := range frame.Classes {
		if packets := sum(xdpabi.CountPackets.At(id)); packets > 0 {
			class := device.ClassCounters{
				Packets: packets, Bytes: sum(xdpabi.CountBytes.At(id)), Verdicts: sum(xdpabi.CountVerdicts.At(id)),
			}
			for action, counters := range xdpabi.CountActions {
				*class.Action(action, false) = sum(counters.At(id))
				*class.Action(action, true) = sum(counters.At(frame.Classes + id))
			}
			c.Classes[device.ClassID(id)] = class
		}
	}
	return c, nil
}
