// Package netsim describes networks of TCP flows, draws them at random, and
// simulates them packet by packet, with a simulator of its own or with ns-3.
package netsim

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

// Topology is a network and its flows, in the JSON of Schwegmann's thesis
// "Prediction of TCP Performance Metrics Using Deep Graph Neural Networks".
// The counts are optional, and checked where they are given.
type Topology struct {
	NodeCount int     `json:"node_count,omitempty"`
	Nodes     []Node  `json:"nodes"`
	LinkCount int     `json:"link_count,omitempty"`
	Links     []Link  `json:"links"`
	FlowCount int     `json:"flow_count,omitempty"`
	Flows     []Flow  `json:"flows"`
	Duration  float64 `json:"sim_duration"`       // seconds
	Graphviz  string  `json:"graphviz,omitempty"` // a drawing, which nothing here reads
}

// Node is a host or a router.
type Node struct {
	ID        int       `json:"id"`
	Name      string    `json:"name,omitempty"`
	Algorithm Algorithm `json:"tcp_congestion_algo,omitempty"` // of the flows that it sends
	QueueSize float64   `json:"queue_size"`                    // kB (1,000 bytes), at each of its ports
}

// Algorithm is a congestion control, by its name in ns-3.
type Algorithm string

// The algorithms. Reno counts acknowledged segments, as Linux does; NewReno
// counts acknowledgements, and so grows half as fast.
const (
	Cubic   = Algorithm(network.Cubic)
	Reno    = Algorithm(network.Reno)
	NewReno = Algorithm(network.NewReno)
)

func (a Algorithm) check() error {
	if a != Cubic && a != Reno && a != NewReno {
		return fmt.Errorf("%.40q is none of cubic, reno and newreno, which are all that is simulated", a)
	}
	return nil
}

// Link joins two nodes, alike in both directions. Link i of a topology has two
// ports: number 2i sends from LHS, and number 2i+1 from RHS.
type Link struct {
	ID        int     `json:"id"`
	LHS       int     `json:"lhs"`
	RHS       int     `json:"rhs"`
	Bandwidth float64 `json:"bandwidth"` // Mbit/s
	Delay     float64 `json:"delay"`     // ms, one way
	Loss      float64 `json:"loss"`      // the share of packets lost
}

// Flow is a TCP transfer from HostA to HostB, which sends as fast as it may.
type Flow struct {
	ID        int      `json:"id"`
	Name      string   `json:"name,omitempty"`
	HostA     int      `json:"host_a"`
	HostB     int      `json:"host_b"`
	Start     float64  `json:"start"`      // seconds
	TimeLimit *float64 `json:"time_limit"` // seconds after Start, or nil
	DataLimit *int64   `json:"data_limit"` // bytes, or nil
	Route     []int    `json:"route"`      // node ids, from HostA to HostB
}

// Label returns what a node is shown as: its name, or else its id.
func (n Node) Label() string { return cmp.Or(printable(n.Name), strconv.Itoa(n.ID)) }

// Label is the same for a flow.
func (f Flow) Label() string { return cmp.Or(printable(f.Name), strconv.Itoa(f.ID)) }

// Complete gives each flow without a route the one of least delay, and checks the topology.
func (t *Topology) Complete() error {
	if len(t.Flows) == 0 && len(t.Links) > 0 {
		return fmt.Errorf("it has %d nodes and %d links, but there are no flows: give tcp predict a CSV of them "+
			"with --flows, and for a topology to simulate --save", len(t.Nodes), len(t.Links))
	}
	paths := newRoutes(t.Links)
	for i := range t.Flows {
		if f := &t.Flows[i]; len(f.Route) == 0 {
			f.Route = paths.between(f.HostA, f.HostB)
		}
	}
	_, err := t.resolve()
	return err
}

// Save writes the topology to a file.
func (t *Topology) Save(path string) error { return jsonfile.Save(path, t) }

// Paths checks the topology, and returns for each flow the ports that its data
// leaves by, numbered as Link says. Acknowledgements leave by each port^1.
func (t *Topology) Paths() ([][]int, error) {
	n, err := t.resolve()
	if err != nil {
		return nil, err
	}
	paths := make([][]int, len(n.Flows))
	for i, flow := range n.Flows {
		paths[i] = flow.Path
	}
	return paths, nil
}
