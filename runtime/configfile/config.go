package configfile

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/runtime/device"
	"github.com/wiresum/wiresum/traffic"
)

// ReadConfig reads a policy, actions and forwarding. What the file leaves
// out is the firmware's default.
func ReadConfig(path string) (*device.Config, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	return parseConfig(path, data)
}

func parseConfig(path string, data []byte) (*device.Config, error) {
	c := &device.Config{
		Policy: device.DefaultPolicy, Treatments: map[string]device.Treatment{}, Forwarding: map[uint32]uint32{},
	}
	policy := struct {
		ActOnMidstream *boolean `yaml:"act_on_midstream"`
		Settle         *settle
		Observe        *boolean
	}{(*boolean)(&c.Policy.ActOnMidstream), (*settle)(&c.Policy.Settle), (*boolean)(&c.Policy.Observe)}
	var file struct{ Version, Policy, Classes, Never, Forwarding yaml.Node }
	var classes map[string]action
	var routes map[port]port
	if err := parse(path, data, func(root *yaml.Node) error {
		err := cmp.Or(load(root, &file),
			load(&file.Policy, &policy), load(&file.Classes, &classes), load(&file.Forwarding, &routes), loadNever(&file.Never, c))
		if err == nil && 2*len(routes) < len(resolve(&file.Forwarding).Content) {
			return errorAt(&file.Forwarding, "a port is forwarded twice")
		}
		return err
	}); err != nil {
		return nil, err
	}
	for name, t := range classes {
		c.Treatments[name] = device.Treatment(t)
	}
	for from, to := range routes {
		c.Forwarding[uint32(from)] = uint32(to)
	}
	return c, nil
}

// loadNever reads a list of matches, or a single one.
func loadNever(n *yaml.Node, c *device.Config) error {
	items := resolve(n).Content
	if n = resolve(n); empty(n) {
		return nil
	} else if n.Kind != yaml.SequenceNode {
		items = []*yaml.Node{n}
	}
	for _, item := range items {
		var words []string
		var gather func(*yaml.Node, int)
		gather = func(n *yaml.Node, depth int) { // {net: 192.0.2.0/24, port: 53} reads as its words do
			words = append(words, resolve(n).Value)
			for _, child := range resolve(n).Content {
				if depth == 0 {
					gather(child, 1)
				} else {
					words = append(words, "[")
				}
			}
		}
		gather(item, 0)
		m, err := traffic.ParseMatch(strings.Join(words, " "))
		if err != nil {
			return errorAt(item, "%v", err)
		}
		if c.Never = append(c.Never, m); len(c.Patterns()) > frame.Exemptions || len(c.Never) > frame.Exemptions {
			return errorAt(item, "a device holds %d exemptions, and a range of ports may count as several",
				frame.Exemptions/2)
		}
	}
	return nil
}

type (
	action device.Treatment
	settle uint16
	port   uint32
	dscp   uint8
	rate   device.Limit
)

func (s *settle) UnmarshalYAML(n *yaml.Node) error { return number(n, s, 1, math.MaxUint16) }
func (p *port) UnmarshalYAML(n *yaml.Node) error   { return number(n, p, 0, math.MaxUint32) }

func (t *action) UnmarshalYAML(n *yaml.Node) error {
	if word := strings.ToLower(n.Value); word == "drop" || word == "count" {
		t.Drop = word == "drop"
		return nil
	} else if word != "" && !empty(n) {
		return expected(n, "count, drop, or such as {dscp: 46, port: 3}")
	}
	var given struct {
		Drop boolean
		DSCP *dscp
		Port *port
		Rate rate
	}
	err := load(n, &given)
	if t.Mark = given.DSCP != nil; t.Mark {
		t.DSCP = uint8(*given.DSCP)
	}
	if t.Steer = given.Port != nil; t.Steer {
		t.Port = uint32(*given.Port)
	}
	t.Drop, t.Limit = bool(given.Drop), device.Limit(given.Rate)
	if err == nil && t.Drop && (t.Mark || t.Steer || t.Limit > 0) {
		return errorAt(n, "a class that is dropped cannot also have a dscp, a port or a rate")
	}
	return err
}

var dscpName = regexp.MustCompile(`^(CS[0-7]|AF[1-4][1-3])$`)

// UnmarshalYAML takes a number, or a name from RFC 2474, 2597 or 3246.
func (d *dscp) UnmarshalYAML(n *yaml.Node) error {
	switch name := strings.ToUpper(n.Value); {
	case name == "EF":
		*d = 46
	case dscpName.MatchString(name) && len(name) == 3:
		*d = dscp(8 * (name[2] - '0'))
	case dscpName.MatchString(name):
		*d = dscp(8*(name[2]-'0') + 2*(name[3]-'0'))
	case number(n, d, 0, 63) != nil:
		return expected(n, "a DSCP from 0 to 63, or EF, AF11 to AF43 or CS0 to CS7")
	}
	return nil
}

var rateText = regexp.MustCompile(`^([0-9.]+) ?([kmg])(bit|bit/s|bps)$`)

// UnmarshalYAML takes bits per second, as tc writes them.
func (r *rate) UnmarshalYAML(n *yaml.Node) error {
	if parts := rateText.FindStringSubmatch(strings.ToLower(n.Value)); parts != nil && !strings.HasSuffix(n.Value, "Bps") {
		x, err := strconv.ParseFloat(parts[1], 64)
		if x *= math.Pow(1000, float64(1+strings.Index("kmg", parts[2]))); err == nil && x >= device.MinRate && x <= device.MaxRate {
			*r = rate(device.LimitOf(x))
			return nil
		}
	}
	return expected(n, "a rate from 100kbit to 100Gbit")
}
