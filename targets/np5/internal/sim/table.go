package sim

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// Table is a search structure that a controller fills. Each change is atomic.
type Table struct {
	Shape *isa.Structure
	exact []isa.Field // the keys, without a range

	mu       sync.RWMutex
	entries  map[uint64][]stored // by the exact keys; several only with a range or masks
	size     int
	fallback []uint64
}

// Entry is an entry as a controller gives it.
type Entry struct {
	Keys     []uint64 // of a range, its lowest value
	High     uint64   // of a range
	Masks    []uint64 // of ternary keys
	Priority int32    // among ranges that overlap, the greatest wins
	Values   []uint64 // one for each field of the result; a weight has its sign in its top bit
}

type span struct {
	low, high uint64
	priority  int32
}

type stored struct {
	span
	keys, masks []uint64 // of a ternary table
	words       []uint64
}

func (s *stored) admits(keys []uint64) bool {
	for i, mask := range s.masks {
		if (keys[i]^s.keys[i])&mask != 0 {
			return false
		}
	}
	return true
}

func newTable(shape *isa.Structure) *Table {
	t := &Table{Shape: shape, exact: shape.Keys(), entries: map[uint64][]stored{}}
	if shape.Ranged() {
		t.exact = t.exact[:len(t.exact)-1]
	} else if shape.Ternary() {
		t.exact = nil
	}
	t.fallback = t.words(t.Defaults())
	return t
}

// Defaults returns the values that the image gives a lookup that misses.
func (t *Table) Defaults() []uint64 {
	values := make([]uint64, len(t.Shape.Results()))
	for i, f := range t.Shape.Results() {
		if f.Kind == isa.Value {
			values[i] = uint64(f.Other)
		}
	}
	return values
}

// words lays values out as the program will find them.
func (t *Table) words(values []uint64) []uint64 {
	words := make([]uint64, t.Shape.Words)
	for i, f := range t.Shape.Results() {
		at, value := f.At, values[i]&isa.Mask(f.Bits)
		if magnitude := value & isa.Mask(f.Bits-1); f.Kind == isa.Weight && magnitude != value {
			at, value = f.Other, magnitude
		}
		words[at/64] |= value << (at % 64)
	}
	return words
}

// split joins the exact keys into one, and returns the range's key apart.
func (t *Table) split(keys []uint64) (exact, ranged uint64) {
	for i, f := range t.exact {
		exact = exact<<f.Bits | keys[i]&isa.Mask(f.Bits)
	}
	if t.Shape.Ranged() {
		ranged = keys[len(t.exact)] & isa.Mask(t.Shape.Fields[len(t.exact)].Bits)
	}
	return exact, ranged
}

func (t *Table) locate(e Entry) (exact uint64, s stored, index int) {
	exact, low := t.split(e.Keys)
	if s.span = (span{low, e.High, e.Priority}); t.Shape.Ternary() {
		s.keys, s.masks = e.Keys, e.Masks
	}
	return exact, s, slices.IndexFunc(t.entries[exact], func(other stored) bool {
		return other.span == s.span && slices.Equal(other.keys, s.keys) && slices.Equal(other.masks, s.masks)
	})
}

// Put adds or replaces an entry. A table without keys has only its default.
func (t *Table) Put(e Entry) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch exact, s, index := t.locate(e); {
	case len(e.Keys) == 0:
		return errors.New("the table has no keys, and so no entries")
	case index >= 0:
		t.entries[exact][index].words = t.words(e.Values)
	case t.size == t.Shape.Size:
		return fmt.Errorf("the table is full, with %d entries", t.size)
	default:
		s.words = t.words(e.Values)
		t.entries[exact], t.size = append(t.entries[exact], s), t.size+1
	}
	return nil
}

// Delete removes an entry, if it is there.
func (t *Table) Delete(e Entry) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if exact, _, index := t.locate(e); index >= 0 {
		t.entries[exact], t.size = slices.Delete(t.entries[exact], index, index+1), t.size-1
	}
}

// SetDefault sets the values that a miss gives.
func (t *Table) SetDefault(values []uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fallback = t.words(values)
}

func (t *Table) lookup(keys []uint64) (words []uint64, hit bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	exact, key := t.split(keys)
	best := stored{words: t.fallback}
	for _, e := range t.entries[exact] {
		if e.low <= key && key <= e.high && e.admits(keys) && (!hit || e.priority > best.priority) {
			best, hit = e, true
		}
	}
	return best.words, hit
}
