package netsim

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// Range is the values Min, Min+Step, ... up to Max, all equally likely.
type Range struct{ Min, Max, Step float64 }

// Generator draws random networks. Its fields are those of the thesis's Table 5.1,
// in a Topology's units, and the family and the loss of links.
type Generator struct {
	Family                            Family
	Routers, Flows                    Range
	Bandwidth, Delay, Loss, QueueSize Range
	Duration                          float64
}

// Preset returns the generator of one of the thesis's data sets, D1 to D6, or of a Family.
func Preset(name string) (Generator, error) {
	g := Generator{
		Routers: Range{5, 12, 1}, Flows: Range{1, 10, 1},
		Bandwidth: Range{10, 100, 10}, Delay: Range{1, 50, 1}, Loss: Range{0, 0, 0.0001}, QueueSize: Range{125, 125, 1},
		Duration: 60,
	}
	switch name {
	case "D1", "D2":
	case "D3":
		g.Routers, g.Flows = Range{15, 25, 1}, Range{5, 15, 1}
	case "D4":
		g.QueueSize = Range{50, 200, 1}
	case "D5":
		g.QueueSize = Range{25, 25, 1}
	case "D6":
		g.QueueSize = Range{10, 200, 1}
	default:
		g.Family, g.Flows, g.QueueSize = Family(name), Range{2, 12, 1}, Range{20, 300, 1}
		switch g.Family {
		case Dumbbell:
			g.Routers, g.Flows = Range{2, 2, 1}, Range{2, 10, 1}
		case ParkingLot:
			g.Routers = Range{3, 6, 1}
		case LeafSpine, Ring:
			g.Routers = Range{4, 8, 1}
		case Mesh:
		default:
			return Generator{}, fmt.Errorf("there is no preset %q: choose from D1 to D6, %s, %s, %s, %s and %s",
				name, Dumbbell, ParkingLot, LeafSpine, Mesh, Ring)
		}
	}
	return g, nil
}

// Generate draws the topology that belongs to a seed, which is any text: routers,
// and for each flow two hosts of its own. A tree leaves out routers that no flow crosses.
func (g Generator) Generate(seed string) (*Topology, error) {
	if err := g.check(); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewChaCha8(sha256.Sum256([]byte(seed))))
	var t *Topology
	if g.Family == Tree {
		t = g.tree(random)
	} else {
		t = (&blueprint{Generator: g, random: random}).build(layouts[g.Family])
	}
	t.NodeCount, t.LinkCount, t.FlowCount = len(t.Nodes), len(t.Links), len(t.Flows)
	t.Duration, t.Graphviz = g.Duration, graphviz(t.Links)
	return t, nil
}

func (g Generator) tree(random *rand.Rand) *Topology {
	d := draft{Generator: g, random: random, nodeOf: map[int]int{}, linked: map[int]bool{}}
	d.parent = randomTree(random, int(g.Routers.draw(random)))
	for range int(g.Flows.draw(random)) {
		d.addFlow()
	}
	return &d.topology
}

func (g Generator) check() error {
	const maxBuilt = 1000 // routers, since a leaf-spine's links grow as their square
	if g.Family != Tree && (layouts[g.Family] == nil || g.Routers.Max > maxBuilt) {
		return fmt.Errorf("there is no family %q of %v routers; the limit is %d", g.Family, g.Routers.Max, maxBuilt)
	}
	for _, r := range []Range{g.Routers, g.Flows} {
		if r.Min != math.Trunc(r.Min) || r.Step != math.Trunc(r.Step) {
			return errors.New("routers and flows come in whole numbers")
		}
	}
	return cmp.Or(
		g.Routers.check(bounds{"routers", 2, 100_000, ""}), g.Flows.check(bounds{"flows", 1, 10_000, ""}),
		g.Bandwidth.check(bandwidthBounds), g.Delay.check(delayBounds), g.Loss.check(lossBounds),
		g.QueueSize.check(queueBounds), durationBounds.check(g.Duration))
}

// resolution is the finest step of a range.
const resolution = 1e-9

func (r Range) check(b bounds) error {
	if err := cmp.Or(b.check(r.Min), b.check(r.Max)); err != nil {
		return err
	}
	if r.Min > r.Max {
		return fmt.Errorf("%s: the least, %v, is above the most, %v", b.name, r.Min, r.Max)
	}
	return bounds{"the step of " + b.name, resolution, b.most, b.unit}.check(r.Step)
}

func (r Range) draw(random *rand.Rand) float64 { return r.at(random.Int64N(r.steps() + 1)) }

// Decimal steps are inexact in binary: these two reach Max all the same, and stay short in print.
func (r Range) steps() int64 { return int64((r.Max-r.Min)/r.Step + 1e-6) }

func (r Range) at(step int64) float64 {
	return min(r.Max, math.Round((r.Min+float64(step)*r.Step)*(1/resolution))/(1/resolution))
}

// randomTree returns each node's parent in a uniformly random tree whose root is
// the last node, by decoding a random Prüfer sequence.
func randomTree(random *rand.Rand, nodes int) []int {
	sequence, children := make([]int, nodes-2), make([]int, nodes)
	for i := range sequence {
		sequence[i] = random.IntN(nodes)
		children[sequence[i]]++
	}
	parent := make([]int, nodes-1)
	scanned := slices.Index(children, 0)
	leaf := scanned
	for _, node := range sequence {
		parent[leaf] = node
		if children[node]--; children[node] == 0 && node < scanned {
			leaf = node
		} else {
			scanned += 1 + slices.Index(children[scanned+1:], 0)
			leaf = scanned
		}
	}
	parent[leaf] = nodes - 1
	return parent
}

// draft is a topology that grows flow by flow.
type draft struct {
	Generator
	random   *rand.Rand
	topology Topology
	parent   []int
	nodeOf   map[int]int  // the id of each router that a flow crosses
	linked   map[int]bool // the routers whose link to their parent exists
}

func (d *draft) addFlow() {
	routers := len(d.parent) + 1
	from := d.random.IntN(routers)
	to := (from + 1 + d.random.IntN(routers-1)) % routers
	route := []int{d.addNode()}
	up, down := d.toRoot(from), d.toRoot(to)
	for len(up) > 1 && len(down) > 1 && up[len(up)-2] == down[len(down)-2] {
		up, down = up[:len(up)-1], down[:len(down)-1]
	}
	down = down[:len(down)-1] // both now end where they meet
	slices.Reverse(down)
	for _, router := range slices.Concat(up, down) {
		if _, ok := d.nodeOf[router]; !ok {
			d.nodeOf[router] = d.addNode()
		}
		route = append(route, d.nodeOf[router])
	}
	route = append(route, d.addNode())

	d.addLink(route[0], route[1])
	for _, router := range slices.Concat(up[:len(up)-1], down) {
		if !d.linked[router] {
			d.linked[router] = true
			d.addLink(d.nodeOf[router], d.nodeOf[d.parent[router]])
		}
	}
	d.addLink(route[len(route)-2], route[len(route)-1])
	d.topology.Flows = append(d.topology.Flows, Flow{
		ID: len(d.topology.Flows), HostA: route[0], HostB: route[len(route)-1], TimeLimit: new(d.Duration), Route: route,
	})
}

func (d *draft) toRoot(router int) []int {
	path := []int{router}
	for router < len(d.parent) {
		router = d.parent[router]
		path = append(path, router)
	}
	return path
}

func (d *draft) addNode() int {
	id := len(d.topology.Nodes)
	algorithm := []Algorithm{Cubic, Reno}[d.random.IntN(2)]
	d.topology.Nodes = append(d.topology.Nodes, Node{ID: id, Algorithm: algorithm, QueueSize: d.QueueSize.draw(d.random)})
	return id
}

func (d *draft) addLink(lhs, rhs int) {
	d.topology.Links = append(d.topology.Links, Link{
		ID: len(d.topology.Links), LHS: lhs, RHS: rhs,
		Bandwidth: d.Bandwidth.draw(d.random), Delay: d.Delay.draw(d.random), Loss: d.Loss.draw(d.random),
	})
}

func graphviz(links []Link) string {
	var text strings.Builder
	text.WriteString("strict graph links {\n")
	for _, link := range links {
		fmt.Fprintf(&text, "N%d -- N%d [label=\"%v Mbit/s, %v ms\"];\n", link.LHS, link.RHS, link.Bandwidth, link.Delay)
	}
	return text.String() + "}"
}
