package ref

import (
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
	Accumulators []uint32
}

// Table is a flow table of a fixed size, in front of a Machine.
type Table struct {
	machine *Machine
	slotOf  func(traffic.Key) uint32
	idle    time.Duration
	slots   map[uint32]*slot
}

type slot struct {
	key      traffic.Key
	lastSeen time.Duration
	traffic.Progress
	verdict      model.Verdict
	accumulators []uint32
}

// NewTable returns an empty table. It takes the target's slot function, so
// that it predicts the target's collisions. A flow can lose its slot once it
// has been quiet for longer than idle.
func NewTable(machine *Machine, slotOf func(traffic.Key) uint32, idle time.Duration) *Table {
	return &Table{machine: machine, slotOf: slotOf, idle: idle, slots: map[uint32]*slot{}}
}

// Process classifies a packet. Time never runs backwards, and counts in whole
// microseconds, as on a switch.
func (t *Table) Process(at time.Duration, p *traffic.Packet) Result {
	if p.Skip != traffic.NotSkipped {
		return Result{Skip: p.Skip}
	}
	at = at.Truncate(time.Microsecond)
	index := t.slotOf(p.Key)
	s := t.slots[index]
	if s != nil && s.key != p.Key && at-s.lastSeen <= t.idle {
		return Result{Skip: traffic.Collision}
	}
	if s == nil || s.key != p.Key || p.Opens() {
		s = &slot{key: p.Key, accumulators: make([]uint32, t.machine.program.StateLanes())}
		t.slots[index] = s
	}
	s.lastSeen = at
	if o := s.Observe(p); int(s.Packets) <= t.machine.program.Window {
		s.verdict = t.machine.Step(s.accumulators, s.Packets == 1, &o)
	}
	return Result{Packets: s.Packets, Midstream: s.Midstream, Verdict: s.verdict, Accumulators: slices.Clone(s.accumulators)}
}
