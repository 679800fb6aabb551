package configfile

import (
	"fmt"
	"math"
	"net"
	"path/filepath"

	"go.yaml.in/yaml/v3"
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

func parseInventory(path string, data []byte, base Endpoint) ([]Endpoint, error) {
	var listed []value
	if err := parse(path, data, fields{
		"defaults": func(v value) error { return v.fields(base.settings()) },
		"devices": func(v value) error {
			if v.Kind != yaml.SequenceNode {
				return v.errorf("expected a list of devices, each after a dash, and found %s", v.found())
			}
			for i := range v.Content {
				listed = append(listed, v.child(i))
			}
			return nil
		},
	}); err != nil {
		return nil, err
	}
	if len(listed) == 0 {
		return nil, fmt.Errorf("%s lists no devices", path)
	}
	endpoints := make([]Endpoint, len(listed))
	for i, v := range listed {
		endpoints[i] = base
		if err := v.endpoint(&endpoints[i]); err != nil {
			return nil, err
		}
	}
	return endpoints, nil
}

func (v value) endpoint(e *Endpoint) error {
	e.Line = v.Line
	if v.Kind == yaml.ScalarNode {
		e.Address = v.Value
	} else {
		known := e.settings()
		known["address"] = text(&e.Address)
		if err := v.fields(known); err != nil {
			return err
		}
	}
	if _, _, err := net.SplitHostPort(e.Address); err != nil {
		return v.errorf("a device needs an address as HOST:PORT, and this one has %q", e.Address)
	}
	if (e.Cert == "") != (e.Key == "") {
		return v.errorf("tls_cert and tls_key go together")
	}
	return nil
}

func (e *Endpoint) settings() fields {
	return fields{
		"insecure": boolean(&e.Insecure), "tls": boolean(&e.TLS), "tls_server_name": text(&e.ServerName),
		"tls_ca": file(&e.CA), "tls_cert": file(&e.Cert), "tls_key": file(&e.Key),
		"device_id": func(v value) (err error) {
			e.DeviceID, err = v.number(0, math.MaxUint64)
			return err
		},
	}
}

func file(to *string) func(value) error {
	return func(v value) error {
		err := text(to)(v)
		if err == nil && !filepath.IsAbs(*to) {
			*to = filepath.Join(filepath.Dir(v.path), *to)
		}
		return err
	}
}
