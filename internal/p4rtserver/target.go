package p4rtserver

import (
	"sync/atomic"

	configv1 "github.com/p4lang/p4runtime/go/p4/config/v1"
)

// A Target turns what a controller pushes into a Pipeline with empty state.
// Its error reaches the controller as InvalidArgument.
type Target func(info *configv1.P4Info, deviceConfig []byte) (Pipeline, error)

// A Pipeline is a loaded program. Its objects go by their full P4Info names.
//
// The server never runs two calls of Process at once, nor two calls of the
// other methods, a Table's included. It does run one of each at once: a table
// changes between two lookups of the same packet, as on a real switch.
type Pipeline interface {
	// Table returns nil if the program has no such table.
	Table(name string) Table

	// Counters returns the cells of an indexed counter, or nil.
	Counters(name string) []Counter

	// Process takes a frame from a port to wherever it goes. It must not
	// change the frame. An error says that the program broke on this packet,
	// and ends the stream that brought it.
	Process(port uint32, frame []byte, sw Switch) error
}

// A Table is the target's side of a match-action table. The server has checked
// each entry against the P4Info and against those that the table holds. An
// error, such as a full table, reaches the controller as Unknown.
type Table interface {
	// Put adds e, or replaces the entry with the same key and priority.
	Put(e *Entry) error

	// Delete removes an entry that Put accepted.
	Delete(e *Entry)

	// SetDefault sets what a miss does.
	SetDefault(a Action) error

	// Builtin returns what the program itself gives the table: its default
	// action, if any, and its constant entries.
	Builtin() (Action, []*Entry)
}

// An Entry is a table entry. It does not change once a Table has it.
type Entry struct {
	Key      []Match // in P4Info order
	Priority int32   // the larger wins; 0 in exact and LPM tables
	Action   Action
	Counter  *Counter // the target counts hits here; nil without a direct counter
}

// A Match is one field of a key, in big-endian bytes of the field's width.
//
// A range matches from Value to High, and has no Mask. Every other kind matches
// the keys that equal Value under Mask.
type Match struct {
	Value, Mask, High []byte
}

// An Action is a call of the named action. Args are in P4Info order, in
// big-endian bytes of each parameter's width.
type Action struct {
	Name string
	Args [][]byte
}

// A Counter counts packets and bytes, whatever its unit.
type Counter struct{ Packets, Bytes atomic.Int64 }

// Count records a packet of the given length.
func (c *Counter) Count(length int) {
	c.Packets.Add(1)
	c.Bytes.Add(int64(length))
}

// A Switch is what surrounds a Pipeline while it processes a packet. It keeps
// the slices that it is given.
type Switch interface {
	// Transmit sends a frame; on the CPU port, to the controller.
	Transmit(port uint32, frame []byte)

	// Digest reports the members of the named digest, in big-endian bytes.
	Digest(name string, members [][]byte)

	// MulticastGroup and CloneSession return the copies to make, if any.
	MulticastGroup(id uint32) []Replica
	CloneSession(id uint32) []Replica
}

// A Replica is one copy of a multicast or cloned packet.
type Replica struct{ Port, Instance uint32 }

// PrefixMask returns size bytes that start with length one bits.
func PrefixMask(size, length int) []byte {
	mask := make([]byte, size)
	for i := range mask {
		mask[i] = ^(byte(0xff) >> min(max(length-8*i, 0), 8))
	}
	return mask
}
