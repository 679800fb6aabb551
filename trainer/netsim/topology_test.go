package netsim

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wiresum/wiresum/internal/testing/must"
)

const campusFile = "../../examples/tcp/campus.json"

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got the error %v, want one with %q", err, want)
	}
}

func TestPathsFollowTheRoutes(t *testing.T) {
	want := [][]int{{6, 0, 2, 13}, {8, 4, 13}, {10, 1, 9}, {8, 0, 11}}
	if got := must.Get(must.Get(ReadTopology(campusFile))(t).Paths())(t); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestErrorsNameWhatIsBroken(t *testing.T) {
	campus := string(must.Get(os.ReadFile(campusFile))(t))
	for _, c := range []struct{ old, new, want string }{
		{"[10, 1, 2, 3, 30]", "[10, 2, 3, 30]", "f.json: flow 0: its route goes from node 10 to node 2, but no link joins them"},
		{"[10, 1, 2, 3, 30]", "[10, 1, 2, 1, 3, 30]", "flow 0: its route visits node 1 twice"},
		{"[10, 1, 2, 3, 30]", "[10, 1, 9, 30]", "flow 0: its route names node 9, which does not exist"},
		{"[11, 1, 3, 30]", "[1, 3, 30]", "flow 1: its route begins at node 1, but host_a is 11"},
		{"[11, 1, 3, 30]", "[11, 1, 3]", "flow 1: its route ends at node 3, but host_b is 30"},
		{"[11, 1, 3, 30]", "[11]", "flow 1: its route must list at least two nodes"},
		{`"lhs": 2, "rhs": 3`, `"lhs": 2, "rhs": 4`, "link 1: rhs names node 4"},
		{`"lhs": 2, "rhs": 3`, `"lhs": 2, "rhs": 2`, "link 1: it joins node 2 to itself"},
		{`"lhs": 2, "rhs": 3`, `"lhs": 2, "rhs": 1`, "link 1: link 0 already joins nodes 2 and 1"},
		{`"bandwidth": 30`, `"bandwidth": 0`, "link 1: bandwidth is 0, and must be from 0.001 to 400000 Mbit/s"},
		{`"bandwidth": 30`, `"bandwidth": "30Mbps"`, "f.json:14:"},
		{`"bandwidth": 30`, `"speed": 30`, `unknown field "speed"`},
		{`"delay": 8`, `"delay": null`, "link 1: lhs, rhs and delay must all be given"},
		{campus, "\n", "f.json is empty"},
		{`"delay": 8`, `"delay": -8`, "link 1: delay is -8"},
		{`"delay": 8`, `"delay": 8, "loss": 2`, "link 1: loss is 2"},
		{`"id": 2, "queue`, `"id": 1, "queue`, "two nodes have the id 1"},
		{`"queue_size": 60`, `"queue_size": 1`, "node 3: queue_size is 1"},
		{"TcpLinuxReno", "TcpBbr", `node 11: tcp_congestion_algo "ns3::TcpBbr" is none of`},
		{"ns3::TcpLinuxReno", "", "flow 1: its sender, node 11, has no tcp_congestion_algo"},
		{`"start": 5`, `"start": 30`, "flow 2: start is 30"},
		{`"time_limit": 20`, `"time_limit": 0`, "flow 2: time_limit is 0"},
		{"5000000", "0", "flow 3: data_limit is 0"},
		{`"sim_duration": 30`, `"sim_duration": 30, "link_count": 6`, "link_count is 6, but 7 are listed"},
		{`"sim_duration": 30,`, "", "sim_duration is 0"},
	} {
		_, err := decodeTopology("f.json", []byte(strings.Replace(campus, c.old, c.new, 1)))
		wantError(t, err, c.want)
	}
}

// FuzzTopology also checks that what is accepted can be simulated.
func FuzzTopology(f *testing.F) {
	f.Add(must.Get(os.ReadFile(campusFile))(f))
	f.Fuzz(func(t *testing.T, data []byte) {
		if topology, err := decodeTopology("f.json", data); err == nil {
			advance(t, must.Get(NewSimulator(topology, SimulatorOptions{}))(t), 100*time.Millisecond)
		}
	})
}
