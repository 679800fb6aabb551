package v1model

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/wiresum/wiresum/internal/p4rtserver"
)

// A table is the p4rtserver.Table of one bmjson.Table. Only the lookup is under
// its lock: an entry never changes, so its action can run outside.
type table struct {
	key      []keyField
	keySize  int
	byPrefix bool // an LPM table ranks entries by their prefix
	capacity int

	choices       map[string]*choice // by action name
	onHit, onMiss *node

	builtinDefault p4rtserver.Action
	constDefault   bool
	constant       []*p4rtserver.Entry // not nil if the entries cannot change

	mu       sync.Mutex
	entries  lookup
	fallback atomic.Pointer[call]
}

type keyField struct {
	words   []uint64
	width   int
	isRange bool
	mask    []byte // that the program applies to the field, if any
}

func (k *keyField) size() int { return (k.width + 7) / 8 }

// A choice is one of a table's actions, with the node that follows it.
type choice struct {
	*action
	next *node
}

// A call is a choice with its arguments.
type call struct {
	run  func()
	args []uint64
	next *node
}

// apply runs the table and returns the next node.
func (m *machine) apply(t *table) *node {
	c := t.fallback.Load()
	if len(t.key) > 0 {
		if e := m.lookUp(t); e != nil {
			if c = &e.call; e.counter != nil {
				e.counter.Count(len(m.frame))
			}
		}
	}
	m.args = c.args
	c.run()
	return c.next
}

func (m *machine) lookUp(t *table) *entry {
	m.key.reset()
	for i := range t.key {
		k, start := &t.key[i], len(m.key.bytes)
		m.key.writePadded(k.words, k.width)
		if k.mask != nil {
			applyMask(m.key.bytes[start:], m.key.bytes[start:], k.mask)
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.entries.find(m.key.bytes, m.masked)
}

// bind returns the call of a. If the table branches on hit and miss, next follows it.
func (t *table) bind(a p4rtserver.Action, next *node) (call, error) {
	c := t.choices[a.Name]
	if c == nil || len(a.Args) != len(c.params) {
		return call{}, fmt.Errorf("the device config has no action %s with %d parameters", a.Name, len(a.Args))
	}
	args := make([]uint64, c.argWords)
	for i, p := range c.params {
		words := p.in(args)
		setBytes(words, a.Args[i])
		if len(a.Args[i]) != (p.width+7)/8 || words[p.width/64]>>(p.width%64) != 0 {
			return call{}, fmt.Errorf("parameter %d of %s has %d bits in the device config", i+1, a.Name, p.width)
		}
	}
	if next == nil {
		next = c.next
	}
	return call{c.run, args, next}, nil
}

var errKeyMismatch = errors.New("its key in the device config differs from the P4Info")

// place returns where e belongs, and an entry with its rank and ranges.
func (t *table) place(e *p4rtserver.Entry) (placement, *entry, error) {
	if len(e.Key) != len(t.key) || len(e.Key) == 0 {
		return placement{}, nil, errKeyMismatch
	}
	out := &entry{priority: e.Priority, counter: e.Counter}
	mask, value := make([]byte, t.keySize), make([]byte, t.keySize)
	offset, prefix := 0, 0
	for i, m := range e.Key {
		k := &t.key[i]
		if len(m.Value) != k.size() || k.isRange != (m.High != nil) {
			return placement{}, nil, errKeyMismatch
		}
		if k.isRange {
			out.ranges = append(out.ranges, keyRange{offset, m.Value, m.High})
		}
		copy(mask[offset:], m.Mask)
		applyMask(value[offset:], m.Value, m.Mask)
		if k.mask != nil { // BMv2 masks an entry as it does a packet's key
			applyMask(value[offset:], value[offset:], k.mask)
		}
		offset, prefix = offset+k.size(), prefix+m.PrefixLength()
	}
	if t.byPrefix {
		out.priority = int32(prefix)
	}
	return placement{string(mask), string(value)}, out, nil
}

// Put implements p4rtserver.Table.
func (t *table) Put(e *p4rtserver.Entry) error {
	if t.constant != nil {
		return errors.New("its entries are constant")
	}
	return t.put(e)
}

func (t *table) put(e *p4rtserver.Entry) error {
	p, out, err := t.place(e)
	if err != nil {
		return err
	}
	if out.call, err = t.bind(e.Action, t.onHit); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries.replace(p, out) {
		return nil
	}
	if t.entries.size >= t.capacity {
		return fmt.Errorf("it is full, with %d entries", t.entries.size)
	}
	t.entries.add(p, out)
	return nil
}

// Delete implements p4rtserver.Table.
func (t *table) Delete(e *p4rtserver.Entry) {
	if p, old, err := t.place(e); err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.entries.remove(p, old)
	}
}

// SetDefault implements p4rtserver.Table.
func (t *table) SetDefault(a p4rtserver.Action) error {
	if t.constDefault {
		return errors.New("its default action is constant")
	}
	c, err := t.bind(a, t.onMiss)
	if err == nil {
		t.fallback.Store(&c)
	}
	return err
}

// Builtin implements p4rtserver.Table.
func (t *table) Builtin() (p4rtserver.Action, []*p4rtserver.Entry) {
	return t.builtinDefault, t.constant
}
