package traffic_test

import (
	"encoding/binary"
	"encoding/hex"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/wiresum/wiresum/traffic"
)

type layer = gopacket.SerializableLayer

// serialize builds frames with gopacket, which shares no code with the decoder.
func serialize(stack ...layer) []byte {
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, stack...); err != nil {
		panic(err)
	}
	return buffer.Bytes()
}

func raw(digits string) layer {
	b, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil {
		panic(err)
	}
	return gopacket.Payload(b)
}

func ethernet(next layers.EthernetType) layer {
	return &layers.Ethernet{SrcMAC: make(net.HardwareAddr, 6), DstMAC: make(net.HardwareAddr, 6), EthernetType: next}
}

func ipv4(next layers.IPProtocol) *layers.IPv4 {
	return &layers.IPv4{Version: 4, Protocol: next, SrcIP: net.IP{192, 0, 2, 9}, DstIP: net.IP{192, 0, 2, 1}}
}

func ipv6(next layers.IPProtocol) layer {
	return &layers.IPv6{Version: 6, NextHeader: next, SrcIP: net.ParseIP("2001:db8::1"), DstIP: net.ParseIP("2001:db8:1::")}
}

func tcp() layer { return &layers.TCP{SrcPort: 40000, DstPort: 1883, PSH: true, ACK: true} }
func udp() layer { return &layers.UDP{SrcPort: 40000, DstPort: 5683} }

var (
	payload = gopacket.Payload(make([]byte, 100))
	tcpIn4  = serialize(ipv4(layers.IPProtocolTCP), tcp(), payload)
	udpIn6  = serialize(ipv6(layers.IPProtocolUDP), udp(), payload)
)

const rawIP = traffic.Link(layers.LinkTypeRaw)

func decode(link traffic.Link, frame []byte) (p traffic.Packet) {
	p.Decode(link, frame, len(frame))
	return p
}

type encapsulation struct {
	link    traffic.Link
	headers []layer
}

func encapsulations(v6 bool) map[string]encapsulation {
	next, ppp, family, bareIP := layers.EthernetTypeIPv4, layers.PPPTypeIPv4, "02", traffic.Link(228)
	if v6 {
		next, ppp, family, bareIP = layers.EthernetTypeIPv6, layers.PPPTypeIPv6, "1e", 229
	}
	etherType := gopacket.Payload(binary.BigEndian.AppendUint16(nil, uint16(next)))
	vlan, bottom := &layers.Dot1Q{Type: next}, &layers.MPLS{Label: 17, StackBottom: true}
	session := &layers.PPPoE{Version: 1, Type: 1, SessionId: 7}
	on := func(link traffic.Link, headers ...layer) encapsulation { return encapsulation{link, headers} }
	return map[string]encapsulation{
		"Ethernet":         on(1, ethernet(next)),
		"VLAN":             on(1, ethernet(0x8100), vlan),
		"VLAN stack":       on(1, ethernet(0x88a8), &layers.Dot1Q{Type: 0x9100}, &layers.Dot1Q{Type: 0x8100}, vlan),
		"MPLS stack":       on(1, ethernet(0x8847), &layers.MPLS{Label: 16}, bottom),
		"MPLS in VLAN":     on(1, ethernet(0x8100), &layers.Dot1Q{Type: 0x8848}, bottom),
		"PPPoE in VLAN":    on(1, ethernet(0x8100), &layers.Dot1Q{Type: 0x8864}, session, &layers.PPP{PPPType: ppp}),
		"SNAP":             on(1, ethernet(layers.EthernetTypeLLC), raw("aaaa03 000000"), etherType),
		"SLL":              on(113, raw("0000 0001 0006 0200000000010000"), etherType),
		"VLAN in SLL":      on(113, raw("0000 0001 0006 0200000000010000 8100"), vlan),
		"SLL2":             on(276, etherType, raw("0000 00000002 0001 00 06 0200000000010000")),
		"raw IP":           on(rawIP),
		"raw IP of BSD":    on(12),
		"one IP version":   on(bareIP),
		"loopback":         on(0, raw(family+"000000")),
		"loopback, big":    on(108, raw("000000"+family)),
		"PPP in HDLC":      on(50, raw("ff03"), &layers.PPP{PPPType: ppp}),
		"compressed PPP":   on(9, gopacket.Payload{byte(ppp)}),
		"MPLS in PPP":      on(9, &layers.PPP{PPPType: layers.PPPTypeMPLSUnicast}, bottom),
		"Cisco HDLC":       on(104, raw("0f00"), etherType),
		"NFLOG":            on(239, raw("02000000 0500 0a00 00000000 9000 0900")),
		"NFLOG, other end": on(239, raw("02000000 0005 000a 00000000 0090 0009")),
	}
}

func (e encapsulation) around(ip []byte) []byte {
	return serialize(append(slices.Clone(e.headers), gopacket.Payload(ip))...)
}

func TestEncapsulationsChangeOnlyTheOffset(t *testing.T) {
	for _, ip := range [][]byte{tcpIn4, udpIn6} {
		want := decode(rawIP, ip)
		needed := int(want.HeaderLength) + map[traffic.Protocol]int{traffic.TCP: 14, traffic.UDP: 4}[want.Key.Protocol]
		for name, e := range encapsulations(want.Key.IPv6) {
			frame := e.around(ip)
			want.IPOffset, want.OuterOffset = len(frame)-len(ip), len(frame)-len(ip)
			for snapLength := range len(frame) + 1 {
				if name == "SNAP" && snapLength >= 14 && snapLength < 20 {
					continue // nothing says yet that this is SNAP, so it is not IP
				}
				var got traffic.Packet
				got.Decode(e.link, frame[:snapLength:snapLength], len(frame))
				want.Head.Length = uint8(min(max(snapLength-len(frame)+int(want.Payload), 0), traffic.HeadSize))
				if enough := snapLength >= want.IPOffset+needed; enough && got != want || !enough && got.Skip != traffic.CutShort {
					t.Fatalf("%s, %d of %d bytes: got %+v", name, snapLength, len(frame), got)
				}
			}
		}
	}
}

// patched returns a copy with other bytes at an offset.
func patched(frame []byte, offset int, with ...byte) []byte {
	frame = slices.Clone(frame)
	copy(frame[offset:], with)
	return frame
}

func TestLengthsComeFromTheIPHeader(t *testing.T) {
	withOptions := ipv4(layers.IPProtocolTCP)
	withOptions.Options = []layers.IPv4Option{{OptionType: 7, OptionLength: 8, OptionData: make([]byte, 6)}}
	timestamps := &layers.TCP{Options: []layers.TCPOption{{OptionType: 8, OptionLength: 10, OptionData: make([]byte, 8)}}}
	chain := raw("2b00 000000000000" + "2c01 000000000000 0000000000000000" + "3c00 0001 00000007" + "1100 000000000000")
	for name, c := range map[string]struct {
		ip   []byte
		wire int
		want [3]uint16 // IP length, IP header, payload
	}{
		"IPv4":              {tcpIn4, 140, [3]uint16{140, 20, 100}},
		"IPv6":              {udpIn6, 148, [3]uint16{148, 40, 100}},
		"a trailer":         {slices.Concat(tcpIn4, make([]byte, 6)), 146, [3]uint16{140, 20, 100}},
		"options":           {serialize(withOptions, timestamps, payload), 160, [3]uint16{160, 28, 100}},
		"extension headers": {serialize(ipv6(0), chain, udp(), payload), 188, [3]uint16{188, 80, 100}},
		"a first fragment":  {patched(tcpIn4, 6, 0x20, 0), 140, [3]uint16{140, 20, 100}},
		"offload":           {patched(tcpIn4, 2, 0, 0), 9000, [3]uint16{9000, 20, 8960}},
		"a giant":           {patched(tcpIn4, 2, 0, 0), 200_000, [3]uint16{65535, 20, 65495}},
		"a jumbogram":       {patched(udpIn6, 4, 0, 0), 200_000, [3]uint16{65535, 40, 65487}},
		"the longest IPv6":  {patched(udpIn6, 4, 0xff, 0xff), 65575, [3]uint16{65535, 40, 65487}},
	} {
		var p traffic.Packet
		p.Decode(rawIP, c.ip, c.wire)
		if got := [3]uint16{p.Length, p.HeaderLength, p.Payload}; got != c.want || p.Skip != traffic.NotSkipped {
			t.Errorf("%s: lengths %v and reason %s, want %v", name, got, p.Skip, c.want)
		}
	}
}

func TestSkipReasons(t *testing.T) {
	over := func(next layers.EthernetType, ip []byte) []byte {
		return append(serialize(ethernet(next))[:14], ip...)
	}
	v4, v6 := func(ip []byte) []byte { return over(0x0800, ip) }, func(ip []byte) []byte { return over(0x86dd, ip) }
	for name, c := range map[string]struct {
		frame []byte
		want  string
	}{
		"ARP":                          {over(0x0806, tcpIn4), "not_ip"},
		"spanning tree":                {over(0, serialize(raw("424203"), payload)), "not_ip"},
		"PPP's own protocols":          {over(0x8864, serialize(raw("1100 0007 0066 c021"), payload)), "not_ip"},
		"a pseudowire":                 {over(0x8847, serialize(raw("00011140"), payload)), "not_ip"},
		"ICMP":                         {v4(patched(tcpIn4, 9, 1)), "not_tcp_or_udp"},
		"IPsec":                        {v6(patched(udpIn6, 6, 50)), "not_tcp_or_udp"},
		"an IPv4 fragment":             {v4(patched(tcpIn4, 6, 0, 1)), "later_fragment"},
		"an IPv6 fragment":             {v6(serialize(ipv6(44), raw("1100 0008 00000007"), payload)), "later_fragment"},
		"a cut extension header":       {v6(serialize(ipv6(60), raw("11ff"), payload)), "cut_short"},
		"no extension header":          {v6(patched(udpIn6, 6, 60)[:44]), "cut_short"},
		"cut options":                  {v4(patched(tcpIn4, 0, 0x4f)[:50]), "cut_short"},
		"IPv6 called IPv4":             {v4(udpIn6), "malformed"},
		"IPv4 called IPv6":             {v6(tcpIn4), "malformed"},
		"a short IP header":            {v4(patched(tcpIn4, 0, 0x44)), "malformed"},
		"a short TCP header":           {v4(patched(tcpIn4, 32, 0x40)), "malformed"},
		"a length inside the headers":  {v4(patched(tcpIn4, 2, 0, 39)), "malformed"},
		"malformed before fragment":    {v4(patched(patched(tcpIn4, 0, 0x44), 6, 0, 1)), "malformed"},
		"fragment before the protocol": {v4(patched(tcpIn4, 6, 0, 1, 64, 1)), "later_fragment"},
	} {
		if got := decode(traffic.Ethernet, c.frame).Skip; got.String() != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
	if got := decode(traffic.Link(layers.LinkTypeFDDI), tcpIn4).Skip; got != traffic.UnknownLink {
		t.Errorf("FDDI: got %s", got)
	}
}

func TestBothDirectionsShareAKey(t *testing.T) {
	for _, ends := range [][2]string{
		{"192.0.2.1:9", "192.0.2.200:1"},
		{"192.0.2.1:255", "192.0.2.1:256"},
		{"[2001:db8::ffff]:9", "[2001:db8:1::]:1"},
		{"[2001:db8::1]:9", "[2001:db8:0:0:8000::]:1"},
		{"[::1]:1", "[::1]:65535"},
	} {
		low, high := netip.MustParseAddrPort(ends[0]), netip.MustParseAddrPort(ends[1])
		out, back := decode(rawIP, datagram(low, high)), decode(rawIP, datagram(high, low))
		source, destination := back.Key.Ends(back.FromHigh)
		if out.Key != back.Key || out.FromHigh || !back.FromHigh || source != high || destination != low {
			t.Errorf("%v: out %+v, back %+v", ends, out, back)
		}
	}
}

func datagram(from, to netip.AddrPort) []byte {
	var ip layer = &layers.IPv6{Version: 6, NextHeader: layers.IPProtocolUDP, SrcIP: from.Addr().AsSlice(), DstIP: to.Addr().AsSlice()}
	if from.Addr().Is4() {
		ip = &layers.IPv4{Version: 4, Protocol: layers.IPProtocolUDP, SrcIP: from.Addr().AsSlice(), DstIP: to.Addr().AsSlice()}
	}
	return serialize(ip, &layers.UDP{SrcPort: layers.UDPPort(from.Port()), DstPort: layers.UDPPort(to.Port())})
}

// Firmware hashes these bytes, so they never change.
func TestKeyLayout(t *testing.T) {
	key, zeros := decode(rawIP, tcpIn4).Key, strings.Repeat("00", 12)
	if got, want := hex.EncodeToString(key.Append(nil)), zeros+"c0000201075b"+zeros+"c00002099c40"+"0600"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got, want := key.String(), "tcp 192.0.2.1:1883 <-> 192.0.2.9:40000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if got := key.CRC32(); got != 0x23b60893 {
		t.Errorf("CRC %#x", got)
	}
}

func FuzzDecode(f *testing.F) {
	for i, ip := range [][]byte{tcpIn4, udpIn6} {
		for _, e := range encapsulations(i == 1) {
			f.Add(uint16(e.link), e.around(ip), uint16(0))
		}
	}
	f.Add(uint16(traffic.Ethernet), carry(traffic.UDP, "0868 0868 0000 0000  34ff 0031 0000 0001  0000 0040  0108 6800", false, greeting()), uint16(0))
	f.Add(uint16(traffic.Ethernet), carry(traffic.ProtocolGRE, "1000 88be  0000 0001  1000 0001 0000 0000", true, greeting()), uint16(0))
	f.Fuzz(func(t *testing.T, link uint16, frame []byte, cut uint16) {
		var p, headersOnly traffic.Packet
		wireLength := len(frame) + int(cut)
		if p.Decode(traffic.Link(link), frame, wireLength); p.Skip != traffic.NotSkipped {
			return
		}
		if int(p.HeaderLength)+8+int(p.Payload) > int(p.Length) {
			t.Errorf("the lengths of %+v do not add up", p)
		}
		if low, high := p.Key.Ends(false); low.Compare(high) > 0 || traffic.KeyFromBytes([traffic.KeySize]byte(p.Key.Append(nil))) != p.Key {
			t.Errorf("%s is out of order, or lost in bytes", p.Key)
		}
		end := min(len(frame), p.IPOffset+int(p.HeaderLength)+16)
		p.Head = traffic.Head{}
		headersOnly.Decode(traffic.Link(link), frame[:end], wireLength)
		if headersOnly.Head = (traffic.Head{}); headersOnly != p {
			t.Errorf("%+v is %+v without its payload", p, headersOnly)
		}
	})
}
