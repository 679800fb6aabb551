package netsim

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/spatial/r3"

	"github.com/wiresum/wiresum/trainer/netsim/internal/netmap"
)

// Assumptions stand in for what a map does not say. Each that is 0 has a default.
type Assumptions struct {
	Bandwidth float64 // Mbit/s, of links without a speed: the median of the others, or 100
	Delay     float64 // ms, of links whose ends have no place: 1
	QueueSize float64 // kB: 10 ms of the node's fastest link, and at least 125
}

// survey turns a map into a topology.
type survey struct {
	Assumptions
	Topology
	name     string
	ids      map[string]int
	places   map[int]r3.Vec // on the unit sphere
	warnings []string
}

func fromMap(name string, m *netmap.Map, assumed Assumptions) (*Topology, []string, error) {
	s := &survey{Assumptions: assumed, name: name, ids: map[string]int{}, places: map[int]r3.Vec{}}
	s.Duration, s.Bandwidth, s.Delay = 60, cmp.Or(s.Bandwidth, s.usualBandwidth(m.Edges)), cmp.Or(s.Delay, 1)
	if err := s.addNodes(m.Nodes); err != nil {
		return nil, nil, err
	}
	if err := s.addLinks(m.Edges, m.Directed); err != nil {
		return nil, nil, err
	}
	for _, l := range s.Links {
		for _, n := range []*Node{&s.Nodes[l.LHS], &s.Nodes[l.RHS]} {
			n.QueueSize = cmp.Or(s.QueueSize, max(n.QueueSize, l.Bandwidth*10/8))
		}
	}
	return &s.Topology, s.warnings, nil
}

func (s *survey) warn(count int, format string, args ...any) {
	if count > 0 {
		s.warnings = append(s.warnings, fmt.Sprintf("%s: %s: %d", s.name, fmt.Sprintf(format, args...), count))
	}
}

// number returns the first of some attributes that an item has, or NaN.
func (s *survey) number(item netmap.Item, b bounds, names ...string) (float64, error) {
	for _, name := range names {
		if text := item.Attributes[name]; text != "" {
			value, err := strconv.ParseFloat(text, 64)
			if b.name = name; err != nil {
				return 0, fmt.Errorf("%s:%d: %s is %.40q, and must be a number of%s", s.name, item.Line, name, text,
					b.unit)
			} else if err := b.check(value); err != nil {
				return 0, fmt.Errorf("%s:%d: %w", s.name, item.Line, err)
			}
			return value, nil
		}
	}
	return math.NaN(), nil
}

func (s *survey) addNodes(items []netmap.Item) error {
	labelled := map[string]int{}
	for _, item := range items {
		labelled[strings.ToLower(item.Attributes["label"])]++
	}
	for i, item := range items {
		id, label := item.Attributes["id"], item.Attributes["label"]
		if _, taken := s.ids[id]; taken || id == "" {
			return fmt.Errorf("%s:%d: a node needs an id of its own, and this one has %.40q", s.name, item.Line, id)
		}
		if label != "" && labelled[strings.ToLower(label)] > 1 {
			label += "#" + id
		}
		s.ids[id] = i
		s.Nodes = append(s.Nodes, Node{ID: i, Name: cmp.Or(label, id), QueueSize: defaultQueueSize})
		north, errNorth := s.number(item, bounds{"", -90, 90, " degrees"}, "latitude", "lat")
		east, errEast := s.number(item, bounds{"", -360, 360, " degrees"}, "longitude", "lon")
		if err := cmp.Or(errNorth, errEast); err != nil {
			return err
		}
		if north, east := north*math.Pi/180, east*math.Pi/180; !math.IsNaN(north + east) {
			s.places[i] = r3.Vec{X: math.Cos(north) * math.Cos(east), Y: math.Cos(north) * math.Sin(east),
				Z: math.Sin(north)}
		}
	}
	return nil
}

func (s *survey) addLinks(items []netmap.Item, directed bool) error {
	var guessed, parallel int
	between := map[[2]int]int{}
	for _, item := range items {
		lhs, okLHS := s.ids[item.Attributes["source"]]
		rhs, okRHS := s.ids[item.Attributes["target"]]
		if !okLHS || !okRHS {
			return fmt.Errorf("%s:%d: the edge from %.40q to %.40q names a node that does not exist",
				s.name, item.Line, item.Attributes["source"], item.Attributes["target"])
		}
		bandwidth, errBandwidth := s.bandwidth(item)
		delay, errDelay := s.number(item, delayBounds, "delay", "latency")
		if err := cmp.Or(errBandwidth, errDelay); err != nil {
			return err
		}
		if math.IsNaN(bandwidth) {
			bandwidth, guessed = s.Bandwidth, guessed+1
		}
		ends := [2]int{min(lhs, rhs), max(lhs, rhs)}
		switch i, known := between[ends]; {
		case lhs == rhs:
		case known:
			if l := &s.Links[i]; l.LHS == lhs || !directed { // or else it is the way back
				l.Bandwidth, parallel = min(l.Bandwidth+bandwidth, bandwidthBounds.most), parallel+1
			}
		default:
			between[ends] = len(s.Links)
			s.Links = append(s.Links, Link{ID: len(s.Links), LHS: lhs, RHS: rhs, Bandwidth: bandwidth, Delay: delay})
		}
	}
	s.warn(guessed, "links without a speed, given %v Mbit/s (see --bandwidth)", s.Bandwidth)
	s.warn(parallel, "parallel links, added to the first")
	s.measure()
	return nil
}

func (s *survey) usualBandwidth(items []netmap.Item) float64 {
	var known []float64
	for _, item := range items {
		if bandwidth, err := s.bandwidth(item); err == nil && bandwidth > 0 {
			known = append(known, bandwidth)
		}
	}
	slices.Sort(known)
	return append(known, 100)[len(known)/2]
}

var speedLabel = regexp.MustCompile(`(?i)^(\d+(?:\.\d+)?) ?([kmg])(?:bps|bit/s|b/s|bit|b)\b`)

// bandwidth returns Mbit/s, or NaN.
func (s *survey) bandwidth(item netmap.Item) (float64, error) {
	raw, errRaw := s.number(item, bounds{"", 0, 1e15, " bit/s"}, "linkspeedraw")
	if raw > 0 || errRaw != nil {
		return max(bandwidthBounds.least, min(raw/1e6, bandwidthBounds.most)), errRaw
	}
	if parts := speedLabel.FindStringSubmatch(cmp.Or(item.Attributes["linklabel"],
		item.Attributes["label"])); parts != nil {
		speed, _ := strconv.ParseFloat(parts[1], 64) // as the pattern shows
		return speed * map[string]float64{"k": 1e-3, "m": 1, "g": 1e3}[strings.ToLower(parts[2])], nil
	}
	return s.number(item, bandwidthBounds, "bandwidth", "capacity", "bw")
}

// measure gives links the delay of light in fibre along the great circle.
func (s *survey) measure() {
	const earthRadius, fibre = 6371, 200 // km, and km in a ms
	if !slices.ContainsFunc(s.Links, func(l Link) bool { return math.IsNaN(l.Delay) }) {
		return
	}
	placed, guessed := len(s.places), 0
	for s.placeAmidNeighbours() {
	}
	s.warn(len(s.places)-placed, "nodes without coordinates, placed amid their neighbours")
	for i := range s.Links {
		l := &s.Links[i]
		a, placed := s.places[l.LHS]
		if b := s.places[l.RHS]; math.IsNaN(l.Delay) && placed {
			l.Delay = math.Round(math.Atan2(r3.Norm(r3.Cross(a, b)), r3.Dot(a, b))*earthRadius/fibre*1e3) / 1e3
		} else if math.IsNaN(l.Delay) {
			l.Delay, guessed = s.Delay, guessed+1
		}
	}
	s.warn(guessed, "links without a length, given %v ms (see --delay)", s.Delay)
}

func (s *survey) placeAmidNeighbours() bool {
	sums := map[int]r3.Vec{}
	for _, l := range s.Links {
		for _, ends := range [][2]int{{l.LHS, l.RHS}, {l.RHS, l.LHS}} {
			_, placed := s.places[ends[0]]
			if neighbour, ok := s.places[ends[1]]; ok && !placed {
				sums[ends[0]] = r3.Add(sums[ends[0]], neighbour)
			}
		}
	}
	for node, sum := range sums {
		s.places[node] = r3.Scale(1/max(r3.Norm(sum), 1e-9), sum)
	}
	return len(sums) > 0
}
