package p4rt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"

	"github.com/wiresum/wiresum/compiler/ir"
	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
)

// writer implements device.Writer as batches of updates. P4Runtime may reorder
// a batch, so what must happen in order goes in separate ones.
type writer struct {
	client *Client
	send   func(ctx context.Context, s *schema, updates []*p4v1.Update) error
	// hasHeader is whether each bank's header is known to exist, which decides
	// between inserting and modifying it.
	hasHeader [2]bool
}

func (w *writer) write(ctx context.Context, build func(*schema) []*p4v1.Update) error {
	s, err := w.client.schema(ctx)
	if err != nil {
		return err
	}
	return w.sendAny(ctx, s, build(s))
}

func (w *writer) sendAny(ctx context.Context, s *schema, batches ...[]*p4v1.Update) error {
	for _, updates := range batches {
		if len(updates) > 0 {
			if err := w.send(ctx, s, updates); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) WriteHeader(ctx context.Context, bank device.Bank, header device.Header) error {
	s, err := w.client.schema(ctx)
	if err != nil {
		return err
	}
	kind := p4v1.Update_MODIFY
	if !w.hasHeader[bank] {
		present, err := w.client.read(ctx, "the banks' headers", tableEntity(s.headers.entry()))
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(present, func(e *p4v1.Entity) bool { return s.headers.key(e.GetTableEntry(), 0) == uint64(bank) }) {
			kind = p4v1.Update_INSERT
		}
	}
	entry := s.headers.with(s.headers.entry(uint64(bank)), uint64(header.Version))
	if header.Sealed {
		entry.Metadata = header.Hash[:]
	}
	err = w.send(ctx, s, []*p4v1.Update{tableUpdate(kind, entry)})
	w.hasHeader[bank] = err == nil
	return err
}

func (w *writer) WriteLive(ctx context.Context, live device.Live, rules device.Rules) error {
	return w.write(ctx, func(s *schema) []*p4v1.Update {
		p, parameters := rules.Policy, []uint64{uint64(live.Bank), uint64(live.Version)}
		if s.classes != nil {
			parameters = append(parameters, uint64(rules.RuleBank),
				uint64(p.Settle), flag(p.ActOnMidstream), flag(p.Observe))
		}
		return []*p4v1.Update{tableUpdate(p4v1.Update_MODIFY, s.live.with(s.live.defaultEntry(), parameters...))}
	})
}

func (w *writer) WriteBank(ctx context.Context, program *ir.Program, bank device.Bank, changes []device.Change) error {
	s, err := w.client.schema(ctx)
	if err != nil {
		return err
	}
	tables := map[string]*modelTable{}
	for _, shape := range program.Tables {
		if tables[shape.Name], err = s.modelTable(shape); err != nil {
			return err
		}
	}
	var deletions, writes []*p4v1.Update
	for _, change := range changes {
		t, kind := tables[change.Table], p4v1.Update_MODIFY
		if change.Old == nil {
			kind = p4v1.Update_INSERT
		} else if change.New == nil || t.shape.Kind == ir.Ranges { // a range is a key, and cannot be modified
			old := t.encode(bank, change.Row, change.Old)
			old.Action, kind = nil, p4v1.Update_INSERT
			deletions = append(deletions, tableUpdate(p4v1.Update_DELETE, old))
		}
		if change.New != nil {
			writes = append(writes, tableUpdate(kind, t.encode(bank, change.Row, change.New)))
		}
	}
	return w.sendAny(ctx, s, deletions, writes)
}

// CheckConfig implements device.ConfigChecker.
func (c *Client) CheckConfig(ctx context.Context, config device.Config) error {
	for name := range config.Ports {
		if _, err := portNumber(name); err != nil {
			return err
		}
	}
	s, err := c.schema(ctx)
	if errors.Is(err, device.ErrNoProgram) || errors.Is(err, device.ErrForeignProgram) || err == nil && s.classes == nil {
		return nil // the firmware that is to come says how many ports there are
	} else if err != nil {
		return err
	}
	named := []uint32{0}
	for from, to := range config.Forwarding {
		named = append(named, from, to)
	}
	for _, action := range config.Treatments {
		named = append(named, action.Port)
	}
	if s.forwarding != nil && slices.Contains(named, frame.CPUPort) { // a user's program may have another
		return fmt.Errorf("the config has port %d, which is the device's CPU port", frame.CPUPort)
	}
	highest := slices.Max(named)
	const portParameter = 3
	if ports := uint64(1) << min(32, s.classes.action.GetParams()[portParameter].GetBitwidth()); uint64(highest) >= ports {
		return fmt.Errorf("the config has port %d, and the device's end at %d", highest, ports-1)
	}
	return nil
}

func (w *writer) WritePorts(ctx context.Context, from *device.State, config device.Config) error {
	if from.Hosted && len(config.Forwarding) > 0 {
		return errors.New("the classifier is inside a program of your own, which does its own forwarding")
	}
	s, err := w.client.schema(ctx)
	if err != nil {
		return err
	} else if s.ports != nil {
		return w.sendAny(ctx, s, s.portUpdates(from.Ports, config.Ports))
	}
	return w.sendAny(ctx, s, s.forwardingUpdates(from.Forwarding, config.Forwarding))
}

func (s *schema) forwardingUpdates(from, to map[uint32]uint32) (updates []*p4v1.Update) {
	t := s.forwarding
	for _, port := range slices.Sorted(maps.Keys(from)) {
		if _, kept := to[port]; !kept {
			updates = append(updates, tableUpdate(p4v1.Update_DELETE, t.entry(uint64(port))))
		}
	}
	for _, port := range slices.Sorted(maps.Keys(to)) {
		entry := t.with(t.entry(uint64(port)), uint64(to[port]))
		if old, present := from[port]; !present {
			updates = append(updates, tableUpdate(p4v1.Update_INSERT, entry))
		} else if old != to[port] {
			updates = append(updates, tableUpdate(p4v1.Update_MODIFY, entry))
		}
	}
	return updates
}
