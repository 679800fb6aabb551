package ref

import (
	"cmp"
	"slices"
	"time"

	"github.com/wiresum/wiresum/model"
	"github.com/wiresum/wiresum/traffic"
)

// Result is what becomes of one packet, in the reference or on a target.
type Result struct {
	Skip         traffic.Skip // if set, the rest is zero
	Packets      uint16       // of the flow, this one included
	Midstream    bool
	Verdict      model.Verdict
	Settled      bool
	Accumulators []uint32
}

// Table is a flow table of a fixed size, in front of a Machine.
type Table struct {
	// Settling is the program's, until the caller sets an operator's earliest packet.
	Settling model.Settling

	machine *Machine
	slotOf  func(traffic.Key) uint32
	idle    time.Duration
	slots   map[uint32]*slot
}

type slot struct {
	key      traffic.Key
	lastSeen time.Duration
	traffic.Progress
	course       model.Course
	accumulators []uint32
}

// NewTable returns an empty table. It takes the target's slot function, so
// that it predicts the target's collisions, and the idle timeout.
func NewTable(machine *Machine, slotOf func(traffic.Key) uint32, idle time.Duration) *Table {
	return &Table{
		Settling: machine.program.Settling(), machine: machine, slotOf: slotOf, idle: idle, slots: map[uint32]*slot{},
	}
}

// Process classifies a packet. Time never runs backwards, and counts in whole
// microseconds, as on a switch.
func (t *Table) Process(at time.Duration, p *traffic.Packet) Result {
	if p.Skip != traffic.NotSkipped {
		return Result{Skip: p.Skip}
	}
	at = at.Truncate(time.Microsecond)
	s := t.claim(at, p)
	if s == nil {
		return Result{Skip: traffic.Collision}
	}
	s.lastSeen = at
	o := s.Observe(p)
	t.machine.Follow(t.Settling, &s.course, s.accumulators, &o)
	return Result{
		Packets: s.Packets, Midstream: s.Midstream, Verdict: s.course.Verdict, Settled: s.course.Settled,
		Accumulators: slices.Clone(s.accumulators),
	}
}

// claim returns the slot of the packet's flow. A new flow takes the one that is
// worth the least among its ways, or gets none if all hold live flows.
func (t *Table) claim(at time.Duration, p *traffic.Packet) *slot {
	first := t.slotOf(p.Key) &^ (traffic.Ways - 1)
	chosen, least := first, traffic.Live
	for index := first; index < first+traffic.Ways; index++ {
		s := cmp.Or(t.slots[index], &slot{})
		if s.key == p.Key {
			if !p.Restarts(at-s.lastSeen, t.idle) {
				return s
			}
			chosen, least = index, traffic.Empty
			break
		}
		if worth := s.Worth(at-s.lastSeen, t.idle); worth < least {
			chosen, least = index, worth
		}
	}
	if least == traffic.Live {
		return nil
	}
	t.slots[chosen] = &slot{key: p.Key, accumulators: make([]uint32, t.machine.program.StateLanes())}
	return t.slots[chosen]
}
