package netsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"

	"github.com/wiresum/wiresum/internal/jsonfile"
	"github.com/wiresum/wiresum/trainer/netsim/internal/netmap"
)

// ReadTopology reads and checks a topology file.
func ReadTopology(path string) (*Topology, error) { return jsonfile.Load(path, decodeTopology) }

func decodeTopology(name string, data []byte) (*Topology, error) {
	t, _, err := decodeNetwork(name, data, Assumptions{})
	if err != nil {
		return nil, err
	}
	if err := t.Complete(); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil
}

// ReadNetwork reads a topology, or a map in GML or GraphML, and says what it had
// to assume. The result may lack flows and routes, and is checked by Complete.
func ReadNetwork(path string, assumed Assumptions) (t *Topology, warnings []string, err error) {
	data, err := jsonfile.Read(path)
	if err != nil {
		return nil, nil, err
	}
	return decodeNetwork(path, data, assumed)
}

// foreign are formats that people also keep networks in.
var foreign = []struct {
	name string
	sign *regexp.Regexp
}{
	{"SNDlib's format", regexp.MustCompile(`SNDlib|sndlib\.zib\.de`)},
	{"a containerlab topology", regexp.MustCompile(`(?m)^topology:`)},
	{"a Graphviz drawing", regexp.MustCompile(`(?m)^\s*(strict\s+)?(di)?graph\b[^\[\n]*\{`)},
	{"a Mininet script", regexp.MustCompile(`(?m)^\s*(from|import) mininet`)},
	{"GEXF", regexp.MustCompile(`<gexf`)},
	{"NetworkX's node-link JSON", regexp.MustCompile(`"multigraph"\s*:`)},
	{"a GNS3 project", regexp.MustCompile(`"project_id"\s*:`)},
	{"neither JSON, GML nor GraphML", regexp.MustCompile(`^\s*[^\s{]`)},
}

func decodeNetwork(name string, data []byte, assumed Assumptions) (t *Topology, warnings []string, err error) {
	text, _, err := transform.String(textunicode.BOMOverride(transform.Nop), string(data))
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, nil, fmt.Errorf("%s is empty", name)
	}
	if decode := netmap.Decoder(text); decode != nil {
		m, err := decode(name, text)
		if err != nil {
			return nil, nil, err
		}
		return fromMap(name, m, assumed)
	}
	var w written
	if err := jsonfile.Decode(name, []byte(text), &w); err != nil {
		return nil, nil, explain(name, text, err)
	}
	if assumed != (Assumptions{}) {
		return nil, nil, fmt.Errorf("%s gives its own bandwidths, delays and queue sizes; only a map takes others",
			name)
	}
	if t, err = w.topology(); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	}
	return t, nil, nil
}

// embedded matches the names of Go's that an error gives to the fields of written.
var embedded = regexp.MustCompile(`\b(Topology|Node|Link|Flow)\.([a-z_]+")`)

// explain says why a text is no topology in JSON.
func explain(name, text string, err error) error {
	for _, format := range foreign {
		if format.sign.MatchString(text[:min(len(text), 4096)]) {
			return fmt.Errorf("%s is %s, and cannot be read: save the network as GraphML or GML, "+
				"as NetworkX can, or in the JSON that tcp generate writes", name, format.name)
		}
	}
	return errors.New(embedded.ReplaceAllString(err.Error(), "$2"))
}

// written is a Topology as people write it, with numbers or names for ids.
type written struct {
	Topology
	Nodes []struct {
		Node
		ID label `json:"id"`
	} `json:"nodes"`
	Links []struct {
		Link
		ID    label    `json:"id"`
		LHS   label    `json:"lhs"`
		RHS   label    `json:"rhs"`
		Delay *float64 `json:"delay"` // whose omission would otherwise pass as a valid 0
	} `json:"links"`
	Flows []struct {
		Flow
		ID    label   `json:"id"`
		HostA label   `json:"host_a"`
		HostB label   `json:"host_b"`
		Route []label `json:"route"`
	} `json:"flows"`
}

// label is an id: a number, a name, or empty if there is none.
type label string

func (l *label) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || string(data) == "null" {
		return json.Unmarshal(data, (*string)(l))
	}
	number, err := strconv.ParseFloat(string(data), 64)
	if err != nil {
		return fmt.Errorf("an id is a number or a name, and not %.40s", data)
	}
	if *l = label(data); strings.ContainsAny(string(data), ".eE") {
		*l = label(strconv.FormatFloat(number, 'f', -1, 64))
	}
	return nil
}

// identify keeps ids that are all numbers. Otherwise an item's place becomes its id, and its id a name.
func identify(labels []label) (ids []int, names []string) {
	named := slices.ContainsFunc(labels, func(l label) bool {
		_, err := strconv.Atoi(string(l))
		return err != nil
	})
	for i, l := range labels {
		if id, _ := strconv.Atoi(string(l)); named {
			ids, names = append(ids, i), append(names, string(l))
		} else {
			ids, names = append(ids, id), append(names, "")
		}
	}
	return ids, names
}

func (w *written) topology() (*Topology, error) {
	t, nodes := &w.Topology, map[label]int{}
	var labels [3][]label
	for _, n := range w.Nodes {
		labels[0] = append(labels[0], n.ID)
	}
	for _, l := range w.Links {
		labels[1] = append(labels[1], l.ID)
	}
	for _, f := range w.Flows {
		labels[2] = append(labels[2], f.ID)
	}
	ids, names := identify(labels[0])
	for i, n := range w.Nodes {
		if _, taken := nodes[n.ID]; taken || n.ID == "" {
			return nil, fmt.Errorf("two nodes have the id %s, or one has none", n.ID)
		}
		n.Node.ID, n.Name, n.Algorithm, nodes[n.ID] = ids[i], cmp.Or(n.Name, names[i]), n.Algorithm.usual(), ids[i]
		t.Nodes = append(t.Nodes, n.Node)
	}
	var err error
	node := func(field string, id label) int {
		number, ok := nodes[id]
		if !ok {
			err = cmp.Or(err, fmt.Errorf("%s names node %.60s, which does not exist", field, cmp.Or(id, `""`)))
		}
		return number
	}
	ids, names = identify(labels[1])
	for i, l := range w.Links {
		if l.LHS == "" || l.RHS == "" || l.Delay == nil {
			err = errors.New("lhs, rhs and delay must all be given")
		}
		if l.Link.LHS, l.Link.RHS = node("lhs", l.LHS), node("rhs", l.RHS); err != nil {
			return nil, fmt.Errorf("link %s: %w", cmp.Or(names[i], strconv.Itoa(ids[i])), err)
		}
		l.Link.ID, l.Link.Delay = ids[i], *l.Delay
		t.Links = append(t.Links, l.Link)
	}
	ids, names = identify(labels[2])
	for i, f := range w.Flows {
		f.Flow.ID, f.Name = ids[i], cmp.Or(f.Name, names[i])
		f.Flow.HostA, f.Flow.HostB = node("host_a", f.HostA), node("host_b", f.HostB)
		for _, id := range f.Route {
			f.Flow.Route = append(f.Flow.Route, node("its route", id))
		}
		if err != nil {
			return nil, fmt.Errorf("flow %s: %w", f.Label(), err)
		}
		t.Flows = append(t.Flows, f.Flow)
	}
	return t, nil
}

// usual returns the name in ns-3 of an algorithm that is called as people call it, or else the same.
func (a Algorithm) usual() Algorithm {
	plain := strings.NewReplacer("ns3::", "", "tcp", "", "_", "", "-", "", " ", "").Replace(strings.ToLower(string(a)))
	return cmp.Or(map[string]Algorithm{"cubic": Cubic, "reno": Reno, "linuxreno": Reno, "newreno": NewReno}[plain], a)
}

// printable keeps a name from steering a terminal, and spells its accents one way.
func printable(name string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsControl(c) {
			return ' '
		}
		return c
	}, norm.NFC.String(name))
}
