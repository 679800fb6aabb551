package netsim

import (
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/internal/testing/must"
)

// The two maps are of one network: a degree of the equator is 111.2 km, or 0.556 ms.
const (
	gml = `# drawn by hand
graph [
  node [ id 0 label "A &amp; B" Longitude 0 Latitude 0 graphics [ id 9 ] ]
  node [ id 1 label "Hub" ]
  node [ id 2 label "Washington, DC" Longitude 20 Latitude 0 ]
  node [ id 7 label "hub" Longitude 0 Latitude 30 ]
  edge [ source 0 target 1 LinkSpeedRaw 2e7 ]
  edge [ source 1 target 0 LinkLabel "30 Mbps" ]
  edge [ source 1 target 2 ]
  edge [ source 0 target 7 bandwidth 10 ]
  edge [ source 7 target 2 delay 40 bandwidth 10 ]
]`
	graphML = `<?xml version="1.0" encoding="utf-8"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="l" for="node" attr.name="label"/><key id="x" for="node" attr.name="Longitude"/>
<key id="y" for="node" attr.name="Latitude"><default>0</default></key>
<key id="b" for="edge" attr.name="bandwidth"/><key id="d" for="edge" attr.name="delay"/><graph edgedefault="directed">
<node id="0"><data key="l">A &amp; B</data><data key="x">0</data></node><node id="1"><data key="l">Hub</data></node>
<node id="2"><data key="l">Washington, DC</data><data key="x">20</data></node>
<node id="7"><data key="l">hub</data><data key="x">0</data><data key="y">30</data></node>
<edge source="0" target="1"><data key="b">50</data></edge><edge source="1" target="0"><data key="b">50</data></edge>
<edge source="1" target="2"/><edge source="0" target="7"><data key="b">10</data></edge>
<edge source="7" target="2"><data key="b">10</data><data key="d">40</data></edge></graph></graphml>`
)

func withFlows(t *testing.T, flows string) (*Topology, error) {
	topology, _, err := decodeNetwork("m", []byte(gml), Assumptions{})
	path := filepath.Join(t.TempDir(), "f.csv")
	must.Do(t, err)
	must.Do(t, os.WriteFile(path, []byte(flows), 0o600))
	if _, err := topology.ReadFlows(path); err != nil {
		return nil, err
	}
	return topology, topology.Complete()
}

func TestMaps(t *testing.T) {
	want := []Link{{0, 0, 1, 50, 5.56, 0}, {1, 1, 2, 100, 5.56, 0}, {2, 0, 3, 10, 16.679, 0}, {3, 3, 2, 10, 40, 0}}
	for _, text := range []string{gml, graphML} {
		got, warnings, err := decodeNetwork("m", []byte(text), Assumptions{Bandwidth: 100})
		must.Do(t, err)
		if !reflect.DeepEqual(got.Links, want) || got.Nodes[0].Name != "A & B" || got.Nodes[3].Name != "hub#7" {
			t.Errorf("got %+v", got)
		}
		if all := strings.Join(warnings, "\n"); !strings.Contains(all, "without a speed") ||
			!strings.Contains(all, "amid") {
			t.Errorf("the warnings are %q", warnings)
		}
	}
}

func TestFlowsAndWhatIfs(t *testing.T) {
	base := must.Get(withFlows(t, "Src;Dst;TCP;Count;Start\na & b;Washington, DC;Reno;2;1,5\nHub#1;A & B;;;\n"))(t)
	routers := func(f Flow) []int { return f.Route[1 : len(f.Route)-1] }
	if f := base.Flows[1]; len(base.Flows) != 3 || f.Start != 1.5 || base.Nodes[f.HostA].Algorithm != Reno ||
		!reflect.DeepEqual(routers(f), []int{0, 1, 2}) {
		t.Fatalf("got %+v", base.Flows)
	}
	changed := must.Get(base.WhatIf([]Change{{"Washington, DC,hub#1", 0}, {"2", 77}}))(t)
	if !reflect.DeepEqual(routers(changed.Flows[0]), []int{0, 3, 2}) || changed.Links[1].Bandwidth != 77 ||
		base.Links[2].Bandwidth != 10 || changed.Complete() != nil {
		t.Errorf("got %+v", changed)
	}
	if cut := must.Get(base.WhatIf([]Change{{"0", 0}, {"3", 0}}))(t); len(cut.Flows) != 0 {
		t.Errorf("%+v still have routes", cut.Flows)
	}
	_, err := base.WhatIf([]Change{{"hub#1,hub#7", 0}})
	wantError(t, err, "no link joins Hub#1 and hub#7")
}

func TestBadFlowsNameTheirLine(t *testing.T) {
	for row, want := range map[string]string{
		"A & B,Paris,,,":            `f.csv:2: there is no node "Paris"`,
		"A & B,hub,,,":              `may be "Hub#1" or "hub#7"`,
		"A & B,A & B,,,":            "ends where it begins",
		"A & B,hub#7,bbr,,":         `f.csv:2: "bbr" is none of`,
		"A & B,hub#7,,60,":          "f.csv:2: start is 60",
		"A & B,hub#7,,,hub#1>hub#7": "must lead from A & B",
	} {
		_, err := withFlows(t, "from,to,algorithm,start,route\n"+row+"\n")
		wantError(t, err, want)
	}
}

func TestTopologiesAsPeopleTypeThem(t *testing.T) {
	got := must.Get(decodeTopology("f", []byte(`{"sim_duration": 1,
"nodes": [{"id": "a", "queue_size": 9, "tcp_congestion_algo": "CUBIC"}, {"id": "b", "queue_size": 9},
          {"id": "c", "queue_size": 9, "tcp_congestion_algo": "reno"}],
"links": [{"lhs": "a", "rhs": "c", "bandwidth": 1, "delay": 9}, {"lhs": "a", "rhs": "b", "bandwidth": 1, "delay": 1},
          {"lhs": "b", "rhs": "c", "bandwidth": 1, "delay": 1}],
"flows": [{"id": "up", "host_a": "a", "host_b": "c"},
          {"id": "down", "host_a": "c", "host_b": "a", "route": ["c", "a"]}]}`)))(t)
	if paths := must.Get(got.Paths())(t); !reflect.DeepEqual(paths, [][]int{{2, 4}, {1}}) ||
		got.Nodes[0].Algorithm != Cubic || got.Nodes[2].Algorithm != Reno || got.Flows[1].Label() != "down" {
		t.Errorf("got %+v", got)
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"name: ring\ntopology:\n  nodes:\n":     "containerlab",
		"?SNDlib native format; type: network":  "SNDlib",
		"graph g {\n a -- b\n}":                 "Graphviz",
		`{"sim_duration": "1"}`:                 `"sim_duration" cannot be`,
		"a,b\n":                                 "save the network as GraphML",
		gml:                                     "4 nodes and 4 links",
		gml[:len(gml)-1]:                        "f:11: the file ends",
		strings.Replace(gml, "t 7", "t 8", 1):   "f:10: the edge",
		strings.Replace(gml, "30 ]", "99 ]", 1): "f:6: latitude is 99",
		graphML[:300]:                           "XML syntax error on line 4",
	} {
		_, err := decodeTopology("f", []byte(text))
		wantError(t, err, want)
	}
}

func TestEveryFamilyCanBeSimulated(t *testing.T) {
	for family := range layouts {
		g := must.Get(Preset(string(family)))(t)
		for seed := range 40 {
			g.Routers = Range{2, float64(2 + seed/4), 1}
			must.Get(must.Get(g.Generate(string(rune(seed))))(t).Paths())(t)
		}
	}
}

func FuzzMap(f *testing.F) {
	f.Add(gml)
	f.Add(graphML)
	f.Fuzz(func(t *testing.T, text string) {
		got, _, err := decodeNetwork("m", []byte(text), Assumptions{})
		for i := 0; err == nil && i < len(got.Links); i++ {
			if l := got.Links[i]; math.IsNaN(l.Delay + l.Bandwidth) {
				t.Errorf("got %+v", l)
			}
		}
	})
}
