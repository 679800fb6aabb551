package p4rtserver

import (
	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
	p4v1 "github.com/p4lang/p4runtime/go/p4/v1"
)

// data has both counts whatever the unit, as BMv2's answer does.
func (c *Counter) data() *p4v1.CounterData {
	return &p4v1.CounterData{PacketCount: c.Packets.Load(), ByteCount: c.Bytes.Load()}
}

func (c *Counter) set(data *p4v1.CounterData, unit configv1.CounterSpec_Unit) {
	if unit != configv1.CounterSpec_BYTES {
		c.Packets.Store(data.GetPacketCount())
	}
	if unit != configv1.CounterSpec_PACKETS {
		c.Bytes.Store(data.GetByteCount())
	}
}

// write applies an update to a counter, where DELETE clears.
func (c *Counter) write(op p4v1.Update_Type, data *p4v1.CounterData, spec *configv1.CounterSpec) error {
	switch op {
	case p4v1.Update_MODIFY:
		c.set(data, spec.GetUnit())
	case p4v1.Update_DELETE:
		c.set(nil, configv1.CounterSpec_BOTH)
	default:
		return invalid("a counter can only be modified or deleted")
	}
	return nil
}

// cells returns the cells of a counter: the one at index, or all if that is nil.
func (p *program) cells(id uint32, index *p4v1.Index) ([]Counter, error) {
	info := p.counters[id]
	if info == nil {
		return nil, invalid("%d is not the id of a counter", id)
	}
	name, i := info.GetPreamble().GetName(), index.GetIndex()
	cells := p.pipeline.Counters(name)
	switch {
	case i < 0:
		return nil, invalid("index %d is negative", i)
	case index == nil && int64(len(cells)) == info.GetSize():
		return cells, nil
	case index == nil || i >= int64(len(cells)):
		return nil, failed("counter %s has %d cells", name, len(cells))
	}
	return cells[i : i+1], nil
}

func (p *program) writeCounter(op p4v1.Update_Type, e *p4v1.CounterEntry) error {
	cells, err := p.cells(e.GetCounterId(), e.GetIndex())
	if err != nil {
		return err
	}
	if e.GetIndex() == nil {
		return unimplemented("writing all cells of a counter")
	}
	return cells[0].write(op, e.GetData(), p.counters[e.GetCounterId()].GetSpec())
}

func (p *program) readCounters(filter *p4v1.CounterEntry, found *entities) error {
	for _, id := range selectIDs(filter.GetCounterId(), p.config.GetP4Info().GetCounters()) {
		cells, err := p.cells(id, filter.GetIndex())
		if err != nil {
			return err
		}
		for i := range cells {
			index := &p4v1.Index{Index: filter.GetIndex().GetIndex() + int64(i)}
			e := &p4v1.CounterEntry{CounterId: id, Index: index, Data: cells[i].data()}
			found.add(&p4v1.Entity{Entity: &p4v1.Entity_CounterEntry{CounterEntry: e}})
		}
	}
	return nil
}

// countedTable returns the table that e names, if it has a direct counter.
func (p *program) countedTable(e *p4v1.TableEntry) (*table, error) {
	t, err := p.table(e.GetTableId())
	if err == nil && t.counter == nil {
		return nil, invalid("table %s has no direct counter", t.name())
	}
	return t, err
}

func (t *table) counterOf(e *p4v1.TableEntry) (*Counter, error) {
	key, err := t.decodeKey(e)
	if err != nil {
		return nil, err
	}
	if e.GetIsDefaultAction() {
		return nil, failed("a default entry has no counter")
	}
	stored := t.entries[key.identity()]
	if stored == nil {
		return nil, invalid("table %s has no such entry", t.name())
	}
	return stored.Counter, nil
}

func (p *program) writeDirectCounter(op p4v1.Update_Type, e *p4v1.DirectCounterEntry) error {
	t, err := p.countedTable(e.GetTableEntry())
	if err != nil {
		return err
	}
	c, err := t.counterOf(e.GetTableEntry())
	if err != nil {
		return err
	}
	return c.write(op, e.GetData(), t.counter.GetSpec())
}

func (p *program) readDirectCounters(filter *p4v1.DirectCounterEntry, found *entities) error {
	key := filter.GetTableEntry()
	if key != nil && key.GetTableId() == 0 {
		return unimplemented("reading the direct counters of all tables")
	}
	t, err := p.countedTable(key)
	if err != nil {
		return err
	}
	add := func(key *p4v1.TableEntry, c *Counter) {
		e := &p4v1.DirectCounterEntry{TableEntry: key, Data: c.data()}
		found.add(&p4v1.Entity{Entity: &p4v1.Entity_DirectCounterEntry{DirectCounterEntry: e}})
	}
	if len(key.GetMatch()) > 0 || key.GetIsDefaultAction() {
		c, err := t.counterOf(key)
		if err == nil {
			add(key, c)
		}
		return err
	}
	for _, e := range t.all() {
		if e.Counter != nil {
			add(t.encodeKey(&e.Entry), e.Counter)
		}
	}
	return nil
}
