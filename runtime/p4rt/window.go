package p4rt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	p4configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/firmware/bundle"
	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/targets/window"
)

// windowDevice implements rwnd.Device.
type windowDevice struct {
	*session
	tables                             *schema
	clock, ports, limits, live, policy *table
	// held is what the device's tables hold, by key. Nobody else writes meanwhile.
	held map[*table]map[string]*p4v1.TableEntry
	windowTelemetry
}

// OpenWindows locks a device that runs the window firmware, until the result
// is closed. Given a bundle, it loads that onto an empty device, and with
// replace onto any that runs another program.
func (c *Client) OpenWindows(ctx context.Context, b *window.Bundle, replace bool) (rwnd.Device, error) {
	s, err := c.lock(ctx)
	if err != nil {
		return nil, err
	}
	d := &windowDevice{session: s, held: map[*table]map[string]*p4v1.TableEntry{}}
	if err := d.open(ctx, b, replace); err != nil {
		s.Unlock()
		return nil, err
	}
	return d, nil
}

func (d *windowDevice) open(ctx context.Context, b *window.Bundle, replace bool) error {
	running, err := d.client.pipeline(ctx, p4v1.GetForwardingPipelineConfigRequest_P4INFO_AND_COOKIE)
	switch empty := errors.Is(err, device.ErrNoProgram); {
	case err != nil && !empty:
		return err
	case d.find(running.GetP4Info()):
	case b == nil:
		return rwnd.ErrNoFirmware
	case !empty && !replace:
		return fmt.Errorf("%w but another program, which deploy --replace would replace", rwnd.ErrNoFirmware)
	default:
		config, err := pipelineOf(&bundle.Bundle{Target: b.Target, Files: b.Files})
		if err != nil {
			return err
		}
		if !d.find(config.GetP4Info()) {
			return errors.New("the bundle lacks the tables of the window firmware")
		}
		if err := d.commit(ctx, config); err != nil {
			return err
		}
	}
	for _, t := range []*table{d.ports, d.limits, d.policy} {
		if err := d.refresh(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// find reports whether a program has the firmware's tables, and notes them.
func (d *windowDevice) find(info *p4configv1.P4Info) bool {
	d.tables = &schema{info: info, prefix: "WindowIngress.", byID: map[uint32]*table{}}
	named := map[string]*table{}
	for _, described := range info.GetTables() {
		t := &table{info: described}
		for _, action := range info.GetActions() {
			if refs := described.GetActionRefs(); len(refs) > 0 && refs[0].GetId() == action.GetPreamble().GetId() {
				t.action = action
			}
		}
		named[strings.TrimPrefix(t.name(), d.tables.prefix)], d.tables.byID[t.id()] = t, t
	}
	d.clock, d.ports, d.limits, d.live, d.policy = named["clock"], named["ports"], named["limits"], named["live"], named["policy"]
	return d.clock.has(0, 1) && d.ports.has(1, 6) && d.limits.has(1, 1) && d.live.has(0, 2) && d.policy.has(2, 1) && len(info.GetDigests()) == 1
}

func (t *table) identity(entry *p4v1.TableEntry) (id string) {
	for key := range t.info.GetMatchFields() {
		id += fmt.Sprintf("%x ", trimmed(append([]byte{0}, t.match(entry, key).GetExact().GetValue()...)))
	}
	return id
}

func (d *windowDevice) refresh(ctx context.Context, t *table) error {
	entities, err := d.client.read(ctx, t.name(), tableEntity(t.entry()))
	d.held[t] = map[string]*p4v1.TableEntry{}
	for _, entity := range entities {
		d.held[t][t.identity(entity.GetTableEntry())] = entity.GetTableEntry()
	}
	return err
}

// put writes the entries that a table lacks, and with only set deletes all others.
func (d *windowDevice) put(ctx context.Context, t *table, entries []*p4v1.TableEntry, only bool) error {
	var deletions, writes []*p4v1.Update
	held, wanted := d.held[t], map[string]bool{}
	for _, entry := range entries {
		id := t.identity(entry)
		if old := held[id]; old == nil {
			writes = append(writes, tableUpdate(p4v1.Update_INSERT, entry))
		} else if !proto.Equal(old.GetAction(), entry.GetAction()) {
			writes = append(writes, tableUpdate(p4v1.Update_MODIFY, entry))
		}
		held[id], wanted[id] = entry, true
	}
	for id, entry := range held {
		if only && !wanted[id] {
			deletions = append(deletions, tableUpdate(p4v1.Update_DELETE, &p4v1.TableEntry{TableId: t.id(), Match: entry.GetMatch()}))
			delete(held, id)
		}
	}
	return d.sendAny(ctx, d.tables, deletions, writes)
}

func (d *windowDevice) setDefault(ctx context.Context, t *table, parameters ...uint64) error {
	return d.sendWrites(ctx, d.tables, []*p4v1.Update{tableUpdate(p4v1.Update_MODIFY, t.with(t.defaultEntry(), parameters...))})
}

func (d *windowDevice) Name() string { return d.client.Name() }

func (d *windowDevice) Close() error {
	d.Unlock()
	return nil
}

func (d *windowDevice) PortNumber(name string) (uint32, error) {
	port, err := strconv.ParseUint(name, 10, 9)
	if err != nil {
		return 0, fmt.Errorf("the port %q is no number from 0 to 511", name)
	}
	return uint32(port), nil
}

func (d *windowDevice) Live(ctx context.Context) (rwnd.Live, error) {
	entities, err := d.client.read(ctx, "the live bank", tableEntity(d.live.defaultEntry()))
	if len(entities) == 0 {
		return rwnd.Live{}, err
	}
	entry := entities[0].GetTableEntry()
	return rwnd.Live{Bank: uint32(d.live.parameter(entry, 0) & 1), Version: uint32(d.live.parameter(entry, 1))}, nil
}

func (d *windowDevice) SetLive(ctx context.Context, live rwnd.Live) error {
	return d.setDefault(ctx, d.live, uint64(live.Bank), uint64(live.Version))
}

func (d *windowDevice) SetClock(ctx context.Context, now time.Duration) error {
	return d.setDefault(ctx, d.clock, uint64(now.Microseconds()))
}

func (d *windowDevice) Table(ctx context.Context, bank uint32) (t rwnd.Table, err error) {
	err = d.refresh(ctx, d.policy)
	for row := range t {
		t[row] = uint32(d.policy.parameter(d.held[d.policy][d.policy.identity(d.policy.entry(uint64(bank), uint64(row)))], 0))
	}
	return t, err
}

func (d *windowDevice) SetTable(ctx context.Context, bank uint32, t rwnd.Table) error {
	var entries []*p4v1.TableEntry
	for row, limit := range t {
		entries = append(entries, d.policy.with(d.policy.entry(uint64(bank), uint64(row)), uint64(limit)))
	}
	return d.put(ctx, d.policy, entries, false)
}

func (d *windowDevice) SetPorts(ctx context.Context, ports map[uint32]rwnd.Port) error {
	var entries []*p4v1.TableEntry
	for number, p := range ports {
		entries = append(entries, d.ports.with(d.ports.entry(uint64(number)),
			uint64(p.Medium), uint64(p.High), uint64(p.Doublings), uint64(p.Beat), uint64(p.Lease), uint64(p.Newcomer)))
	}
	return d.put(ctx, d.ports, entries, false)
}

func (d *windowDevice) SetLimits(ctx context.Context, limits map[rwnd.Flow]uint32) error {
	entries := slices.Grow([]*p4v1.TableEntry(nil), len(limits))
	for flow, limit := range limits {
		entry := d.limits.entry(0)
		entry.Match[0].GetExact().Value = flowKey(flow)
		entries = append(entries, d.limits.with(entry, uint64(limit)))
	}
	return d.put(ctx, d.limits, entries, true)
}
