package ipfix_test

import (
	"bytes"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/wiresum/wiresum/firmware/frame"
	"github.com/wiresum/wiresum/internal/testing/must"
	"github.com/wiresum/wiresum/runtime/ipfix"
	"github.com/wiresum/wiresum/runtime/telemetry"
	"github.com/wiresum/wiresum/traffic"
)

// collect returns, as a capture, the messages that carry some flows.
func collect(t *testing.T, flows []ipfix.Flow) *bytes.Buffer {
	collector := must.Be(net.ListenPacket("udp", "127.0.0.1:0"))
	defer collector.Close()
	exporter := must.Be(ipfix.Dial("udp://" + collector.LocalAddr().String()))
	for _, f := range flows {
		must.Do(t, exporter.Export(f))
	}
	must.Do(t, exporter.Close())
	must.Be(collector.WriteTo(nil, collector.LocalAddr())) // marks the end
	capture, message := new(bytes.Buffer), make([]byte, 1<<16)
	w := pcapgo.NewWriter(capture)
	must.Do(t, w.WriteFileHeader(1<<16, layers.LinkTypeRaw))
	for {
		n, _, err := collector.ReadFrom(message)
		if must.Do(t, err); n == 0 {
			return capture
		} else if n > 1400 {
			t.Errorf("a message has %d bytes", n)
		}
		packet, host := gopacket.NewSerializeBuffer(), net.IP{127, 0, 0, 1}
		must.Do(t, gopacket.SerializeLayers(packet, gopacket.SerializeOptions{FixLengths: true},
			&layers.IPv4{Version: 4, TTL: 64, Protocol: layers.IPProtocolUDP, SrcIP: host, DstIP: host},
			&layers.UDP{SrcPort: 50000, DstPort: 4739}, gopacket.Payload(message[:n])))
		size := len(packet.Bytes())
		must.Do(t, w.WritePacket(gopacket.CaptureInfo{CaptureLength: size, Length: size}, packet.Bytes()))
	}
}

func TestWiresharkReadsEveryFlow(t *testing.T) {
	must.Tools(t, "tshark")
	var flows []ipfix.Flow
	want := map[string][]string{}
	for i := range 100 {
		f := ipfix.Flow{
			Domain: uint32(i / 50), Protocol: traffic.TCP, Class: fmt.Sprint("class", i%7), Packets: uint64(i + 1),
			Start: time.Unix(1_700_000_000, 0), End: time.Unix(1_700_000_001, 5e8),
		}
		address, field := netip.AddrFrom4([4]byte{192, 0, 2, byte(i)}), "srcaddr"
		if i%3 == 0 {
			address, field = netip.MustParseAddr("2001:db8::1"), "srcaddrv6"
		}
		f.Source, f.Destination = netip.AddrPortFrom(address, 1), netip.AddrPortFrom(address.Next(), uint16(i))
		if i%2 == 0 {
			f.Bytes = 1<<33 + uint64(i)
			want["octets"] = append(want["octets"], fmt.Sprint(f.Bytes))
		}
		want["timedelta"] = append(want["timedelta"], "1.500000000")
		want[field] = append(want[field], address.String())
		want["dstport"] = append(want["dstport"], fmt.Sprint(i))
		want["packets"] = append(want["packets"], fmt.Sprint(i+1))
		flows = append(flows, f)
	}
	want["appl_id.classification_engine_id"] = slices.Repeat([]string{"6"}, 100+2*7)
	fields := []string{
		"appl_id.classification_engine_id", "srcaddr", "srcaddrv6", "dstport",
		"packets", "octets", "timedelta", "appl_name",
	}
	tshark := exec.Command("tshark", "-n", "-r", "-", "-T", "fields", "-e", "_ws.expert")
	for _, field := range fields {
		tshark.Args = append(tshark.Args, "-e", "cflow."+field)
	}
	tshark.Stdin = collect(t, flows)
	got := make([]string, 1+len(fields))
	for line := range strings.Lines(string(must.Be(tshark.Output()))) {
		for i, values := range strings.Split(strings.TrimSuffix(line, "\n"), "\t") {
			got[i] = strings.Trim(got[i]+","+values, ",")
		}
	}
	if got[0] != "" { // such as a missing template, or a wrong sequence number
		t.Errorf("tshark complains: %s", got[0])
	}
	for i, field := range fields[:len(fields)-1] {
		values := strings.Split(got[1+i], ",")
		if slices.Sort(values); !slices.Equal(values, slices.Sorted(slices.Values(want[field]))) { // domains interleave
			t.Errorf("%s: got %s, want %s", field, values, want[field])
		}
	}
	if names := got[len(fields)]; strings.Count(names, "class6") != 14+2 { // its flows, and its record in each domain
		t.Errorf("the applications are %s", names)
	}
}

func TestACollectorIsAUDPAddress(t *testing.T) {
	for _, collector := range []string{"127.0.0.1:4739", "tcp://127.0.0.1:4739", "udp://127.0.0.1", "udp://:4739"} {
		if _, err := ipfix.Dial(collector); err == nil {
			t.Errorf("%s was accepted", collector)
		}
	}
}

func TestAWatchedPacketIsCountedOnce(t *testing.T) {
	var verdicts ipfix.Verdicts
	var packets []uint64
	for _, v := range []*telemetry.Verdict{
		nil, {Packets: 1},
		{Packets: 4, Settled: true, Outcome: frame.NoRule},
		{Packets: 9, Settled: true, Outcome: frame.Dropped},
		{Packets: 4, Settled: true, Outcome: frame.Dropped}, // the next flow between these ports
	} {
		if f, ok := verdicts.Flow(telemetry.Event{Verdict: v}); ok {
			packets = append(packets, f.Packets)
		}
	}
	if fmt.Sprint(packets) != "[4 5 4]" {
		t.Errorf("got %v", packets)
	}
}
