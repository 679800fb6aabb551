package traffic

import (
	"cmp"
	"math/rand/v2"
	"time"
)

// Splitter is the host's flow table. It assigns the packets of one capture to
// flows as firmware does, but loses none to a collision. The zero Splitter has
// room for every flow.
//
// It is a chained hash table whose flows also form a ring, in the order of their last packets.
type Splitter struct {
	// Limit, if not zero, is the most flows. Beyond it, the one that has been
	// quiet the longest is shown to Evict, and a new flow takes its index.
	Limit int
	Evict func(flow int)
	// Idle ends a UDP flow, if not DefaultIdle.
	Idle time.Duration

	seed    uint64 // random, so that no traffic can be made to share a chain
	buckets []uint32
	flows   []openFlow
	ring    []neighbours // apart from the flows, to touch fewer cache lines
}

// noFlow is the entry that ends a chain and joins the ends of the ring. A flow's entry is its index plus one.
const noFlow = 0

type openFlow struct {
	key      Key
	lastSeen time.Duration
	next     uint32 // in the chain
	Progress
	chained bool // until a later flow has the key
}

type neighbours struct{ older, newer uint32 }

// Split counts a packet that was not skipped. It returns the index of its flow,
// in order of appearance, and the flow's progress, which holds until the next
// call. A retried handshake keeps its index and counts from 1 again.
func (s *Splitter) Split(at time.Duration, p *Packet) (flow int, progress *Progress) {
	if s.buckets == nil {
		s.seed, s.buckets = rand.Uint64(), make([]uint32, 1<<6)
		s.flows, s.ring = make([]openFlow, 1, 1+s.Limit), make([]neighbours, 1, 1+s.Limit)
	}
	entry := s.find(&p.Key)
	switch f := &s.flows[entry]; {
	case entry != noFlow && p.Opens() && f.superseded():
		f.Progress = Progress{}
	case entry == noFlow || p.Restarts(at-f.lastSeen, cmp.Or(s.Idle, DefaultIdle)):
		s.unchain(entry)
		entry = s.open(&p.Key)
	}
	s.flows[entry].lastSeen = at
	s.touch(entry)
	s.flows[entry].Count(p)
	return int(entry) - 1, &s.flows[entry].Progress
}

// Flow returns the key and the progress of a flow.
func (s *Splitter) Flow(flow int) (*Key, *Progress) {
	return &s.flows[flow+1].key, &s.flows[flow+1].Progress
}

// Reset forgets all flows. It takes time by their number, not by the limit.
func (s *Splitter) Reset() {
	if s.buckets == nil {
		return
	}
	for i := range s.flows {
		*s.bucket(&s.flows[i].key) = noFlow
	}
	s.flows, s.ring = append(s.flows[:0], openFlow{}), append(s.ring[:0], neighbours{})
}

func (s *Splitter) bucket(key *Key) *uint32 {
	return &s.buckets[key.Hash(s.seed)&uint32(len(s.buckets)-1)]
}

func (s *Splitter) find(key *Key) uint32 {
	if newest := s.ring[noFlow].older; s.flows[newest].key.Equal(key) {
		return newest // packets come in trains
	}
	entry := *s.bucket(key)
	for entry != noFlow && !s.flows[entry].key.Equal(key) {
		entry = s.flows[entry].next
	}
	return entry
}

// open starts a flow, which the caller then touches.
func (s *Splitter) open(key *Key) uint32 {
	entry := uint32(len(s.flows))
	if s.Limit > 0 && len(s.flows) > s.Limit {
		entry = s.ring[noFlow].newer
		s.Evict(int(entry) - 1)
		s.unchain(entry)
	} else {
		s.flows, s.ring = append(s.flows, openFlow{}), append(s.ring, neighbours{entry, entry})
		if 2*len(s.flows) > len(s.buckets) {
			s.rehash()
		}
	}
	s.flows[entry] = openFlow{key: *key}
	s.chain(entry)
	return entry
}

func (s *Splitter) chain(entry uint32) {
	f := &s.flows[entry]
	head := s.bucket(&f.key)
	f.next, *head, f.chained = *head, entry, true
}

// unchain makes a flow impossible to find, and leaves it in the ring.
func (s *Splitter) unchain(entry uint32) {
	f := &s.flows[entry]
	if !f.chained {
		return
	}
	link := s.bucket(&f.key)
	for *link != entry {
		link = &s.flows[*link].next
	}
	*link, f.chained = f.next, false
}

func (s *Splitter) rehash() {
	s.buckets = make([]uint32, 2*len(s.buckets))
	for entry := range s.flows {
		if s.flows[entry].chained {
			s.chain(uint32(entry))
		}
	}
}

// touch makes a flow the one that was seen last.
func (s *Splitter) touch(entry uint32) {
	ring := s.ring
	newest, was := ring[noFlow].older, ring[entry]
	if entry == newest {
		return
	}
	ring[was.older].newer, ring[was.newer].older = was.newer, was.older
	ring[entry] = neighbours{older: newest, newer: noFlow}
	ring[newest].newer, ring[noFlow].older = entry, entry
}
