package configfile

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/device"
)

const examples = "../../examples/deploy/"

func TestTheStoredAndTheExampleConfig(t *testing.T) {
	want := &device.Config{Policy: device.Policy{Settle: 8}, Forwarding: map[uint32]uint32{0: 2, 2: 0}, Treatments: map[string]device.Treatment{
		"mqtt": {Mark: true, DSCP: 46}, "amqp": {Mark: true, DSCP: 18}, "coap": {Mark: true, DSCP: 10, Steer: true, Port: 3}, "unknown": {},
	}}
	data, err := read("testdata/v1.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{string(data), "\uFEFF" + strings.ReplaceAll(string(data), "\n", "\r\n"), "---\n" + strings.ReplaceAll(string(data), "10", "010") + "---\n"} {
		got, err := parseConfig("f", []byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
	}
	want.Policy.Settle = 0
	if diff := cmp.Diff(want, must.Get(parseConfig("f", must.Be(read(examples+"actions.yaml"))))(t)); diff != "" {
		t.Error(diff)
	}
}

func TestExemptionsAndRates(t *testing.T) {
	c, err := parseConfig("f", []byte(`
policy: {observe: true}
classes: {video: {rate: 2.5Mbit, dscp: AF41}}
never: [udp/53, {net: 192.0.2.7/24, port: 5060-5070}, "[2001:db8::1]:22"]`))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(c.Policy.Observe, "; ", c.Treatments["video"], "; ", c.Never)
	const want = "true; dscp 34 and rate 2.5Mbit; [udp port 53 192.0.2.0/24 port 5060-5070 2001:db8::1/128 port 22]"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestInventoriesInherit(t *testing.T) {
	if got, err := ReadInventory(examples+"fleet.yaml", Endpoint{}); err != nil || len(got) != 3 || got[2].DeviceID != 1 {
		t.Errorf("the example is %+v, %v", got, err)
	}
	const text = "devices:\n- a:1\n- {address: '[::1]:2', device_id: 0, tls_ca: /own.pem}\ndefaults: {tls_ca: ca.pem}\n"
	got, err := parseInventory("site/f", []byte(text), Endpoint{DeviceID: 5})
	want := []Endpoint{{Address: "a:1", DeviceID: 5, CA: filepath.Join("site", "ca.pem"), Line: 2}, {Address: "[::1]:2", CA: "/own.pem", Line: 3}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}

func TestAnyScalarNamesAClass(t *testing.T) {
	c, err := parseConfig("f", []byte("classes: {null: &d drop, 010: *d, true: , 1e3: ~}"))
	want := map[string]device.Treatment{"null": {Drop: true}, "010": {Drop: true}, "true": {}, "1e3": {}}
	if err != nil || !cmp.Equal(c.Treatments, want) {
		t.Errorf("got %v, %v", c, err)
	}
}

var badConfigs = map[string]string{
	"# nothing\n":         "f is empty",
	"version: 2\nnews: 1": `f:1: version "2"`,
	"policy:\n  setle: 3": `f:2: unknown key "setle"; here it can be act_on_midstream, observe, settle`,

	"policy: {settle: 0}":                     "from 1 to 65535",
	"policy: {act_on_midstream: maybe}":       "true or false",
	"classes:\n  a: {dscp: 64}":               "f:2: expected a DSCP",
	"classes:\n  a: {dscp: 1, drop: true}":    "f:2: a class that is dropped",
	"classes:\n  a: drop\n  a: count":         `f:3: "a" is already on line 2`,
	"classes: [a]":                            "found a list",
	"forwarding: {1: 2, 01: 3}":               "forwarded twice",
	"forwarding: {1: -2}":                     `found "-2"`,
	"policy:\n---\nclasses:":                  "f:3: a second YAML document",
	"policy:\n\tsettle: 1":                    "line 2 has a tab",
	"forwarding:\n  1:":                       "f:2: expected a whole number",
	"classes:\n  a:\n    prot: 1":             `f:3: unknown key "prot"; here it can be drop, dscp, port`,
	"classes: {<<: {a: drop}}":                "merge keys",
	"&x {classes: *x}":                        "f:1: ",
	"classes: {a: {rate: 10kbit}}":            "a rate from 100kbit to 100Gbit",
	"classes: {a: {rate: 1MBps}}":             "a rate from",
	"classes: {a: {rate: 1Mbit, drop: true}}": "a class that is dropped",
	"never:\n- udp\n- port 70000":             `f:3: "70000" is not tcp, udp, a port`,
	"never: [tcp udp]":                        "names two networks, transports or ports",

	"never: [1-65534, tcp 1-65534, udp 1-65534]": "a device holds 64 exemptions",

	"classes: {a: deny}": "expected count, drop",
}

var badInventories = map[string]string{
	"version: 1":                             "lists no devices",
	"devices: a:1":                           "f:1: expected a list",
	"devices:\n- a:1\n- b":                   "f:3: a device needs an address",
	"devices:\n- {address: a:1, tls_key: k}": "f:2: tls_cert and tls_key go together",
	"devices:\n- {host: a:1}":                `f:2: unknown key "host"; here it can be address, device_id,`,
	"devices: &x [*x]":                       "found a list",
}

func TestErrorsGiveTheLine(t *testing.T) {
	for text, want := range badConfigs {
		if _, err := parseConfig("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	for text, want := range badInventories {
		if _, err := parseInventory("f", []byte(text), Endpoint{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seeds := range []map[string]string{badConfigs, badInventories} {
		for text := range seeds {
			f.Add([]byte(text))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, configErr := parseConfig("name", data)
		_, inventoryErr := parseInventory("name", data, Endpoint{})
		for _, err := range []error{configErr, inventoryErr} {
			if err != nil && !strings.HasPrefix(err.Error(), "name") {
				t.Errorf("%q does not name the file", err)
			}
		}
	})
}
