// Package traffic turns captures into packets, flows and features. It is the
// one definition of those three that the trainer and every target share.
package traffic

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"net/netip"
)

// Protocol is an IP protocol number.
type Protocol uint8

// The protocols that form flows.
const (
	TCP Protocol = 6
	UDP Protocol = 17
)

func (p Protocol) String() string {
	switch p {
	case TCP:
		return "tcp"
	case UDP:
		return "udp"
	}
	return fmt.Sprintf("protocol %d", uint8(p))
}

// Address is an IPv6 address, or an IPv4 address extended with leading zeros.
type Address struct{ Upper, Lower uint64 }

// Key names a flow. It is the same for both directions: the end with the
// lower address, or the lower port on one address, comes first.
type Key struct {
	Low, High         Address
	LowPort, HighPort uint16
	Protocol          Protocol
	IPv6              bool
}

// KeySize is the length of a key in the form that Key.Append writes.
const KeySize = 38

// Append appends the key as firmware lays it out, big-endian: low address and
// port, high address and port, protocol, and a byte that is 1 for IPv6.
func (k Key) Append(b []byte) []byte {
	be := binary.BigEndian
	b = be.AppendUint16(be.AppendUint64(be.AppendUint64(b, k.Low.Upper), k.Low.Lower), k.LowPort)
	b = be.AppendUint16(be.AppendUint64(be.AppendUint64(b, k.High.Upper), k.High.Lower), k.HighPort)
	return append(b, byte(k.Protocol), byte(bit(k.IPv6)))
}

// KeyFromBytes is the inverse of Key.Append.
func KeyFromBytes(b [KeySize]byte) Key {
	be := binary.BigEndian
	return Key{
		Low: address16(b[0:]), LowPort: be.Uint16(b[16:]),
		High: address16(b[18:]), HighPort: be.Uint16(b[34:]),
		Protocol: Protocol(b[36]), IPv6: b[37] != 0,
	}
}

// CRC32 is the IEEE checksum of the key as Key.Append writes it.
func (k Key) CRC32() uint32 {
	return crc32.ChecksumIEEE(k.Append(make([]byte, 0, KeySize)))
}

// Ends returns the source and destination of a packet of this flow.
func (k Key) Ends(fromHigh bool) (source, destination netip.AddrPort) {
	low, high := k.end(k.Low, k.LowPort), k.end(k.High, k.HighPort)
	if fromHigh {
		return high, low
	}
	return low, high
}

func (k Key) end(a Address, port uint16) netip.AddrPort {
	var b [16]byte
	binary.BigEndian.PutUint64(b[:], a.Upper)
	binary.BigEndian.PutUint64(b[8:], a.Lower)
	if k.IPv6 {
		return netip.AddrPortFrom(netip.AddrFrom16(b), port)
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(b[12:])), port)
}

func (k Key) String() string {
	low, high := k.Ends(false)
	return fmt.Sprintf("%s %s <-> %s", k.Protocol, low, high)
}

// Skip is the reason why a packet is not classified. Firmware uses the same
// numbers, so they never change.
type Skip uint8

// The reasons. The zero Skip means that the packet belongs to a flow.
const (
	NotSkipped    Skip = iota
	NotIP              // neither IPv4 nor IPv6
	NotTCPOrUDP        // IP, with another protocol
	LaterFragment      // a fragment that holds no ports
	CutShort           // ends before the ports, or before the TCP flags
	Malformed          // header fields that contradict each other
	LongHeaders        // more IPv6 extension headers than a target's parser holds
	Collision          // its slot belongs to another live flow
	NoModel            // the device has no live model yet
	UnknownLink        // a link type that the reader cannot decode
	Tunnel             // a tunnel that the parser cannot open
	Encrypted          // a protected 802.11 frame
)

var skipNames = [...]string{
	"none", "not_ip", "not_tcp_or_udp", "later_fragment", "cut_short",
	"malformed", "long_headers", "collision", "no_model", "unknown_link", "tunnel", "encrypted",
}

func (s Skip) String() string {
	if int(s) < len(skipNames) {
		return skipNames[s]
	}
	return fmt.Sprintf("reason_%d", uint8(s))
}

// MarshalText gives the reason's name, which makes it a readable JSON key.
func (s Skip) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// TCP flags, as they lie in the header.
const (
	FIN = 1 << iota
	SYN
	RST
	PSH
	ACK
)

// Packet is what classification needs of a frame: the innermost TCP or UDP packet.
// When Skip is set, only the offsets, HeaderLength, Key.IPv6 and Key.Protocol may have been filled in.
type Packet struct {
	Key      Key
	FromHigh bool  // sent by the key's high end
	Flags    uint8 // TCP flags
	TTL      uint8
	Skip     Skip

	// Lengths come from the IP header, never from the bytes captured.
	Length       uint16 // of the IP packet; offloaded giants count as 65,535
	Payload      uint16 // above TCP or UDP
	HeaderLength uint16 // of the IP header, with options or extension headers

	Head Head

	IPOffset    int // where the IP header starts in the frame, or -1
	OuterOffset int // where the first IP header does, which is another in a tunnel
}

// Opens reports whether the packet is a SYN without ACK, which restarts its flow.
func (p *Packet) Opens() bool { return p.Flags&(SYN|ACK) == SYN }

func bit(b bool) uint16 {
	if b {
		return 1
	}
	return 0
}

func address16(b []byte) Address {
	return Address{binary.BigEndian.Uint64(b), binary.BigEndian.Uint64(b[8:])}
}
