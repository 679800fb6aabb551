package native

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiresum/wiresum/traffic"
)

// flowTable is a chained hash table whose flows also form a ring, in the order
// of their last packets.
type flowTable struct {
	seed    uint64 // random, so that no traffic can be made to share a chain
	buckets []uint32
	flows   []trackedFlow // its capacity is the limit
	ring    []neighbours  // apart from the flows, to touch fewer cache lines
}

// noFlow is the index that ends a chain and joins the ends of the ring.
const noFlow = 0

type trackedFlow struct {
	key  traffic.Key
	next uint32 // in the chain
	traffic.Progress
	open    bool // in a chain, until a later flow has the key
	packets int
	bytes   int64
	number  int // of the first packet
	start   time.Duration
}

type neighbours struct{ older, newer uint32 }

func newFlowTable(limit int) flowTable {
	return flowTable{
		seed: rand.Uint64(), buckets: make([]uint32, 1<<10),
		flows: make([]trackedFlow, 1, 1+limit), ring: make([]neighbours, 1, 1+limit),
	}
}

// reset takes time by the flows held, not by the limit.
func (t *flowTable) reset() {
	for i := range t.flows {
		*t.bucket(&t.flows[i].key) = noFlow
	}
	t.flows, t.ring = t.flows[:1], append(t.ring[:0], neighbours{})
}

func (t *flowTable) bucket(key *traffic.Key) *uint32 {
	return &t.buckets[hashKey(key, t.seed)&uint32(len(t.buckets)-1)]
}

// find returns the open flow with a key.
func (t *flowTable) find(key *traffic.Key) uint32 {
	if newest := t.ring[noFlow].older; sameKey(&t.flows[newest].key, key) {
		return newest // packets come in trains
	}
	for index := *t.bucket(key); index != noFlow; index = t.flows[index].next {
		if sameKey(&t.flows[index].key, key) {
			return index
		}
	}
	return noFlow
}

func (t *flowTable) full() bool { return len(t.flows) == cap(t.flows) }

func (t *flowTable) quietest() uint32 { return t.ring[noFlow].newer }

// open starts a flow, which the caller then touches. In a full table it replaces the quietest.
func (t *flowTable) open(key *traffic.Key) uint32 {
	index := t.quietest()
	if t.full() {
		t.close(index)
	} else {
		index = uint32(len(t.flows))
		t.flows, t.ring = append(t.flows, trackedFlow{}), append(t.ring, neighbours{index, index})
		if 2*int(index) > len(t.buckets) {
			t.rehash()
		}
	}
	t.flows[index] = trackedFlow{key: *key, open: true}
	t.chain(index)
	return index
}

// close makes a flow impossible to find, and leaves it in the ring.
func (t *flowTable) close(index uint32) {
	f := &t.flows[index]
	if !f.open {
		return
	}
	link := t.bucket(&f.key)
	for *link != index {
		link = &t.flows[*link].next
	}
	*link, f.open = f.next, false
}

func (t *flowTable) chain(index uint32) {
	head := t.bucket(&t.flows[index].key)
	t.flows[index].next, *head = *head, index
}

func (t *flowTable) rehash() {
	t.buckets = make([]uint32, 2*len(t.buckets))
	for index := range t.flows {
		if t.flows[index].open {
			t.chain(uint32(index))
		}
	}
}

// touch makes a flow the one that was seen last.
func (t *flowTable) touch(index uint32) {
	ring := t.ring
	newest, was := ring[noFlow].older, ring[index]
	if index == newest {
		return
	}
	ring[was.older].newer, ring[was.newer].older = was.newer, was.older
	ring[index] = neighbours{older: newest, newer: noFlow}
	ring[newest].newer, ring[noFlow].older = index, index
}

// inOrder returns the indices of all flows, in the order of their first packets.
func (t *flowTable) inOrder() []uint32 {
	indices := make([]uint32, len(t.flows)-1)
	for i := range indices {
		indices[i] = uint32(i + 1)
	}
	slices.SortFunc(indices, func(a, b uint32) int { return cmp.Compare(t.flows[a].number, t.flows[b].number) })
	return indices
}
