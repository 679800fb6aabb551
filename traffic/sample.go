package traffic

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// MaxSamples is the most flows in a Dataset that is read from captures.
const MaxSamples = 50_000

// Reservoir is a uniform sample of the flows that it is offered. The same flows give the same sample.
type Reservoir struct {
	Samples []Sample
	Limit   int
	offered int
	random  rand.PCG
}

// Offer may keep a copy of a flow.
func (r *Reservoir) Offer(flow *Flow, class, capture int) {
	place := len(r.Samples)
	if r.offered++; place < r.Limit {
		r.Samples = append(r.Samples, Sample{})
	} else if place = r.draw(r.offered); place >= r.Limit {
		return
	}
	r.Samples[place] = Sample{Flow: flow.Clone(), Class: class, Capture: capture}
}

func (r *Reservoir) draw(n int) int { return int(r.random.Uint64() % uint64(n)) }

func (r *Reservoir) shrink(limit int) {
	for len(r.Samples) > limit {
		last := len(r.Samples) - 1
		r.Samples[r.draw(last+1)] = r.Samples[last]
		r.Samples, r.Limit = r.Samples[:last], limit
	}
	if cap(r.Samples) > 2*len(r.Samples) {
		r.Samples = slices.Clone(r.Samples)
	}
}

// evenSample shares a budget of flows evenly among classes, and within each among its captures.
type evenSample struct {
	budget, kept int
	classes      [][]*Reservoir // the last of each is that of the latest capture
	captures     []int          // which that is
}

func newEvenSample(classes, budget int) *evenSample {
	return &evenSample{budget: budget, classes: make([][]*Reservoir, classes), captures: make([]int, classes)}
}

// offer takes the flows of one capture after another's.
func (s *evenSample) offer(flow *Flow, class, capture int) {
	if s.classes[class] == nil || s.captures[class] != capture {
		s.classes[class], s.captures[class] = append(s.classes[class], &Reservoir{Limit: s.budget}), capture
	}
	r := s.classes[class][len(s.classes[class])-1]
	s.kept -= len(r.Samples)
	r.Offer(flow, class, capture)
	if s.kept += len(r.Samples); s.kept > s.budget+s.budget/8 {
		s.trim()
	}
}

func (s *evenSample) trim() {
	totals, sizes := make([]int, len(s.classes)), make([][]int, len(s.classes))
	for class, captures := range s.classes {
		for _, r := range captures {
			totals[class], sizes[class] = totals[class]+len(r.Samples), append(sizes[class], len(r.Samples))
		}
	}
	s.kept = 0
	for class, share := range fairShares(s.budget, totals) {
		for i, limit := range fairShares(share, sizes[class]) {
			s.classes[class][i].shrink(limit)
			s.kept += limit
		}
	}
}

// fairShares gives each what it wants, up to an equal share of what the more modest leave.
func fairShares(total int, wants []int) []int {
	shares, order := make([]int, len(wants)), make([]int, len(wants))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(wants[a], wants[b]) })
	for served, i := range order {
		shares[i] = min(wants[i], total/(len(order)-served))
		total -= shares[i]
	}
	return shares
}

// samples returns what is kept, in the order of captures and first packets.
func (s *evenSample) samples() []Sample {
	s.trim()
	samples := make([]Sample, 0, s.kept)
	for _, r := range slices.Concat(s.classes...) {
		samples = append(samples, r.Samples...)
	}
	slices.SortFunc(samples, func(a, b Sample) int {
		return cmp.Or(cmp.Compare(a.Capture, b.Capture), cmp.Compare(a.Number, b.Number))
	})
	return samples
}
