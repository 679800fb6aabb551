package traffic_test

import (
	"encoding/hex"
	"net/netip"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wiresum/wiresum/traffic"
	"github.com/wiresum/wiresum/traffic/synth"
)

func fromHex(digits string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	check(err)
	return b
}

// carry wraps a frame, or its IP packet, in a tunnel with this header after the outer IP header.
func carry(protocol traffic.Protocol, header string, bridged bool, inner []byte) []byte {
	if !bridged {
		inner = inner[14:]
	}
	outer := synth.Frame{
		Source: netip.MustParseAddrPort("[2001:db8::1]:0"), Destination: netip.MustParseAddrPort("[2001:db8::2]:0"), Protocol: protocol,
	}
	return outer.Carry(slices.Concat(fromHex(header), inner))
}

func greeting() []byte {
	f := synth.Frame{
		Source: netip.MustParseAddrPort("192.0.2.1:40000"), Destination: netip.MustParseAddrPort("192.0.2.2:7"), Protocol: traffic.UDP,
	}
	return f.Carry(append(fromHex("9c40 0007 000d 0000"), "hello"...))
}

func TestTunnelsChangeOnlyTheOffsets(t *testing.T) {
	const vxlan = "c000 12b5 0000 0000  0800 0000 0000 0100"
	plain := decode(traffic.Ethernet, greeting())
	if string(plain.Head.Bytes[:plain.Head.Length]) != "hello" {
		t.Fatalf("the head is %q", plain.Head.Bytes)
	}
	for name, frame := range map[string][]byte{
		"VXLAN":              carry(traffic.UDP, vxlan, true, greeting()),
		"VXLAN twice":        carry(traffic.UDP, vxlan, true, carry(traffic.UDP, vxlan, true, greeting())),
		"Linux's VXLAN":      carry(traffic.UDP, "c000 2118 0000 0000  8800 0007 0000 0100", true, greeting()),
		"Geneve, options":    carry(traffic.UDP, "c000 17c1 0000 0000  0200 6558 0000 0100  0102 8001 0000 0000", true, greeting()),
		"Geneve with IP":     carry(traffic.UDP, "c000 17c1 0000 0000  0000 0800 0000 0100", false, greeting()),
		"GTP-U":              carry(traffic.UDP, "0868 0868 0000 0000  30ff 0021 0000 0001", false, greeting()),
		"GTP-U, sequence":    carry(traffic.UDP, "0868 0868 0000 0000  32ff 0025 0000 0001  0001 0085", false, greeting()),
		"GTP-U, extensions":  carry(traffic.UDP, "0868 0868 0000 0000  34ff 0031 0000 0001  0000 0040  0108 6885  0210 0900 0000 0000", false, greeting()),
		"GRE":                carry(traffic.ProtocolGRE, "0000 0800", false, greeting()),
		"GRE with all three": carry(traffic.ProtocolGRE, "b000 6558  0000 0000  0000 0001  0000 0002", true, greeting()),
		"ERSPAN I":           carry(traffic.ProtocolGRE, "0000 88be", true, greeting()),
		"ERSPAN II":          carry(traffic.ProtocolGRE, "1000 88be  0000 0001  1000 0001 0000 0000", true, greeting()),
		"ERSPAN III":         carry(traffic.ProtocolGRE, "1000 22eb  0000 0001  2000 0001 0000 0000 0000 0001  0c00 0000 0000 0000", true, greeting()),
		"IP in IP":           carry(traffic.ProtocolIPv4, "", false, greeting()),
	} {
		want := plain
		want.IPOffset = len(frame) - int(plain.Length)
		if got := decode(traffic.Ethernet, frame); got != want {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestATunnelIsNeverClassifiedByItsOuterHeader(t *testing.T) {
	const vxlan = "c000 12b5 0000 0000  0800 0000 0000 0100"
	limits := traffic.Limits{VLANs: 2, Tunnels: 1, TunnelHeader: 16}
	for name, frame := range map[string][]byte{
		"too deep":      carry(traffic.UDP, vxlan, true, carry(traffic.UDP, vxlan, true, greeting())),
		"too long":      carry(traffic.UDP, "c000 17c1 0000 0000  0100 6558 0000 0100  0102 8000", true, greeting()),
		"PPTP":          carry(traffic.ProtocolGRE, "3001 880b 0000 0000 0000 0000", false, greeting()),
		"unknown cargo": carry(traffic.ProtocolGRE, "0000 2001", false, greeting()),
	} {
		var p traffic.Packet
		if p.DecodeWithin(limits, traffic.Ethernet, frame, len(frame)); p.Skip != traffic.Tunnel {
			t.Errorf("%s: skipped as %s", name, p.Skip)
		}
	}
	// A DNS answer to a client that happened to draw VXLAN's port is no tunnel.
	if p := decode(traffic.Ethernet, carry(traffic.UDP, "0035 12b5 0000 0000  1234 8180 0001 0001", false, greeting())); p.Key.LowPort != 53 {
		t.Errorf("got %+v", p)
	}
}

func TestPublicTunnelsHoldThePlainFlows(t *testing.T) {
	read := func(name string) []traffic.Flow {
		r, err := traffic.Open("../../shared/cases/" + name + "/a.pcap")
		if os.IsNotExist(err) {
			t.Skip("../shared is absent")
		}
		check(err)
		defer r.Close()
		flows, _, err := r.ReadFlows(100)
		check(err)
		return flows
	}
	for _, name := range []string{"tunnel_vxlan", "tunnel_gtpu", "tunnel_gre_erspan"} {
		if got, want := read(name), read("plain"); len(want) != 6 || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %d flows, which are not the %d of plain", name, len(got), len(want))
		}
	}
	if flows := read("udp_reuse"); len(flows) != 2 {
		t.Errorf("a 5-tuple that is used again after an hour makes %d flows", len(flows))
	}
}

func TestTheHeadEndsWithThePayloadOrTheCapture(t *testing.T) {
	frame := greeting()
	padded, cut := decode(traffic.Ethernet, append(frame, "padding"...)), traffic.Packet{}
	cut.Decode(traffic.Ethernet, frame[:len(frame)-2], len(frame))
	if h := padded.Head; h.Byte(4) != 'o' || h.Byte(5) != traffic.Absent || h.Cut(5) {
		t.Errorf("with padding, the head is %+v", h)
	}
	if h := cut.Head; h.Byte(2) != 'l' || h.Byte(3) != traffic.Absent || !h.Cut(5) || h.Excess(3, 5) != traffic.NoExcess {
		t.Errorf("cut, the head is %+v", h)
	}
	if h := (traffic.Head{Bytes: [traffic.HeadSize]byte{0x01, 0xfe}, Length: 2}); h.Excess(1, 0x1fe+4) != 4 || h.Excess(0, 0x1fe) != traffic.NoExcess {
		t.Error("a length field of 510, after a header of 4, is not found")
	}
}
