package iot_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"slices"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/wiresum/wiresum/examples/iot"
)

// serverPorts are where the recorder's servers of each protocol listen.
var serverPorts = map[string][]uint16{
	"amqp": {5672},
	"coap": {5683, 5685},
	"mqtt": {1883, 1884},
}

func TestCapturesAreSmall(t *testing.T) {
	total := 0
	for _, name := range glob(t, "*/*") {
		total += len(read(t, name))
	}
	if total > 3_000_000 {
		t.Errorf("the captures take %d bytes, want at most 3 MB", total)
	}
}

func TestEachClassIsLargeVariedAndPure(t *testing.T) {
	classes := glob(t, "*")
	if want := []string{"amqp", "coap", "mqtt", "other"}; !slices.Equal(classes, want) {
		t.Fatalf("classes are %v, want %v", classes, want)
	}
	for _, class := range classes {
		t.Run(class, func(t *testing.T) {
			runs := glob(t, class+"/*.pcap.gz")
			var flows, packets, ipv6, size int
			for _, name := range runs {
				data := read(t, name)
				size += len(data)
				for f, n := range countPackets(t, data) {
					if got := f.class(); got != class {
						t.Errorf("%s: flow %v %v is %s", name, f.hosts, f.ports, got)
					}
					flows++
					packets += n
					if f.hosts.EndpointType() == layers.EndpointIPv6 {
						ipv6++
					}
				}
			}
			t.Logf("%d runs, %d flows (%d over IPv6), %d packets, %d kB", len(runs), flows, ipv6, packets, size/1000)
			if len(runs) < 16 || flows < 300 || ipv6 == 0 || ipv6 == flows {
				t.Error("want at least 16 runs, 300 flows and both IP versions")
			}
		})
	}
}

// A flow is a 5-tuple, in the direction of its first packet.
type flow struct{ hosts, ports gopacket.Flow }

func (f flow) class() string {
	port := binary.BigEndian.Uint16(f.ports.Dst().Raw())
	for class, ports := range serverPorts {
		if slices.Contains(ports, port) {
			return class
		}
	}
	return "other"
}

func countPackets(t *testing.T, capture []byte) map[flow]int {
	t.Helper()
	reader, err := pcapgo.NewReader(bytes.NewReader(capture))
	if err != nil {
		t.Fatal(err)
	}
	counts := map[flow]int{}
	for {
		data, _, err := reader.ReadPacketData()
		if errors.Is(err, io.EOF) {
			return counts
		}
		if err != nil {
			t.Fatal(err)
		}
		packet := gopacket.NewPacket(data, reader.LinkType(), gopacket.Lazy)
		if packet.TransportLayer() == nil {
			continue // a fragment
		}
		f := flow{packet.NetworkLayer().NetworkFlow(), packet.TransportLayer().TransportFlow()}
		if reverse := (flow{f.hosts.Reverse(), f.ports.Reverse()}); counts[reverse] > 0 {
			f = reverse
		}
		counts[f]++
	}
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	names, err := fs.Glob(iot.Captures(), pattern)
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func read(t *testing.T, name string) []byte {
	t.Helper()
	data, err := fs.ReadFile(iot.Captures(), name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
