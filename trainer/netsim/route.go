package netsim

import (
	"container/heap"
	"math"
	"slices"
)

// routes finds the paths of least delay through links, and among those the ones of fewest hops.
type routes struct {
	next  map[int][]hop
	trees map[int]map[int]int // by destination: each node's next on the way there
}

type hop struct {
	from, to int
	delay    int64 // ns, so that equal sums are equal
	count    int
}

func newRoutes(links []Link) *routes {
	r := &routes{next: map[int][]hop{}, trees: map[int]map[int]int{}}
	for _, l := range links {
		delay := int64(math.Round(l.Delay * 1e6))
		r.next[l.LHS] = append(r.next[l.LHS], hop{l.LHS, l.RHS, delay, 1})
		r.next[l.RHS] = append(r.next[l.RHS], hop{l.RHS, l.LHS, delay, 1})
	}
	return r
}

// between returns the nodes from one to another, or nil if no links join them.
func (r *routes) between(from, to int) []int {
	const maxTrees = 64 // bounds the memory, where every flow has a receiver of its own
	if r.trees[to] == nil {
		if len(r.trees) == maxTrees {
			clear(r.trees)
		}
		r.trees[to] = r.tree(to)
	}
	if _, reached := r.trees[to][from]; !reached {
		return nil
	}
	route := []int{from}
	for from != to {
		from = r.trees[to][from]
		route = append(route, from)
	}
	return route
}

// tree is Dijkstra's search. gonum's breaks ties in the order of a map, and a prediction must repeat.
func (r *routes) tree(root int) map[int]int {
	parent, frontier := map[int]int{}, &hops{{from: root, to: root}}
	for frontier.Len() > 0 {
		h := heap.Pop(frontier).(hop)
		if _, reached := parent[h.to]; reached {
			continue
		}
		parent[h.to] = h.from
		for _, next := range r.next[h.to] {
			heap.Push(frontier, hop{h.to, next.to, h.delay + next.delay, h.count + 1})
		}
	}
	return parent
}

type hops []hop

func (h hops) Len() int      { return len(h) }
func (h hops) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *hops) Push(x any)   { *h = append(*h, x.(hop)) }

func (h hops) Less(i, j int) bool {
	key := func(x hop) []int64 { return []int64{x.delay, int64(x.count), int64(x.from)} }
	return slices.Compare(key(h[i]), key(h[j])) < 0
}

func (h *hops) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
