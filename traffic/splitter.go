package traffic

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// Splitter is the host's flow table. It assigns the packets of one capture to
// flows as firmware does, but loses none to a collision. It forgets a flow once
// that has ended, so its memory follows the flows that are open at once.
//
// A flow ends when a SYN or a UDP packet after the idle timeout takes its key. Once the table is
// large, so does one that has been quiet for that timeout, unless it is an open TCP connection.
type Splitter struct {
	// End, if set, hears once of each flow, and must not keep it.
	End func(*OpenFlow)
	// Keep is how many steps of each flow to record.
	Keep int
	// Limit, if not zero, is the most flows. Beyond it, the quietest end early.
	Limit int
	// Idle is the timeout, if not DefaultIdle.
	Idle time.Duration

	seed    uint64   // random, so that no traffic can be made to share a chain
	buckets []uint32 // of a chained hash table
	flows   []OpenFlow
	free    []uint32
	newest  uint32 // packets come in trains
	started int

	sweepAt time.Duration
	unpaid  int // packets that must pass before the next sweep, which visits every flow
	ending  []uint32
}

// noFlow is the entry that ends a chain. A flow's entry is its index plus one.
const noFlow = 0

// OpenFlow is a flow in a Splitter.
type OpenFlow struct {
	Flow
	Progress Progress
	// Index is below the number of flows that were ever open at once. A later flow will have it too.
	Index uint32
	// Evicted marks a flow that ended to make room. If it goes on, it counts as a new one.
	Evicted bool

	reported bool // it stays only to take its last packets
	next     uint32
}

// Split counts a packet that was not skipped, and returns its flow, which holds
// until the next call. A retried handshake stays one flow, whose Progress begins again.
func (s *Splitter) Split(at time.Duration, p *Packet) *OpenFlow {
	if s.unpaid--; s.unpaid < 0 && at >= s.sweepAt {
		s.sweep(at)
	}
	if !s.flows[s.newest].Key.Equal(&p.Key) {
		s.newest = s.find(&p.Key)
	}
	if f := &s.flows[s.newest]; s.newest == noFlow {
		s.newest = s.open(&p.Key)
		s.begin(&s.flows[s.newest], at)
	} else if p.Opens() || at-f.End > s.Idle || f.reported {
		s.reconsider(f, at, p)
	}
	f := &s.flows[s.newest]
	f.End, f.Packets, f.Bytes = at, f.Packets+1, f.Bytes+int64(p.Length)
	if f.Progress.Count(p); len(f.Steps) < s.Keep {
		f.Steps = append(f.Steps, Step{p.Length, p.Payload, p.Flags, p.TTL, p.FromHigh, p.Head})
	}
	return f
}

// reconsider decides whether a packet goes on with the flow that has its key.
func (s *Splitter) reconsider(f *OpenFlow, at time.Duration, p *Packet) {
	switch {
	case p.Opens() && f.Progress.superseded() && !f.reported:
		f.Progress, f.Steps = Progress{}, f.Steps[:0]
	case p.Restarts(at-f.End, s.Idle) || f.reported && p.Payload > 0:
		s.report(f)
		s.begin(f, at)
	}
}

func (f *OpenFlow) expired(at, idle time.Duration) bool {
	p := &f.Progress
	return at-f.End > idle && (f.Key.Protocol == UDP || p.Fins == Closed || p.superseded() && !p.Established)
}

func (s *Splitter) begin(f *OpenFlow, at time.Duration) {
	s.started++
	*f = OpenFlow{Flow: Flow{Key: f.Key, Number: s.started, Start: at, Steps: f.Steps[:0]}, Index: f.Index, next: f.next}
}

func (s *Splitter) report(f *OpenFlow) {
	if s.End != nil && !f.reported {
		s.End(f)
	}
	f.reported = true
}

// smallTable is how many flows are kept even if they have ended, as a device keeps them until it needs their slots.
const smallTable = 1 << 13

func (s *Splitter) sweep(at time.Duration) {
	if s.buckets == nil {
		s.seed, s.buckets, s.Idle = rand.Uint64(), make([]uint32, 1<<6), cmp.Or(s.Idle, DefaultIdle)
		s.flows = make([]OpenFlow, 1)
	}
	if len(s.flows) > smallTable {
		s.remove(s.those(func(f *OpenFlow) bool { return f.expired(at, s.Idle) }))
	}
	s.sweepAt, s.unpaid = at+s.Idle/8, len(s.flows)/4
}

// closingTime is how long a live connection that has closed may wait for its last ACK.
const closingTime = time.Second

// Tick tells of the time on a live link, where nobody wants to wait for the idle
// timeout. Connections that closed a moment ago end too.
func (s *Splitter) Tick(now time.Duration) {
	for _, entry := range s.those(func(f *OpenFlow) bool {
		return !f.reported && (f.expired(now, s.Idle) || f.Progress.Fins == Closed && now-f.End >= closingTime)
	}) {
		s.report(&s.flows[entry])
	}
}

// Finish ends all flows, and leaves the Splitter ready for another capture.
func (s *Splitter) Finish() {
	s.remove(s.those(func(*OpenFlow) bool { return true }))
	s.flows, s.free = s.flows[:min(1, len(s.flows))], s.free[:0]
	s.started, s.sweepAt, s.unpaid = 0, 0, 0
}

// those returns the entries of some flows, in the order of their first packets.
func (s *Splitter) those(chosen func(*OpenFlow) bool) []uint32 {
	s.ending = s.ending[:0]
	for entry := range s.flows {
		if f := &s.flows[entry]; f.Packets > 0 && chosen(f) {
			s.ending = append(s.ending, uint32(entry))
		}
	}
	slices.SortFunc(s.ending, func(a, b uint32) int { return cmp.Compare(s.flows[a].Number, s.flows[b].Number) })
	return s.ending
}

func (s *Splitter) remove(entries []uint32) {
	for _, entry := range entries {
		f := &s.flows[entry]
		s.report(f)
		link := s.bucket(&f.Key)
		for *link != entry {
			link = &s.flows[*link].next
		}
		*link, f.Packets = f.next, 0
	}
	// The first to have begun is the first to be used again, so later flows lie in their order too.
	slices.Reverse(entries)
	s.free, s.newest = append(s.free, entries...), noFlow
}

// evict ends many flows at once, since finding them costs as much as finding one.
func (s *Splitter) evict() {
	entries := s.those(func(*OpenFlow) bool { return true })
	slices.SortStableFunc(entries, func(a, b uint32) int { return cmp.Compare(s.flows[a].End, s.flows[b].End) })
	entries = entries[:1+len(entries)/8]
	for _, entry := range entries {
		s.flows[entry].Evicted = true
	}
	s.remove(entries)
}

func (s *Splitter) bucket(key *Key) *uint32 {
	return &s.buckets[key.Hash(s.seed)&uint32(len(s.buckets)-1)]
}

func (s *Splitter) find(key *Key) uint32 {
	entry := *s.bucket(key)
	for entry != noFlow && !s.flows[entry].Key.Equal(key) {
		entry = s.flows[entry].next
	}
	return entry
}

func (s *Splitter) open(key *Key) uint32 {
	if len(s.free) == 0 && s.Limit > 0 && len(s.flows) > s.Limit {
		s.evict()
	} else if len(s.free) == 0 {
		s.grow()
	}
	entry := s.free[len(s.free)-1]
	s.free, s.flows[entry].Key = s.free[:len(s.free)-1], *key
	s.chain(entry)
	return entry
}

// grow adds a free entry to a table that has none.
func (s *Splitter) grow() {
	if 2*len(s.flows) >= len(s.buckets) {
		s.buckets = make([]uint32, 2*len(s.buckets))
		for entry := 1; entry < len(s.flows); entry++ {
			s.chain(uint32(entry))
		}
	}
	if len(s.flows) == cap(s.flows) {
		s.flows = slices.Grow(s.flows, len(s.flows)) // append would copy them more often
	}
	s.free = append(s.free, uint32(len(s.flows)))
	s.flows = append(s.flows, OpenFlow{Index: uint32(len(s.flows) - 1)})
}

func (s *Splitter) chain(entry uint32) {
	head := s.bucket(&s.flows[entry].Key)
	s.flows[entry].next, *head = *head, entry
}
