package synth

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/wiresum/wiresum/traffic"
)

// Tunnel is one form of a tunnel's header.
type Tunnel struct {
	Name     string
	protocol traffic.Protocol // 0 for IP in IP
	port     uint16
	header   string
	typeAt   int  // where the header names the inner IP version, if it does
	bridged  bool // it carries Ethernet
}

func zeros(n int) string { return string(make([]byte, n)) }

// Tunnels has every kind, with and without its options. A device opens all of them.
var Tunnels = []Tunnel{
	{"VXLAN", traffic.UDP, traffic.PortVXLAN, "\x08\x00\x00\x00\x00\x00\x07\x00", 0, true},
	{"VXLAN with a group", traffic.UDP, traffic.PortLinuxVXLAN, "\x88\x00\x12\x34\x00\x00\x07\x00", 0, true},
	{"Geneve", traffic.UDP, traffic.PortGeneve, "\x00\x00\x65\x58\x00\x00\x07\x00", 0, true},
	{
		"Geneve with options", traffic.UDP, traffic.PortGeneve,
		"\x03\x00..\x00\x00\x07\x00\x01\x02\x03\x02" + zeros(8), 2, false,
	},
	{"GTP-U", traffic.UDP, traffic.PortGTP, "\x30\xff\x00\x00TEID", 0, false},
	{"GTP-U with a sequence", traffic.UDP, traffic.PortGTP, "\x32\xff\x00\x00TEID\x00\x01\x00\x85", 0, false},
	{
		"GTP-U with extensions", traffic.UDP, traffic.PortGTP,
		"\x34\xff\x00\x00TEID\x00\x00\x00\x85\x01..\x81\x02......\x00", 0, false,
	},
	{"GRE", traffic.ProtocolGRE, 0, "\x00\x00..", 2, false},
	{"GRE with all fields", traffic.ProtocolGRE, 0, "\xb0\x00.." + zeros(12), 2, false},
	{"NVGRE", traffic.ProtocolGRE, 0, "\x20\x00\x65\x58 key", 0, true},
	{"ERSPAN I", traffic.ProtocolGRE, 0, "\x00\x00\x88\xbe", 0, true},
	{"ERSPAN II", traffic.ProtocolGRE, 0, "\x10\x00\x88\xbe seq\x10" + zeros(7), 0, true},
	{"ERSPAN III", traffic.ProtocolGRE, 0, "\x10\x00\x22\xeb seq\x20" + zeros(11), 0, true},
	{
		"ERSPAN III with a platform", traffic.ProtocolGRE, 0,
		"\x10\x00\x22\xeb seq\x20" + zeros(10) + "\x01platform", 0, true,
	},
	{Name: "IP in IP"},
}

// oddTunnels lie on both sides of the longest header that a device reads, or cannot be opened at all.
var oddTunnels = []Tunnel{
	{"Geneve that just fits", traffic.UDP, traffic.PortGeneve, "\x14\x00\x65\x58" + zeros(84), 0, true},
	{"Geneve that does not", traffic.UDP, traffic.PortGeneve, "\x15\x00\x65\x58" + zeros(88), 0, true},
	{
		"GTP-U with an empty extension", traffic.UDP, traffic.PortGTP,
		"\x34\xff\x00\x00TEID\x00\x00\x00\x85" + zeros(4), 0, false,
	},
	{"PPTP", traffic.ProtocolGRE, 0, "\x30\x01\x88\x0b" + zeros(8), 0, false},
	{"no tunnel, on a tunnel's port", traffic.UDP, traffic.PortVXLAN, "whatever", 0, true},
}

// Wrap puts a frame of Frame.Bytes into the tunnel, between outer's addresses. Outer's Payload is how much the
// frame lacks of its own length. If that is nothing, the checksums of UDP and GRE are right.
func (t Tunnel) Wrap(outer Frame, frame []byte) []byte {
	be, header := binary.BigEndian, []byte(t.header)
	etherType, packet := splitLink(frame)
	if t.bridged {
		packet = frame
	} else if t.typeAt > 0 {
		copy(header[t.typeAt:], etherType)
	}
	carried := slices.Concat(header, packet)
	switch outer.Protocol = t.protocol; {
	case t.protocol == 0 && packet[0]>>4 == 4:
		outer.Protocol = traffic.ProtocolIPv4
	case t.protocol == 0:
		outer.Protocol = traffic.ProtocolIPv6
	case t.protocol == traffic.UDP:
		if t.port == traffic.PortGTP {
			be.PutUint16(carried[2:], uint16(len(carried)-8+outer.Payload))
		}
		length := be.AppendUint16(nil, uint16(8+len(carried)+outer.Payload))
		ports := be.AppendUint16(be.AppendUint16(nil, outer.Source.Port()), t.port)
		carried = slices.Concat(ports, length, []byte{0, 0}, carried)
		from, to := outer.Source.Addr().AsSlice(), outer.Destination.Addr().AsSlice()
		be.PutUint16(carried[6:], Checksum(slices.Concat(from, to, []byte{0, byte(traffic.UDP)}, length, carried)))
	case header[0]&0x80 != 0:
		be.PutUint16(carried[4:], Checksum(carried))
	}
	return outer.Carry(carried)
}

// splitLink parts a frame of Frame.Bytes after its tags.
func splitLink(frame []byte) (etherType, packet []byte) {
	for frame = frame[12:]; frame[0] == 0x81; {
		frame = frame[4:]
	}
	return frame[:2], frame[2:]
}

// MPLS puts some labels before the IP header of a frame of Frame.Bytes.
func MPLS(frame []byte, labels int) []byte {
	_, packet := splitLink(frame)
	stack := append(slices.Repeat([]byte{0, 1, 0, 64}, labels-1), 0, 1, 1, 64)
	return slices.Concat(frame[:len(frame)-len(packet)-2], []byte{0x88, 0x47}, stack, packet)
}

// PPPoE puts a session's header before the IP header of a frame of Frame.Bytes.
func PPPoE(frame []byte) []byte {
	_, packet := splitLink(frame)
	header := binary.BigEndian.AppendUint16([]byte{0x88, 0x64, 0x11, 0, 0, 1}, uint16(2+len(packet)))
	protocol := map[byte]byte{4: 0x21, 6: 0x57}[packet[0]>>4]
	return slices.Concat(frame[:len(frame)-len(packet)-2], header, []byte{0, protocol}, packet)
}

func wrapAtRandom(random *rand.Rand, frame []byte, missing int) []byte {
	shim := func() {
		switch random.IntN(8) {
		case 0:
			frame = MPLS(frame, 1+random.IntN(5))
		case 1:
			frame = PPPoE(frame)
		}
	}
	for range []int{0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 2}[random.IntN(12)] {
		t := Tunnels[random.IntN(len(Tunnels))]
		if random.IntN(8) == 0 {
			t = oddTunnels[random.IntN(len(oddTunnels))]
		}
		if t.bridged {
			shim()
		}
		ipv6 := random.IntN(3) == 0
		frame = t.Wrap(Frame{
			Source: randomEnd(random, ipv6), Destination: randomEnd(random, ipv6),
			Payload: missing, VLANs: random.IntN(6) / 4, OptionWords: random.IntN(4) / 3 * random.IntN(4),
		}, frame)
	}
	shim()
	return frame
}
