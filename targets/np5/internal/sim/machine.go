// Package sim runs images on wiresum's model of the NP-5, an instruction at a
// time, and counts their cycles.
package sim

import (
	"math/bits"
	"slices"

	"github.com/wiresum/wiresum/internal/p4rtserver"
	"github.com/wiresum/wiresum/targets/np5/internal/isa"
)

// Machine is an image with the memory that its pipelines share. One goroutine
// runs packets; any other may change tables and read statistics meanwhile.
type Machine struct {
	image     *isa.Image
	registers int
	memories  []memory // by structure
}

// memory holds one structure. Learned entries and counters start at zero, and
// take room only once they are written.
type memory struct {
	table      *Table
	learned    map[uint64][]uint64
	counters   map[uint64]counter
	statistics []p4rtserver.Counter
}

// counter has 96 bits, and wraps.
type counter struct {
	high uint32
	low  uint64
}

func (c counter) plus(n uint64) counter {
	low, carry := bits.Add64(c.low, n, 0)
	return counter{c.high + uint32(carry), low}
}

func (c counter) minus(n uint64) counter {
	low, borrow := bits.Sub64(c.low, n, 0)
	return counter{c.high - uint32(borrow), low}
}

// New loads a checked image, with empty memory.
func New(image *isa.Image) *Machine {
	m := &Machine{image: image, registers: image.Registers(), memories: make([]memory, len(image.Structures))}
	for i, s := range image.Structures {
		switch s.Kind {
		case isa.Table:
			m.memories[i].table = newTable(&image.Structures[i])
		case isa.Learned:
			m.memories[i].learned = map[uint64][]uint64{}
		case isa.Counters:
			m.memories[i].counters = map[uint64]counter{}
		case isa.Statistics:
			m.memories[i].statistics = make([]p4rtserver.Counter, s.Size)
		}
	}
	return m
}

func (m *Machine) memory(name string) memory {
	if i := slices.IndexFunc(m.image.Structures, func(s isa.Structure) bool { return s.Name == name }); i >= 0 {
		return m.memories[i]
	}
	return memory{}
}

// Table returns the table of this name, or nil.
func (m *Machine) Table(name string) *Table { return m.memory(name).table }

// Statistics returns the block of statistics of this name, or nil.
func (m *Machine) Statistics(name string) []p4rtserver.Counter { return m.memory(name).statistics }
