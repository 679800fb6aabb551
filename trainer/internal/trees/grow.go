package trees

import (
	"cmp"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/wiresum/wiresum/model"
)

// leastGain keeps rounding errors from passing for a useful split.
const leastGain = 1e-9

// grower grows trees by the Gini criterion.
type grower struct {
	Options
	data    Data
	random  *rand.Rand
	columns []column
	order   []int // of the inputs; shuffled as they are drawn
	weights []int // by row

	histogram       []int // by bin, then by class; zero between uses
	below, occupied []int
}

func newGrower(data Data, options Options) *grower {
	inputs := len(data.Rows[0])
	g := &grower{
		Options: options, data: data, random: rand.New(rand.NewPCG(options.Seed, 2)),
		weights: make([]int, len(data.Rows)), histogram: make([]int, maxBins*data.Classes), below: make([]int, data.Classes),
	}
	g.Depth, g.Leaves = cmp.Or(g.Depth, math.MaxInt), cmp.Or(g.Leaves, math.MaxInt)
	g.Inputs = cmp.Or(g.Inputs, int(math.Ceil(math.Sqrt(float64(inputs)))))
	for input := range inputs {
		g.columns, g.order = append(g.columns, newColumn(data.Rows, input)), append(g.order, input)
	}
	return g
}

// bud is a leaf that may yet be split.
type bud struct {
	rows   []int
	counts []int // the rows' weight, by class
	weight int
	depth  int
	branch *model.Branch // that leads here
	best   split
}

type split struct {
	gain      float64
	input     int
	lastBin   int // that goes below
	threshold float64
}

// grow fits a tree to some rows, which it reorders. The split that gains most
// is made first, so a limit on leaves drops the least useful.
func (g *grower) grow(rows []int) Tree {
	var nodes []*node
	buds := []*bud{g.newBud(rows, 0, new(model.Branch))} // by rising gain
	for len(buds) < g.Leaves && buds[len(buds)-1].best.gain > leastGain {
		b := buds[len(buds)-1]
		node := &node{Input: b.best.input, Threshold: b.best.threshold}
		*b.branch, nodes, buds = model.Branch(len(nodes)), append(nodes, node), buds[:len(buds)-1]
		below, above := g.partition(b.rows, b.best)
		for _, child := range []*bud{g.newBud(below, b.depth+1, &node.Below), g.newBud(above, b.depth+1, &node.Above)} {
			at, _ := slices.BinarySearchFunc(buds, child, func(a, b *bud) int { return cmp.Compare(a.best.gain, b.best.gain) })
			buds = slices.Insert(buds, at, child)
		}
	}
	t := Tree{Nodes: make([]node, len(nodes))}
	for leaf, b := range buds {
		*b.branch, t.Leaves = model.ToLeaf(leaf), append(t.Leaves, b.shares())
	}
	for i, node := range nodes {
		t.Nodes[i] = *node
	}
	return t
}

func (b *bud) shares() []float64 {
	shares := make([]float64, len(b.counts))
	for class, count := range b.counts {
		shares[class] = float64(count) / float64(b.weight)
	}
	return shares
}

func (g *grower) partition(rows []int, s split) (below, above []int) {
	bins, n := g.columns[s.input].bins, 0
	for i, row := range rows {
		if int(bins[row]) <= s.lastBin {
			rows[i], rows[n] = rows[n], row
			n++
		}
	}
	return rows[:n], rows[n:]
}

func (g *grower) newBud(rows []int, depth int, branch *model.Branch) *bud {
	b := &bud{rows: rows, counts: make([]int, g.data.Classes), depth: depth, branch: branch}
	for _, row := range rows {
		b.counts[g.data.Labels[row]] += g.weights[row]
		b.weight += g.weights[row]
	}
	if depth == g.Depth || slices.Max(b.counts) == b.weight {
		return b
	}
	for drawn, tried := 0, 0; drawn < len(g.order) && tried < g.Inputs; drawn++ {
		other := drawn + g.random.IntN(len(g.order)-drawn)
		g.order[drawn], g.order[other] = g.order[other], g.order[drawn]
		if g.tryInput(b, g.order[drawn]) {
			tried++
		}
	}
	return b
}

// tryInput improves a bud's best split if an input can, and reports whether the input varies.
func (g *grower) tryInput(b *bud, input int) bool {
	c := &g.columns[input]
	occupied, weight := g.fillHistogram(b.rows, c), 0
	clear(g.below)
	for i, bin := range occupied {
		counts := g.histogram[bin*len(g.below):][:len(g.below)]
		for class, count := range counts {
			g.below[class], weight, counts[class] = g.below[class]+count, weight+count, 0
		}
		if weight == b.weight {
			break
		}
		// A side that is large and pure has shown where it ends, so the other
		// gets more of the gap between them.
		below, above, whole := b.purities(g.below, weight)
		if gain := below + above - whole; gain > b.best.gain {
			b.best = split{gain, input, bin, c.between(bin, occupied[i+1], above/(below+above))}
		}
	}
	return len(occupied) > 1
}

// fillHistogram returns the bins that have rows, in order. Visiting only those
// keeps the cost of a node in proportion to its rows.
func (g *grower) fillHistogram(rows []int, c *column) []int {
	var set [maxBins / 64]uint64
	for _, row := range rows {
		bin := c.bins[row]
		set[bin/64] |= 1 << (bin % 64)
		g.histogram[int(bin)*g.data.Classes+g.data.Labels[row]] += g.weights[row]
	}
	g.occupied = g.occupied[:0]
	for i, word := range set {
		for ; word != 0; word &= word - 1 {
			g.occupied = append(g.occupied, 64*i+bits.TrailingZeros64(word))
		}
	}
	return g.occupied
}

// purities returns weight × (1 - Gini impurity) for the two sides of a split,
// given the counts below it, and for the whole bud.
func (b *bud) purities(counts []int, weight int) (below, above, unsplit float64) {
	var part, rest, whole int // sums of squares
	for class, count := range counts {
		all := b.counts[class]
		part, rest, whole = part+count*count, rest+(all-count)*(all-count), whole+all*all
	}
	return float64(part) / float64(weight), float64(rest) / float64(b.weight-weight), float64(whole) / float64(b.weight)
}
