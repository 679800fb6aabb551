package configfile

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"path/filepath"

	"go.yaml.in/yaml/v4"
)

// Endpoint says how to reach one P4Runtime device.
type Endpoint struct {
	Address                   string
	DeviceID                  uint64
	Insecure, TLS             bool
	CA, Cert, Key, ServerName string
	Line                      int // in the inventory
}

// ReadInventory reads a list of devices. Each starts as base, then takes the
// file's defaults, then its own keys. Paths are relative to the file.
func ReadInventory(path string, base Endpoint) ([]Endpoint, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	return parseInventory(path, data, base)
}

func parseInventory(path string, data []byte, base Endpoint) (endpoints []Endpoint, err error) {
	err = parse(path, data, func(root *yaml.Node) error {
		var file struct{ Version, Defaults, Devices yaml.Node }
		if err := cmp.Or(load(root, &file), load(&file.Defaults, new(base.settings(path)))); err != nil {
			return err
		} else if !file.Devices.IsZero() && file.Devices.Kind != yaml.SequenceNode {
			return expected(&file.Devices, "a list of devices, each after a dash")
		}
		for _, n := range file.Devices.Content {
			e := base
			if err := e.load(path, resolve(n)); err != nil {
				return err
			}
			endpoints = append(endpoints, e)
		}
		return nil
	})
	if err == nil && len(endpoints) == 0 {
		return nil, fmt.Errorf("%s lists no devices", path)
	}
	return endpoints, err
}

func (e *Endpoint) load(path string, n *yaml.Node) error {
	if e.Line = n.Line; n.Kind == yaml.ScalarNode {
		e.Address = n.Value
	} else if err := load(n, &listed{e.settings(path), text{into: &e.Address}}); err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(e.Address); err != nil {
		return errorAt(n, "a device needs an address as HOST:PORT, and this one has %q", e.Address)
	}
	if (e.Cert == "") != (e.Key == "") {
		return errorAt(n, "tls_cert and tls_key go together")
	}
	return nil
}

type listed struct {
	settings `yaml:",inline"`
	Address  text
}

// settings point into an Endpoint, which thus keeps what the file leaves out.
type settings struct {
	Insecure, TLS *boolean
	DeviceID      *deviceID `yaml:"device_id"`
	ServerName    text      `yaml:"tls_server_name"`
	CA            text      `yaml:"tls_ca"`
	Cert          text      `yaml:"tls_cert"`
	Key           text      `yaml:"tls_key"`
}

func (e *Endpoint) settings(path string) settings {
	dir := filepath.Dir(path)
	return settings{
		Insecure: (*boolean)(&e.Insecure), TLS: (*boolean)(&e.TLS), DeviceID: (*deviceID)(&e.DeviceID),
		ServerName: text{into: &e.ServerName}, CA: text{&e.CA, dir}, Cert: text{&e.Cert, dir}, Key: text{&e.Key, dir},
	}
}

type deviceID uint64

func (id *deviceID) UnmarshalYAML(n *yaml.Node) error { return number(n, id, 0, math.MaxUint64) }

type text struct {
	into *string
	dir  string // if the text is a path, what it is relative to
}

func (t *text) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode || empty(n) {
		return expected(n, "text")
	}
	if *t.into = n.Value; t.dir != "" && !filepath.IsAbs(n.Value) {
		*t.into = filepath.Join(t.dir, n.Value)
	}
	return nil
}
