// Package netsim describes networks of TCP flows, draws them at random, and
// simulates them packet by packet, with a simulator of its own or with ns-3.
package netsim

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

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
	HostA     int      `json:"host_a"`
	HostB     int      `json:"host_b"`
	Start     float64  `json:"start"`      // seconds
	TimeLimit *float64 `json:"time_limit"` // seconds after Start, or nil
	DataLimit *int64   `json:"data_limit"` // bytes, or nil
	Route     []int    `json:"route"`      // node ids, from HostA to HostB
}

// ReadTopology reads and checks a topology file.
func ReadTopology(path string) (*Topology, error) { return jsonfile.Load(path, decodeTopology) }

func decodeTopology(name string, data []byte) (*Topology, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, fmt.Errorf("%s is empty", name)
	}
	t := new(Topology)
	if err := jsonfile.Decode(name, data, t); err != nil {
		return nil, err
	}
	_, err := t.resolve()
	if err := cmp.Or(checkLinkKeys(data), err); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

// checkLinkKeys finds the omissions that would otherwise pass as a valid 0.
func checkLinkKeys(data []byte) error {
	var file struct {
		Links []struct {
			ID              int
			LHS, RHS, Delay *float64
		}
	}
	if err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &file); err != nil {
		return err
	}
	for _, link := range file.Links {
		if link.LHS == nil || link.RHS == nil || link.Delay == nil {
			return fmt.Errorf("link %d: lhs, rhs and delay must all be given", link.ID)
		}
	}
	return nil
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
