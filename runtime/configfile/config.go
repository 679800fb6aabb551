package configfile

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/wiresum/wiresum/runtime/device"
)

// ReadConfig reads a policy, treatments and forwarding. What the file leaves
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
	}{(*boolean)(&c.Policy.ActOnMidstream), (*settle)(&c.Policy.Settle)}
	var file struct{ Version, Policy, Classes, Forwarding yaml.Node }
	var classes map[string]treatment
	var routes map[port]port
	if err := parse(path, data, func(root *yaml.Node) error {
		err := cmp.Or(load(root, &file),
			load(&file.Policy, &policy), load(&file.Classes, &classes), load(&file.Forwarding, &routes))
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

type (
	treatment device.Treatment
	settle    uint16
	port      uint32
	dscp      uint8
)

func (s *settle) UnmarshalYAML(n *yaml.Node) error { return number(n, s, 1, math.MaxUint16) }
func (p *port) UnmarshalYAML(n *yaml.Node) error   { return number(n, p, 0, math.MaxUint32) }

func (t *treatment) UnmarshalYAML(n *yaml.Node) error {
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
	}
	err := load(n, &given)
	if t.Mark = given.DSCP != nil; t.Mark {
		t.DSCP = uint8(*given.DSCP)
	}
	if t.Steer = given.Port != nil; t.Steer {
		t.Port = uint32(*given.Port)
	}
	if t.Drop = bool(given.Drop); err == nil && t.Drop && (t.Mark || t.Steer) {
		return errorAt(n, "a class that is dropped cannot also have a dscp or a port")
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
