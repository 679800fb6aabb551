package netsim

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/wiresum/wiresum/trainer/netsim/internal/network"
)

const (
	maxItems    = 1_000_000 // nodes, links or flows
	maxDuration = 86_400    // seconds

	defaultQueueSize = 125 // kB, as in the thesis
)

// bounds are the values that a quantity may take.
type bounds struct {
	name        string
	least, most float64
	unit        string
}

var (
	// A packet passes through the queue even if the link is idle, so one must fit.
	queueBounds     = bounds{"queue_size", 2, 1e6, " kB"}
	bandwidthBounds = bounds{"bandwidth", 0.001, 400_000, " Mbit/s"}
	delayBounds     = bounds{"delay", 0, 10_000, " ms"}
	lossBounds      = bounds{"loss", 0, 1, ""}
	durationBounds  = bounds{"sim_duration", 1e-6, maxDuration, " s"}
	timeLimitBounds = bounds{"time_limit", 1e-6, maxDuration, " s"}
	dataLimitBounds = bounds{"data_limit", 1, 1e15, " bytes"}
)

func (b bounds) check(value float64) error {
	if value >= b.least && value <= b.most {
		return nil
	}
	plain := func(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }
	return fmt.Errorf("%s is %v, and must be from %s to %s%s", b.name, value, plain(b.least), plain(b.most), b.unit)
}

// resolver checks a topology while it turns ids into indexes.
type resolver struct {
	*Topology
	network  network.Network
	nodeByID map[int]int
	portOf   map[[2]int]int // by the ids of the sending and the receiving node
}

func (t *Topology) resolve() (*network.Network, error) {
	if err := cmp.Or(durationBounds.check(t.Duration), checkCount("node", t.NodeCount, len(t.Nodes)),
		checkCount("link", t.LinkCount, len(t.Links)), checkCount("flow", t.FlowCount, len(t.Flows))); err != nil {
		return nil, err
	}
	r := resolver{Topology: t, nodeByID: map[int]int{}, portOf: map[[2]int]int{}}
	r.network.Duration = duration(t.Duration, time.Second)
	if err := addEach("node", t.Nodes, func(n Node) (int, string) { return n.ID, n.Label() }, r.addNode); err != nil {
		return nil, err
	}
	if err := addEach("link", t.Links, func(l Link) (int, string) { return l.ID, strconv.Itoa(l.ID) },
		r.addLink); err != nil {
		return nil, err
	}
	if err := addEach("flow", t.Flows, func(f Flow) (int, string) { return f.ID, f.Label() }, r.addFlow); err != nil {
		return nil, err
	}
	return &r.network, nil
}

func checkCount(kind string, stated, found int) error {
	switch {
	case found == 0:
		return fmt.Errorf("there are no %ss", kind)
	case found > maxItems:
		return fmt.Errorf("%d %ss are over the limit of %d", found, kind, maxItems)
	case stated != 0 && stated != found:
		return fmt.Errorf("%s_count is %d, but %d are listed", kind, stated, found)
	}
	return nil
}

func addEach[T any](kind string, items []T, idOf func(T) (int, string), add func(T) error) error {
	seen := make(map[int]bool, len(items))
	for _, item := range items {
		id, label := idOf(item)
		if seen[id] {
			return fmt.Errorf("two %ss have the id %d", kind, id)
		}
		seen[id] = true
		if err := add(item); err != nil {
			return fmt.Errorf("%s %s: %w", kind, label, err)
		}
	}
	return nil
}

func (r *resolver) addNode(node Node) error {
	if node.Algorithm != "" {
		if err := node.Algorithm.check(); err != nil {
			return fmt.Errorf("tcp_congestion_algo %w", err)
		}
	}
	r.nodeByID[node.ID] = r.network.Nodes
	r.network.Nodes++
	return queueBounds.check(node.QueueSize)
}

func (r *resolver) label(id int) string {
	if i, ok := r.nodeByID[id]; ok {
		return r.Nodes[i].Label()
	}
	return strconv.Itoa(id)
}

func (r *resolver) checkNode(field string, id int) error {
	if _, ok := r.nodeByID[id]; !ok {
		return fmt.Errorf("%s names node %d, which does not exist", field, id)
	}
	return nil
}

func (r *resolver) addLink(link Link) error {
	if err := cmp.Or(r.checkNode("lhs", link.LHS), r.checkNode("rhs", link.RHS),
		bandwidthBounds.check(link.Bandwidth), delayBounds.check(link.Delay), lossBounds.check(link.Loss)); err != nil {
		return err
	}
	if link.LHS == link.RHS {
		return fmt.Errorf("it joins node %s to itself", r.label(link.LHS))
	}
	if port, ok := r.portOf[[2]int{link.LHS, link.RHS}]; ok {
		return fmt.Errorf("link %d already joins nodes %s and %s", r.Links[port/2].ID, r.label(link.LHS),
			r.label(link.RHS))
	}
	for _, ends := range [][2]int{{link.LHS, link.RHS}, {link.RHS, link.LHS}} {
		node := r.nodeByID[ends[0]]
		r.portOf[ends] = len(r.network.Ports)
		r.network.Ports = append(r.network.Ports, network.Port{
			Node:  node,
			Rate:  int64(math.Round(link.Bandwidth * 1e6)),
			Delay: duration(link.Delay, time.Millisecond),
			Limit: int64(math.Round(r.Nodes[node].QueueSize * 1e3)),
			Loss:  link.Loss,
		})
	}
	return nil
}

func (r *resolver) addFlow(flow Flow) error {
	if err := cmp.Or(r.checkNode("host_a", flow.HostA), r.checkNode("host_b", flow.HostB)); err != nil {
		return err
	}
	path, err := r.path(flow)
	if err != nil {
		return err
	}
	resolved := network.Flow{
		Path:      path,
		Algorithm: network.Algorithm(r.Nodes[r.nodeByID[flow.HostA]].Algorithm),
		Start:     duration(flow.Start, time.Second),
		Stop:      r.network.Duration,
	}
	if resolved.Algorithm == "" {
		return fmt.Errorf("its sender, node %s, has no tcp_congestion_algo", r.label(flow.HostA))
	}
	if started := flow.Start >= 0 && flow.Start < r.Duration && resolved.Start < resolved.Stop; !started {
		return fmt.Errorf("start is %v, and must be from 0 to below sim_duration, %v s", flow.Start, r.Duration)
	}
	if flow.TimeLimit != nil {
		if err := timeLimitBounds.check(*flow.TimeLimit); err != nil {
			return err
		}
		resolved.Stop = min(resolved.Stop, resolved.Start+duration(*flow.TimeLimit, time.Second))
	}
	if flow.DataLimit != nil {
		if err := dataLimitBounds.check(float64(*flow.DataLimit)); err != nil {
			return err
		}
		resolved.Bytes = *flow.DataLimit
	}
	r.network.Flows = append(r.network.Flows, resolved)
	return nil
}

func (r *resolver) path(flow Flow) ([]int, error) {
	route := flow.Route
	switch {
	case len(route) == 0:
		return nil, fmt.Errorf("no route leads from node %s to node %s", r.label(flow.HostA), r.label(flow.HostB))
	case len(route) < 2:
		return nil, errors.New("its route must list at least two nodes, from host_a to host_b")
	case route[0] != flow.HostA:
		return nil, fmt.Errorf("its route begins at node %s, but host_a is %s", r.label(route[0]), r.label(flow.HostA))
	case route[len(route)-1] != flow.HostB:
		return nil, fmt.Errorf("its route ends at node %s, but host_b is %s",
			r.label(route[len(route)-1]), r.label(flow.HostB))
	}
	path := make([]int, len(route)-1)
	visited := map[int]bool{route[0]: true}
	for i, to := range route[1:] {
		if err := r.checkNode("its route", to); err != nil {
			return nil, err
		}
		if visited[to] {
			return nil, fmt.Errorf("its route visits node %s twice", r.label(to))
		}
		port, ok := r.portOf[[2]int{route[i], to}]
		if !ok {
			return nil, fmt.Errorf("its route goes from node %s to node %s, but no link joins them",
				r.label(route[i]), r.label(to))
		}
		path[i], visited[to] = port, true
	}
	return path, nil
}

func duration(amount float64, unit time.Duration) time.Duration {
	return time.Duration(math.Round(amount * float64(unit)))
}
