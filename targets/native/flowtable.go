package native

import (
	"cmp"
	"math/bits"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/wiresum/wiresum/traffic"
)

// flowTable is a chained hash table whose flows also form a ring, in the order
// of their last packets. Index 0 is no flow: it ends a chain and joins the ring.
type flowTable struct {
	limit   int
	seed    uint64 // random, so that no traffic can be made to share a chain
	buckets []uint32
	flows   []trackedFlow
	ring    []neighbours // apart from the flows, to touch fewer cache lines
}

type trackedFlow struct {
	key  traffic.Key
	next uint32 // in the chain
	traffic.Progress
	closed  bool // in no chain, since a later flow has the key
	packets int
	bytes   int64
	number  int // of the first packet
	start   time.Duration
}

type neighbours struct{ older, newer uint32 }

const initialFlows = 1 << 8

func newFlowTable(limit int) flowTable {
	t := flowTable{limit: limit, seed: rand.Uint64(), flows: make([]trackedFlow, 1), ring: make([]neighbours, 1)}
	t.resize(initialFlows)
	return t
}

// reset takes time by the flows held, not by the room.
func (t *flowTable) reset() {
	for i := range t.flows {
		*t.bucket(t.hash(&t.flows[i].key)) = 0
	}
	t.flows, t.ring = t.flows[:1], append(t.ring[:0], neighbours{})
}

func (t *flowTable) hash(key *traffic.Key) uint32 { return hashKey(key, t.seed) }

func (t *flowTable) bucket(hash uint32) *uint32 { return &t.buckets[hash&uint32(len(t.buckets)-1)] }

func (t *flowTable) find(hash uint32, key *traffic.Key) (uint32, *trackedFlow) {
	for index := *t.bucket(hash); index != 0; index = t.flows[index].next {
		if f := &t.flows[index]; sameKey(&f.key, key) {
			return index, f
		}
	}
	return 0, nil
}

// open starts a flow at an index that is new or closed.
func (t *flowTable) open(index, hash uint32, key *traffic.Key) *trackedFlow {
	head := t.bucket(hash)
	t.flows[index], *head = trackedFlow{key: *key, next: *head}, index
	return &t.flows[index]
}

// close makes a flow impossible to find, and leaves it in the ring.
func (t *flowTable) close(index uint32) {
	f := &t.flows[index]
	if f.closed {
		return
	}
	link := t.bucket(t.hash(&f.key))
	for *link != index {
		link = &t.flows[*link].next
	}
	*link, f.closed = f.next, true
}

// touch makes a flow the one that was seen last.
func (t *flowTable) touch(index uint32) {
	ring := t.ring
	was := ring[index]
	ring[was.older].newer, ring[was.newer].older = was.newer, was.older
	newest := ring[0].older
	ring[index] = neighbours{older: newest}
	ring[newest].newer, ring[0].older = index, index
}

func (t *flowTable) quietest() uint32 { return t.ring[0].newer }

func (t *flowTable) full() bool { return len(t.flows) > t.limit }

// room returns a bound on the indices that grow can give without allocating.
func (t *flowTable) room() int { return cap(t.flows) }

// grow returns a new index, which is in a ring of its own until it is touched.
func (t *flowTable) grow() uint32 {
	index := uint32(len(t.flows))
	if len(t.flows) == cap(t.flows) {
		t.resize(2 * (len(t.flows) - 1))
	}
	t.flows, t.ring = append(t.flows, trackedFlow{}), append(t.ring, neighbours{index, index})
	return index
}

func (t *flowTable) resize(flows int) {
	flows = min(flows, t.limit)
	t.flows = append(make([]trackedFlow, 0, flows+1), t.flows...)
	t.ring = append(make([]neighbours, 0, flows+1), t.ring...)
	t.buckets = make([]uint32, 2<<bits.Len(uint(flows)))
	for index := 1; index < len(t.flows); index++ {
		if f := &t.flows[index]; !f.closed {
			head := t.bucket(t.hash(&f.key))
			f.next, *head = *head, uint32(index)
		}
	}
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
