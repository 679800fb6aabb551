package p4rt

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
	"google.golang.org/protobuf/proto"

	"github.com/wiresum/wiresum/model/rwnd"
	"github.com/wiresum/wiresum/runtime/device"
)

// limiter implements rwnd.Limiter.
type limiter struct {
	*session
	tables *schema
	// held is what the device's tables hold, by key. Nobody else writes meanwhile.
	held map[*table]map[string]*p4v1.TableEntry
	rwndTelemetry
}

func (s *session) Limiter(ctx context.Context) (rwnd.Limiter, error) {
	tables, err := s.client.fetchSchema(ctx)
	if err != nil {
		return nil, err
	} else if tables.ports == nil {
		return nil, device.ErrNoLimiter
	}
	d := &limiter{session: s, tables: tables, held: map[*table]map[string]*p4v1.TableEntry{}}
	for _, t := range []*table{tables.ports, tables.limits} {
		entities, err := s.client.read(ctx, t.name(), tableEntity(t.entry()))
		if err != nil {
			return nil, err
		}
		d.held[t] = map[string]*p4v1.TableEntry{}
		for _, entity := range entities {
			d.held[t][t.identity(entity.GetTableEntry())] = entity.GetTableEntry()
		}
	}
	return d, nil
}

func (t *table) identity(entry *p4v1.TableEntry) (id string) {
	for key := range t.info.GetMatchFields() {
		id += fmt.Sprintf("%x ", trimmed(append([]byte{0}, t.match(entry, key).GetExact().GetValue()...)))
	}
	return id
}

// put writes the entries that a table lacks, and with only set deletes all others.
func (d *limiter) put(ctx context.Context, t *table, entries []*p4v1.TableEntry, only bool) error {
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

func (d *limiter) SetLimits(ctx context.Context, limits map[rwnd.Flow]uint32) error {
	entries := slices.Grow([]*p4v1.TableEntry(nil), len(limits))
	for flow, limit := range limits {
		entry := d.tables.limits.entry(0)
		entry.Match[0].GetExact().Value = flowKey(flow)
		entries = append(entries, d.tables.limits.with(entry, uint64(limit)))
	}
	return d.put(ctx, d.tables.limits, entries, true)
}

func (d *limiter) Close() error { return nil }

func (d *limiter) PortNumber(name string) (uint32, error) { return portNumber(name) }

func portNumber(name string) (uint32, error) {
	port, err := strconv.ParseUint(name, 10, 9)
	if err != nil || fmt.Sprint(port) != name {
		return 0, fmt.Errorf("the port %q is no number from 0 to 511", name)
	}
	return uint32(port), nil
}

func (d *limiter) SetClock(ctx context.Context, now time.Duration) error {
	entry := d.tables.clock.with(d.tables.clock.defaultEntry(), uint64(now.Microseconds()))
	return d.sendWrites(ctx, d.tables, []*p4v1.Update{tableUpdate(p4v1.Update_MODIFY, entry)})
}

func (d *limiter) SetPorts(ctx context.Context, ports map[uint32]rwnd.Port) error {
	var entries []*p4v1.TableEntry
	for number, port := range ports {
		entries = append(entries, d.tables.portEntry(number, port))
	}
	return d.put(ctx, d.tables.ports, entries, false)
}

func (s *schema) portEntry(number uint32, p rwnd.Port) *p4v1.TableEntry {
	return s.ports.with(s.ports.entry(uint64(number)),
		uint64(p.Medium), uint64(p.High), uint64(p.Doublings), uint64(p.Beat), uint64(p.Lease), uint64(p.Newcomer))
}

// portUpdates takes names that CheckConfig has passed.
func (s *schema) portUpdates(from, to map[string]rwnd.Port) (updates []*p4v1.Update) {
	for _, name := range slices.Sorted(maps.Keys(to)) {
		number, _ := portNumber(name)
		if old, present := from[name]; !present {
			updates = append(updates, tableUpdate(p4v1.Update_INSERT, s.portEntry(number, to[name])))
		} else if old != to[name] {
			updates = append(updates, tableUpdate(p4v1.Update_MODIFY, s.portEntry(number, to[name])))
		}
	}
	return updates
}
