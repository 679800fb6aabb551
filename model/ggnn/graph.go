package ggnn

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/wiresum/wiresum/model/dataflow"
	"github.com/wiresum/wiresum/model/matrix"
)

// Representation is a way to draw a network as a graph, numbered as in Schwegmann's thesis.
type Representation int

// Each has a node for every flow, and for every queue that carries data.
const (
	Interfaces Representation = 1 // a flow is joined to its queues
	Paths      Representation = 2 // through a node for each hop, which knows its place
	Devices    Representation = 3 // a flow is joined to hosts and routers, and those to the queues of their links
)

// The sparse inputs of a program. The last three pick and sum edges one by one, for the residual cell.
const (
	edgesInput = iota
	delaysInput
	sourcesInput
	targetsInput
	sumsInput
)

// Graph is a network as a model sees it. Its first nodes are the flows, and the next the Queues.
type Graph struct {
	*Analysis
	Inputs dataflow.Inputs
}

// drawing is a graph under construction.
type drawing struct {
	*Analysis
	nodes         matrix.Matrix
	edges, delays matrix.Sparse // a term's row hears its column
	nodeOfPort    []int
	nodeOfDevice  map[int]int
}

// Graph draws the network for models of a shape.
func (a *Analysis) Graph(shape Shape) *Graph {
	d := &drawing{
		Analysis: a, nodes: matrix.New(len(a.flows)+len(a.Queues), shape.featureCount()),
		nodeOfPort: make([]int, len(a.ports)), nodeOfDevice: map[int]int{},
	}
	for i, port := range a.Queues {
		d.nodeOfPort[port] = len(a.flows) + i
		describe(d.nodes.Row(len(a.flows) + i)[len(flowFeatures):], portFeatures, &a.ports[port])
	}
	for i := range a.flows {
		describe(d.nodes.Row(i), flowFeatures, &a.flows[i])
		d.joinFlow(i, shape.Representation)
	}
	if shape.Opening > 0 {
		d.describeOpening()
	}
	if shape.Representation == Devices {
		for _, port := range a.Queues {
			d.join(d.nodeOfPort[port], d.device(port), 1, 1)
			d.join(d.nodeOfPort[port], d.device(port^1), 1, 1)
		}
	}
	n := d.nodes.Rows
	d.edges.Rows, d.edges.Columns, d.delays.Rows, d.delays.Columns = n, n, n, n
	normalize(d.edges)
	sparse := []matrix.Sparse{edgesInput: d.edges, delaysInput: d.delays}
	if shape.Cell == Residual {
		sparse = append(sparse, edgeByEdge(d.edges)...)
	}
	return &Graph{a, dataflow.Inputs{Dense: []matrix.Matrix{d.nodes}, Sparse: sparse}}
}

func (d *drawing) describeOpening() {
	for i := range d.flows {
		describe(d.nodes.Row(i)[othersColumn+len(otherFeatures):], flowOpeningFeatures, &d.flows[i])
	}
	for _, port := range d.Queues {
		row := d.nodes.Row(d.nodeOfPort[port])
		describe(row[len(row)-len(portOpeningFeatures):], portOpeningFeatures, &d.ports[port])
	}
}

// joinFlow weighs edges so that a flow hears most from the queues that hold it
// back, and a queue from the flows that fill it.
func (d *drawing) joinFlow(flow int, representation Representation) {
	f := &d.flows[flow]
	losses := floats.Sum(f.Losses) + 1
	for hop, port := range f.Path {
		p, queue := &d.ports[port], d.nodeOfPort[port]
		grip, part := f.Losses[hop]/losses+math.Pow(p.load(), 3)+0.02, f.rate/p.carried+0.5/p.flows
		switch representation {
		case Interfaces:
			d.join(flow, queue, grip, part)
		case Paths:
			path := d.addNode(1, 2*float64(hop)/float64(len(f.Path))-1, 0)
			d.join(flow, path, grip, 1)
			d.join(path, queue, 1, part)
		case Devices:
			d.join(flow, d.device(port), grip, part)
			if hop == len(f.Path)-1 {
				d.join(flow, d.device(port^1), grip, part)
			}
		}
		// A correction of a queue's use changes the round trips through it.
		_, slope := Use.Correct(p.Use, 0)
		if weight := slope * p.Limit / p.Rate / f.rtt() / rttScale; weight > 0 {
			d.delays.Add(flow, queue, min(weight, maxFeature))
		}
	}
}

func (d *drawing) join(a, b int, aHears, bHears float64) {
	d.edges.Add(a, b, aHears)
	d.edges.Add(b, a, bHears)
}

var othersColumn = len(flowFeatures) + len(portFeatures)

// addNode appends a node with values for otherFeatures.
func (d *drawing) addNode(others ...float64) int {
	d.nodes.Values = append(d.nodes.Values, make([]float64, d.nodes.Columns)...)
	d.nodes.Rows++
	copy(d.nodes.Row(d.nodes.Rows - 1)[othersColumn:], others)
	return d.nodes.Rows - 1
}

func (d *drawing) device(port int) int {
	device := d.Network.Ports[port].Device
	if _, ok := d.nodeOfDevice[device]; !ok {
		d.nodeOfDevice[device] = d.addNode(0, 0, 1)
	}
	return d.nodeOfDevice[device]
}

// normalize makes a node's message a weighted mean, which stays in range in a graph of any size.
func normalize(edges matrix.Sparse) {
	totals := make([]float64, edges.Rows)
	for _, t := range edges.Terms {
		totals[t.Row] += t.Weight
	}
	for i, t := range edges.Terms {
		edges.Terms[i].Weight /= totals[t.Row]
	}
}

func edgeByEdge(edges matrix.Sparse) []matrix.Sparse {
	sources, sums := matrix.Sparse{Rows: len(edges.Terms), Columns: edges.Rows}, matrix.Sparse{Rows: edges.Rows, Columns: len(edges.Terms)}
	targets := sources
	for i, t := range edges.Terms {
		sources.Add(i, t.Column, 1)
		targets.Add(i, t.Row, 1)
		sums.Add(t.Row, i, t.Weight)
	}
	return []matrix.Sparse{sources, targets, sums}
}

// Metric is one of a model's outputs.
type Metric int

// The metrics, in the order of the outputs.
const (
	RTT Metric = iota
	Rate
	Use
)

// What one unit of an output changes: the logarithm of RTT, and the square root of use.
const (
	rttScale = 0.1
	useScale = 0.125
)

// maxOutput keeps a correction finite.
const maxOutput = 10

// Correct applies a model's output to an estimate. It also returns the slope by the output.
func (m Metric) Correct(estimate, output float64) (value, slope float64) {
	output = max(-maxOutput, min(output, maxOutput))
	switch m {
	case RTT:
		value = estimate * math.Exp(rttScale*output)
		return value, rttScale * value
	case Rate:
		value = estimate * math.Exp(output)
		return value, value
	}
	root := math.Sqrt(estimate) + useScale*output
	return min(root*root, 1), 2 * useScale * root
}

// Correct applies the outputs of a model's program to the baseline.
func (g *Graph) Correct(outputs []matrix.Matrix) Prediction {
	p := Prediction{slices.Clone(g.Baseline.RTT), slices.Clone(g.Baseline.Rate), slices.Clone(g.Baseline.Use)}
	for i := range p.RTT {
		p.RTT[i], _ = RTT.Correct(p.RTT[i], outputs[RTT].Values[i])
		p.Rate[i], _ = Rate.Correct(p.Rate[i], outputs[Rate].Values[i])
	}
	for i, port := range g.Queues {
		p.Use[port], _ = Use.Correct(p.Use[port], outputs[Use].Values[len(p.RTT)+i])
	}
	return p
}
