package v1model

import (
	"bytes"
	"slices"

	"github.com/wiresum/wiresum/internal/p4rtserver"
)

// An entry is a table entry, ready to run.
type entry struct {
	call
	counter  *p4rtserver.Counter
	priority int32
	ranges   []keyRange
}

// A keyRange bounds the bytes of a key from offset on.
type keyRange struct {
	offset    int
	low, high []byte
}

func (e *entry) inRange(key []byte) bool {
	for i := range e.ranges {
		r := &e.ranges[i]
		if part := key[r.offset:][:len(r.low)]; bytes.Compare(part, r.high) > 0 || bytes.Compare(part, r.low) < 0 {
			return false
		}
	}
	return true
}

func (e *entry) sameRankAndRanges(other *entry) bool {
	return e.priority == other.priority && slices.EqualFunc(e.ranges, other.ranges, func(a, b keyRange) bool {
		return bytes.Equal(a.low, b.low) && bytes.Equal(a.high, b.high)
	})
}

// A lookup finds the best entry for a key, in a table of any kind. It has one
// hash table for each mask in use: one in all for an exact table, one for each
// prefix length for LPM. Ranges are masked out, and checked within the bucket.
type lookup struct {
	groups []*maskGroup
	byMask map[string]*maskGroup
	size   int
}

type maskGroup struct {
	mask    []byte
	buckets map[string][]*entry // by masked key; the highest priority is first
	ceiling int32               // no entry has a higher priority
}

func applyMask(dst, key, mask []byte) []byte {
	dst = dst[:len(mask)]
	for i, m := range mask {
		dst[i] = key[i] & m
	}
	return dst
}

// find returns nil on a miss. masked is scratch space as long as key.
func (x *lookup) find(key, masked []byte) *entry {
	var best *entry
	for _, g := range x.groups {
		if best != nil && g.ceiling <= best.priority {
			continue
		}
		for _, e := range g.buckets[string(applyMask(masked, key, g.mask))] {
			if best != nil && e.priority <= best.priority {
				break
			}
			if e.inRange(key) {
				best = e
			}
		}
	}
	return best
}

// A placement is where an entry belongs.
type placement struct{ mask, value string }

// position returns the index in its bucket of the entry that e would replace, or -1.
func (x *lookup) position(p placement, e *entry) int {
	if g := x.byMask[p.mask]; g != nil {
		return slices.IndexFunc(g.buckets[p.value], e.sameRankAndRanges)
	}
	return -1
}

// replace reports whether there was an entry for e to replace.
func (x *lookup) replace(p placement, e *entry) bool {
	i := x.position(p, e)
	if i >= 0 {
		x.byMask[p.mask].buckets[p.value][i] = e
	}
	return i >= 0
}

func (x *lookup) add(p placement, e *entry) {
	g := x.byMask[p.mask]
	if g == nil {
		g = &maskGroup{mask: []byte(p.mask), buckets: map[string][]*entry{}}
		x.byMask[p.mask], x.groups = g, append(x.groups, g)
	}
	bucket := g.buckets[p.value]
	i := len(bucket)
	for i > 0 && bucket[i-1].priority < e.priority {
		i--
	}
	g.buckets[p.value], g.ceiling = slices.Insert(bucket, i, e), max(g.ceiling, e.priority)
	x.size++
}

func (x *lookup) remove(p placement, e *entry) {
	i := x.position(p, e)
	if i < 0 {
		return
	}
	x.size--
	g := x.byMask[p.mask]
	if g.buckets[p.value] = slices.Delete(g.buckets[p.value], i, i+1); len(g.buckets[p.value]) == 0 {
		delete(g.buckets, p.value)
	}
	if len(g.buckets) == 0 {
		delete(x.byMask, p.mask)
		x.groups = slices.DeleteFunc(x.groups, func(other *maskGroup) bool { return other == g })
	}
}
