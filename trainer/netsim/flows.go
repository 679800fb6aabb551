package netsim

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/wiresum/wiresum/internal/csvin"
)

// flowColumns are the names that each column of a table of flows may have.
var flowColumns = map[string][]string{
	"from":      {"from", "source", "src", "sender", "origin", "host_a"},
	"to":        {"to", "destination", "dst", "dest", "target", "receiver", "host_b"},
	"name":      {"name", "id", "flow"},
	"algorithm": {"algorithm", "tcp", "cc", "cca", "congestion_control", "tcp_congestion_algo"},
	"route":     {"route", "path"},
	"count":     {"count", "flows"},
	"start":     {"start", "start_s"},
	"duration":  {"duration", "duration_s", "time_limit"},
	"bytes":     {"bytes", "size", "size_bytes", "data_limit"},
	"bandwidth": {"bandwidth", "access", "mbps", "bandwidth_mbps"},
}

// flowTable adds the rows of a table to a topology.
type flowTable struct {
	*Topology
	rows    *csvin.Reader
	columns map[string]int
	nodes   directory
	fastest map[int]float64 // of each node's links
	nextID  int             // above those of all nodes and links
}

// ReadFlows replaces the flows by those of a CSV file, and says which columns it left unread.
// Each flow gets two hosts of its own, at the nodes that its row names.
func (t *Topology) ReadFlows(path string) (warnings []string, err error) {
	rows, err := csvin.Open(path)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	f := &flowTable{Topology: t, rows: rows, columns: map[string]int{}, nodes: t.directory(),
		fastest: map[int]float64{}}
	unread := slices.Clone(rows.Columns)
	for _, column := range slices.Sorted(maps.Keys(flowColumns)) {
		if names := flowColumns[column]; rows.Has(names...) || column == "from" || column == "to" {
			if f.columns[column], err = rows.Column(names...); err != nil {
				return nil, err
			}
			unread[f.columns[column]] = ""
		}
	}
	if unread = slices.DeleteFunc(unread, func(name string) bool { return name == "" }); len(unread) > 0 {
		warnings = []string{fmt.Sprintf("%s: these columns are not read: %.40q", path, unread)}
	}
	for _, l := range t.Links {
		f.fastest[l.LHS], f.fastest[l.RHS] = max(f.fastest[l.LHS], l.Bandwidth), max(f.fastest[l.RHS], l.Bandwidth)
		f.nextID = max(f.nextID, l.ID+1)
	}
	for _, n := range t.Nodes {
		f.nextID = max(f.nextID, n.ID+1)
	}
	t.Flows, t.NodeCount, t.LinkCount, t.FlowCount = nil, 0, 0, 0
	for rows.Next() {
		if err := f.addRow(); err != nil {
			return nil, err
		}
	}
	if rows.Err() == nil && t.Flows == nil {
		return nil, fmt.Errorf("%s: there are no rows below the header", path)
	}
	return warnings, rows.Err()
}

func (f *flowTable) text(column string) string {
	if i, ok := f.columns[column]; ok {
		return f.rows.Text(i)
	}
	return ""
}

func (f *flowTable) addRow() (err error) {
	const maxFlows = 100_000
	number := func(column string, b bounds) (value float64) {
		if b.name = column; f.text(column) == "" || err != nil {
			return 0
		}
		if value, err = f.rows.Number(f.columns[column]); err == nil && b.check(value) != nil {
			err = f.rows.Errorf("%w", b.check(value))
		}
		return value
	}
	node := func(name string) Node {
		n, errFinding := f.nodes.find(name)
		if errFinding != nil {
			err = cmp.Or(err, f.rows.Errorf("%w", errFinding))
		}
		return n
	}
	from, to := node(f.text("from")), node(f.text("to"))
	flow := Flow{Name: f.text("name"), Start: number("start", bounds{"", 0, f.Duration - 1e-6, " s"})}
	if seconds := number("duration", timeLimitBounds); seconds > 0 {
		flow.TimeLimit = &seconds
	}
	if bytes := int64(number("bytes", dataLimitBounds)); bytes > 0 {
		flow.DataLimit = &bytes
	}
	var route []int
	for name := range strings.FieldsFuncSeq(f.text("route"), func(c rune) bool { return c == '>' }) {
		route = append(route, node(name).ID)
	}
	count := number("count", bounds{"", 1, float64(maxFlows - len(f.Flows)), ""})
	access, algorithm := number("bandwidth", bandwidthBounds), cmp.Or(Algorithm(f.text("algorithm")).usual(), Cubic)
	switch errAlgorithm := algorithm.check(); {
	case err != nil:
		return err
	case errAlgorithm != nil:
		return f.rows.Errorf("%w", errAlgorithm)
	case from.ID == to.ID:
		return f.rows.Errorf("the flow ends where it begins, at %s", from.Label())
	case route != nil && (route[0] != from.ID || route[len(route)-1] != to.ID):
		return f.rows.Errorf("the route must lead from %s to %s", from.Label(), to.Label())
	}
	for range max(1, int(count)) {
		flow.ID = len(f.Flows)
		if flow.HostA, flow.HostB = f.addHost(from, access, algorithm), f.addHost(to, 0, ""); route != nil {
			flow.Route = slices.Concat([]int{flow.HostA}, route, []int{flow.HostB})
		}
		f.Flows = append(f.Flows, flow)
	}
	return nil
}

func (f *flowTable) addHost(at Node, bandwidth float64, algorithm Algorithm) int {
	id := f.nextID
	f.nextID++
	f.Nodes = append(f.Nodes, Node{id, fmt.Sprint(at.Label(), ":", len(f.Flows)), algorithm, at.QueueSize})
	f.Links = append(f.Links, Link{ID: id, LHS: id, RHS: at.ID, Bandwidth: cmp.Or(bandwidth, f.fastest[at.ID], 1)})
	return id
}

// directory finds nodes by their labels, in any letter case.
type directory map[string][]Node

func (t *Topology) directory() directory {
	d := directory{}
	for _, n := range t.Nodes {
		name := strings.ToLower(n.Label())
		d[name] = append(d[name], n)
		if shared, _, numbered := strings.Cut(name, "#"); numbered {
			d[shared] = append(d[shared], n)
		}
	}
	return d
}

func (d directory) find(name string) (Node, error) {
	name = strings.TrimSpace(printable(name))
	found := d[strings.ToLower(name)]
	if exact := slices.IndexFunc(found, func(n Node) bool { return n.Label() == name }); exact >= 0 {
		return found[exact], nil
	}
	switch len(found) {
	case 0:
		names := slices.Sorted(maps.Keys(d))
		near, _ := slices.BinarySearch(names, strings.ToLower(name))
		return Node{}, fmt.Errorf("there is no node %.60q; nearest in the alphabet are %.40q",
			name, names[max(0, near-2):min(len(names), near+2)])
	case 1:
		return found[0], nil
	}
	return Node{}, fmt.Errorf("%.60q may be %q or %q", name, found[0].Label(), found[1].Label())
}
