package configfile

import (
	"math"
	"regexp"
	"strings"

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
	c := &device.Config{Policy: device.DefaultPolicy, Treatments: map[string]device.Treatment{}, Forwarding: map[uint32]uint32{}}
	err := parse(path, data, fields{
		"policy": func(v value) error { return v.policy(&c.Policy) },
		"classes": func(v value) error {
			return v.pairs(func(name, v value) (err error) {
				c.Treatments[name.Value], err = v.treatment()
				return err
			})
		},
		"forwarding": func(v value) error { return v.forwarding(c.Forwarding) },
	})
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (v value) policy(p *device.Policy) error {
	return v.fields(fields{
		"act_on_midstream": boolean(&p.ActOnMidstream),
		"settle": func(v value) error {
			n, err := v.number(1, math.MaxUint16)
			p.Settle = uint16(n)
			return err
		},
	})
}

func (v value) treatment() (t device.Treatment, err error) {
	if word := strings.ToLower(v.Value); word == "drop" || word == "count" {
		return device.Treatment{Drop: word == "drop"}, nil
	} else if word != "" && !v.empty() {
		return t, v.errorf("expected count, drop, or such as {dscp: 46, port: 3}, and found %s", v.found())
	}
	err = v.fields(fields{
		"drop": boolean(&t.Drop),
		"dscp": func(v value) (err error) {
			t.Mark = true
			t.DSCP, err = v.dscp()
			return err
		},
		"port": func(v value) (err error) {
			t.Steer = true
			t.Port, err = v.port()
			return err
		},
	})
	if err == nil && t.Drop && (t.Mark || t.Steer) {
		err = v.errorf("a class that is dropped cannot also have a dscp or a port")
	}
	return t, err
}

var dscpName = regexp.MustCompile(`^(CS[0-7]|AF[1-4][1-3])$`)

// dscp takes a number, or a name from RFC 2474, 2597 or 3246.
func (v value) dscp() (uint8, error) {
	switch name := strings.ToUpper(v.Value); {
	case name == "EF":
		return 46, nil
	case dscpName.MatchString(name) && len(name) == 3:
		return 8 * (name[2] - '0'), nil
	case dscpName.MatchString(name):
		return 8*(name[2]-'0') + 2*(name[3]-'0'), nil
	}
	n, err := v.number(0, 63)
	if err != nil {
		return 0, v.errorf("expected a DSCP from 0 to 63, or EF, AF11 to AF43 or CS0 to CS7, and found %s", v.found())
	}
	return uint8(n), nil
}

func (v value) port() (uint32, error) {
	n, err := v.number(0, math.MaxUint32)
	return uint32(n), err
}

func (v value) forwarding(routes map[uint32]uint32) error {
	return v.pairs(func(key, v value) error {
		from, err := key.port()
		if err != nil {
			return err
		}
		if _, repeated := routes[from]; repeated {
			return key.errorf("port %d is forwarded twice", from)
		}
		routes[from], err = v.port()
		return err
	})
}
