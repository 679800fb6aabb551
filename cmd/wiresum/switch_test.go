package main

import (
	"testing"

	"github.com/wiresum/wiresum/runtime/device"
)

func TestPlaintextIsServedOnlyOnLoopback(t *testing.T) {
	for _, c := range []struct {
		options device.ServerOptions
		allowed bool
	}{
		{device.ServerOptions{Listen: "127.0.0.1:0", DataplaneListen: "[::1]:0"}, true},
		{device.ServerOptions{Listen: ":9559", CertFile: "server.pem"}, true},
		{device.ServerOptions{Listen: ":9559"}, false},
		{device.ServerOptions{Listen: "192.0.2.1:9559"}, false},
		{device.ServerOptions{Listen: ":9559", CertFile: "server.pem", DataplaneListen: ":9560"}, false},
	} {
		if err := checkPlaintext(c.options); (err == nil) != c.allowed {
			t.Errorf("%+v: %v", c.options, err)
		}
	}
}

func TestMistakesInTheFlagsOfOperation(t *testing.T) {
	for line, want := range map[string]string{
		"switch --arbitration stratum":                      "bmv2 or spec",
		"switch --port veth0":                               "N=INTERFACE",
		"switch --port 0=a --port 0=b":                      "twice",
		"watch --device 127.0.0.1:1 --state s":              "needs --restore",
		"watch --device 127.0.0.1:1 --state s --restore":    "kept on disk",
		"watch --device 127.0.0.1:1 --max-drift 5":          "from 0 to 1",
		"watch --device 127.0.0.1:1 --ipfix 127.0.0.1:4739": "udp://HOST:PORT",
	} {
		wantOutput(t, 2, line, want)
	}
}
