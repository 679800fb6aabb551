package netsim

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
)

// Family is a kind of network that a Generator draws.
type Family string

// The families. Tree is the thesis's; the others are built as people build them.
const (
	Tree       Family = ""
	Dumbbell   Family = "dumbbell"
	ParkingLot Family = "parking-lot"
	LeafSpine  Family = "leaf-spine"
	Mesh       Family = "mesh"
	Ring       Family = "ring"
)

// A layout links routers 0 to routers-1, and returns what draws the routers of each flow.
type layout func(b *blueprint, routers int) func(flow int) []int

var layouts = map[Family]layout{
	Dumbbell: (*blueprint).dumbbell, ParkingLot: (*blueprint).parkingLot, LeafSpine: (*blueprint).leafSpine,
	Mesh: (*blueprint).mesh, Ring: (*blueprint).ring,
}

// blueprint is a network by design: unlike in a tree, like parts tend to be alike, and that makes flows fall in step.
type blueprint struct {
	Generator
	random *rand.Rand
	Topology
}

func (b *blueprint) build(l layout) *Topology {
	routers, queue := int(b.Routers.draw(b.random)), b.QueueSize.draw(b.random)
	if b.random.IntN(3) == 0 {
		queue = max(b.QueueSize.Min, min(defaultQueueSize, b.QueueSize.Max))
	}
	algorithms := [][]Algorithm{{Cubic}, {Cubic}, {Reno}, {Cubic, Reno}}[b.random.IntN(4)]
	addNode := func() int {
		id := len(b.Nodes)
		b.Nodes = append(b.Nodes, Node{ID: id, Algorithm: algorithms[b.random.IntN(len(algorithms))], QueueSize: queue})
		return id
	}
	for range routers {
		addNode()
	}
	across, access := l(b, routers), b.access()
	for i := range int(b.Generator.Flows.draw(b.random)) {
		route := slices.Concat([]int{addNode()}, across(i), []int{addNode()})
		last := len(route) - 1
		access(route[0], route[1], true)
		access(route[last], route[last-1], false)
		b.Topology.Flows = append(b.Topology.Flows, Flow{ID: i, HostA: route[0], HostB: route[last], Route: route})
	}
	return &b.Topology
}

// access returns what joins a host to its router. Such links are short, and mostly the fastest that there are.
func (b *blueprint) access() func(host, router int, sends bool) {
	fastest, style := b.random.IntN(5) > 0, b.random.IntN(6)
	return func(host, router int, sends bool) {
		bandwidth, delay := b.Bandwidth.Max, b.Delay.Min
		if !fastest {
			bandwidth = max(b.Bandwidth.draw(b.random), b.Bandwidth.draw(b.random))
		}
		if style == 0 {
			delay = 0
		} else if style == 1 || style > 2 && sends {
			delay = b.Delay.first(0.4).drawLow(b.random)
		}
		b.link(host, router, bandwidth, delay)
	}
}

func (b *blueprint) link(lhs, rhs int, bandwidth, delay float64) {
	b.Links = append(b.Links, Link{len(b.Links), lhs, rhs, bandwidth, delay, b.Loss.draw(b.random)})
}

// chain links each router to the next, by links that are all alike half of the time.
func (b *blueprint) chain(routers, links int) {
	alike := b.random.IntN(2) == 0
	var bandwidth, delay float64
	for i := range links {
		if i == 0 || !alike {
			bandwidth, delay = b.Bandwidth.drawLow(b.random), b.Delay.drawLow(b.random)
		}
		b.link(i, (i+1)%routers, bandwidth, delay)
	}
}

func (b *blueprint) dumbbell(int) func(int) []int {
	b.link(0, 1, b.Bandwidth.drawLow(b.random), max(b.Delay.drawLow(b.random), b.Delay.drawLow(b.random)))
	bothWays := b.random.IntN(8) == 0
	return func(int) []int {
		if bothWays && b.random.IntN(3) == 0 {
			return []int{1, 0}
		}
		return []int{0, 1}
	}
}

// parkingLot has flows along the whole chain, which meet others at every link.
func (b *blueprint) parkingLot(routers int) func(int) []int {
	b.chain(routers, routers-1)
	paths, toEnd := newRoutes(b.Links), b.random.IntN(3) == 0
	return func(flow int) []int {
		from := flow%routers - 1
		if from < 0 || toEnd {
			return paths.between(max(from, 0), routers-1)
		}
		return []int{from, from + 1}
	}
}

// leafSpine sends each flow over a spine at random, as equal-cost multipath does.
func (b *blueprint) leafSpine(routers int) func(int) []int {
	spines, bandwidth, delay := routers/3, b.Bandwidth.drawLow(b.random), b.Delay.first(0.1).drawLow(b.random)
	for spine := range spines {
		for leaf := spines; leaf < routers; leaf++ {
			b.link(leaf, spine, bandwidth, delay)
		}
	}
	return func(int) []int {
		from, to := b.pair(routers - spines)
		if spines == 0 {
			return []int{from}
		}
		return []int{spines + from, b.random.IntN(spines), spines + to}
	}
}

// mesh is like a backbone: cities on a plane, each linked to the nearest one or two before it, in two capacities.
func (b *blueprint) mesh(routers int) func(int) []int {
	places, span := make([]complex128, routers), b.Delay.draw(b.random)
	capacities := [2]float64{b.Bandwidth.drawLow(b.random), b.Bandwidth.drawLow(b.random)}
	var earlier []int
	for i := range places {
		places[i] = complex(b.random.Float64(), b.random.Float64())
		distance := func(j int) float64 { return math.Hypot(real(places[i]-places[j]), imag(places[i]-places[j])) }
		slices.SortFunc(earlier, func(x, y int) int { return cmp.Compare(distance(x), distance(y)) })
		for _, j := range earlier[:min(i, 1+b.random.IntN(2))] {
			b.link(i, j, capacities[b.random.IntN(2)], math.Round(span*distance(j)/math.Sqrt2*1e3)/1e3)
		}
		earlier = append(earlier, i)
	}
	return b.shortest(routers)
}

func (b *blueprint) ring(routers int) func(int) []int {
	if routers == 2 {
		b.chain(routers, 1)
	} else {
		b.chain(routers, routers)
	}
	return b.shortest(routers)
}

func (b *blueprint) shortest(routers int) func(int) []int {
	paths := newRoutes(b.Links)
	return func(int) []int { return paths.between(b.pair(routers)) }
}

func (b *blueprint) pair(of int) (from, to int) {
	from = b.random.IntN(of)
	return from, (from + 1 + b.random.IntN(of-1)) % of
}

// first returns a share of the range, from its least value.
func (r Range) first(share float64) Range { return Range{r.Min, r.Min + share*(r.Max-r.Min), r.Step} }

// drawLow makes each doubling of the range about equally likely, as people's choices are.
func (r Range) drawLow(random *rand.Rand) float64 {
	return r.at(int64(math.Pow(float64(r.steps()+2), random.Float64())) - 1)
}
